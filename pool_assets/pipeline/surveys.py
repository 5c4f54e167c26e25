"""What each area's sources are now, and which of its results are behind, cheap enough to poll."""

import logging
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pool_assets.pipeline.graph import Facts
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.pipeline.locks import area_lock, is_held
from pool_assets.pipeline.runner import AreaRun
from pool_assets.pipeline.stages import area_stages
from pool_assets.pipeline.stamps import SourceStamp, named_stats
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.files import fingerprint, read_json, write_json
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from pool_assets.pipeline.sources import AreaSources

log = logging.getLogger(__name__)
# What no local file shows, such as a server's new imagery, is looked for this often.
_RECHECK_S = 3600


class Survey(NamedTuple):
    # Changes whenever the rest may.
    stamp: str
    # By observed asset.
    sources: dict[str, Facts]
    # By stage that has a result: why it is behind, or "".
    reasons: dict[str, str]


def survey_areas(project: Project) -> dict[str, Survey]:
    """Of the areas that have run, and are not running. No address is downloaded."""
    surveys = {}
    for area in project.settings().areas:
        try:
            has_run = project.artefacts.current("study_area", area)
            if has_run and not is_held(area_lock(project, area)):
                surveys[area] = _survey(project, area)
        except Exception:  # One damaged area must not hide the others.
            log.exception("%s cannot be looked at.", area)
    return surveys


def _survey(project: Project, area: str) -> Survey:
    results = {stage.name: project.artefacts.current(stage.name, area) for stage in area_stages()}
    delivered = named_stats([project.deliveries / area / "latest"])
    hour = time.time() // _RECHECK_S
    stamp = fingerprint(SourceStamp(project, area).value, results, delivered, hour)
    file = project.cache / "surveys-v1" / f"{area}.json"
    with suppress(OSError, ValueError):
        if (last := Survey(*read_json(file))).stamp == stamp:
            return last

    run, settings, reasons = AreaRun(project, area), project.area(area), {}
    files = named_stats(Path(each) for each in (settings.imagery, settings.boundary) if each)
    ground = fingerprint(settings, files, results["imagery_tiles"], hour)
    run.sources, run.may_download = _sources(project, area, ground), False
    for stage in (each for each in area_stages() if results[each.name]):
        try:
            reasons[stage.name] = run.out_of_date(stage)
        except USER_ERRORS as error:
            reasons[stage.name] = str(error).rstrip(".")
    survey = Survey(stamp, {asset: run.observe_asset(asset) for asset in OBSERVED_ASSETS}, reasons)
    write_json(file, survey)
    return survey


@lru_cache(maxsize=256)
def _sources(project: Project, area: str, _stamp: str) -> AreaSources:
    """So that a verdict, say, does not have the imagery opened again."""
    return AreaRun(project, area).sources
