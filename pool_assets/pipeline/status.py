"""The state of each study area."""

from dataclasses import dataclass

from pool_assets.delivery.store import latest_delivery
from pool_assets.pipeline.locks import area_lock, is_held
from pool_assets.pipeline.runner import failure_file
from pool_assets.pipeline.stages import out_of_date
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.files import read_json
from pool_assets.project.folder import Project


@dataclass(frozen=True)
class AreaStatus:
    area: str
    # One of: running, broken, failed, new, changed, up to date.
    state: str
    detail: str
    delivery: str | None
    homes: int | None


def area_status(project: Project, area: str) -> AreaStatus:
    state, detail = _state(project, area)
    if latest := latest_delivery(project, area):
        return AreaStatus(area, state, detail, latest.name, latest.counts["homes"])
    return AreaStatus(area, state, detail, None, None)


def _state(project: Project, area: str) -> tuple[str, str]:
    if is_held(area_lock(project, area)):
        return "running", ""
    try:
        reason = out_of_date(project, area)
    except USER_ERRORS as error:
        return "broken", str(error)
    if not reason:
        return "up to date", ""
    if (failure := failure_file(project, area)).exists():
        return "failed", read_json(failure)
    has_run = project.artefacts.current("study_area", area)
    return ("changed", reason) if has_run else ("new", "")
