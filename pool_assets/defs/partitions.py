"""Study areas as dynamic partitions."""

import os
from contextlib import suppress
from pathlib import Path

import dagster as dg

from pool_assets.pipeline.locks import area_lock, is_held, project_lock
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.folder import Project

PARTITION_TAG = "dagster/partition"
STUDY_AREAS = "study_areas"
study_areas = dg.DynamicPartitionsDefinition(name=STUDY_AREAS)
_UNDER_WAY = [dg.DagsterRunStatus[name] for name in ("QUEUED", "STARTING", "STARTED")]


def is_running(instance: dg.DagsterInstance, project: Project, area: str) -> bool:
    """Whether a run of the area is queued or under way, with Dagster or without."""
    runs = dg.RunsFilter(statuses=_UNDER_WAY, tags={PARTITION_TAG: area})
    return bool(instance.get_runs_count(runs)) or is_held(area_lock(project, area))


def partition_changes(
    project: Project, instance: dg.DagsterInstance
) -> tuple[list[str], list[str]]:
    """The keys to add to an instance, and those to delete, for it to match the settings file."""
    keys = instance.get_dynamic_partitions(STUDY_AREAS)
    areas = project.settings().areas
    return [name for name in areas if name not in keys], [key for key in keys if key not in areas]


def update_partitions(project: Project, instance: dg.DagsterInstance) -> None:
    project.changed_areas_mark.unlink(missing_ok=True)
    added, removed = partition_changes(project, instance)
    instance.add_dynamic_partitions(STUDY_AREAS, added)
    for key in removed:
        instance.delete_dynamic_partition(STUDY_AREAS, key)


def catch_up_on_areas() -> None:
    """Lets Dagster's own commands name an area that was added while no sensor was running."""
    project, home = Project.locate(), Path(os.environ.get("DAGSTER_HOME", ""))
    if project.changed_areas_mark.exists() and home.resolve() == project.dagster_home:
        # Settings that cannot be read fail the run, which says why.
        with (
            suppress(*USER_ERRORS),
            project_lock(project, "instance"),
            dg.DagsterInstance.get() as instance,
        ):
            update_partitions(project, instance)
