"""Every stage of a study area. `stages.pool_points(project, area)` gives a current result."""

from collections.abc import Callable

# Importing a module declares its stages and sources.
from pool_assets.pipeline import delivery_stage, inputs  # noqa: F401
from pool_assets.pipeline.graph import STAGES, Stage, with_ancestors
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.artefacts import Artefact
from pool_assets.project.folder import Project


def __getattr__(name: str) -> Callable[[Project, str], Artefact]:
    if name not in STAGES:
        raise AttributeError(f"There is no stage named '{name}'.")

    def bring_up_to_date(project: Project, area: str) -> Artefact:
        with AreaRun(project, area) as run:
            return run.build(STAGES[name])

    return bring_up_to_date


def area_stages() -> list[Stage]:
    """All of them, each after its parents."""
    return with_ancestors([STAGES["client_delivery"], *STAGES.values()])


def run_area(project: Project, area: str) -> Artefact:
    """Take an area from imagery to delivery without Dagster."""
    with AreaRun(project, area) as run:
        return {stage.name: run.build(stage) for stage in area_stages()}["client_delivery"]


def out_of_date(project: Project, area: str) -> str:
    """The first reason why a run of the area would have work to do; "" if it would have none."""
    return next(filter(None, map(AreaRun(project, area).out_of_date, area_stages())), "")
