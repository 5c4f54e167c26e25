"""Every stage of a study area. `stages.pool_points(project, area)` gives a current result."""

from collections.abc import Callable, Iterable

# Importing a module declares its stages and sources.
from pool_assets.pipeline import delivery_stage, inputs, points_stage  # noqa: F401
from pool_assets.pipeline.graph import STAGES, Stage, with_ancestors
from pool_assets.pipeline.runner import AreaRun
from pool_assets.pipeline.stamps import SourceStamp
from pool_assets.project.artefacts import Artefact
from pool_assets.project.folder import Project


def __getattr__(name: str) -> Callable[[Project, str], Artefact]:
    if name not in STAGES:
        raise AttributeError(f"There is no stage named '{name}'.")

    def bring_up_to_date(project: Project, area: str) -> Artefact:
        with AreaRun(project, area) as run:
            return run.build(STAGES[name])

    return bring_up_to_date


def area_stages(names: Iterable[str] = STAGES) -> list[Stage]:
    """The named stages and those that they rest on, each after its parents."""
    wanted = with_ancestors([STAGES[name] for name in names])
    in_order = with_ancestors([STAGES["client_delivery"], *STAGES.values()])
    return [stage for stage in in_order if stage in wanted]


def run_area(project: Project, area: str) -> Artefact:
    """Take an area from imagery to delivery without Dagster."""
    with AreaRun(project, area) as run:
        return {stage.name: run.build(stage) for stage in area_stages()}["client_delivery"]


def out_of_date(project: Project, area: str) -> str:
    """The first reason why a run of the area would have work to do; "" if it would have none."""
    run, stamp = AreaRun(project, area), SourceStamp(project, area)
    run.observed |= (recalled := stamp.recall())
    reason = next(filter(None, map(run.out_of_date, area_stages())), "")
    if run.observed != recalled:
        stamp.remember(run.observed)
    return reason
