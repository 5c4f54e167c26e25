"""Study areas as dynamic partitions."""

import dagster as dg

from pool_assets.pipeline.locks import area_lock, is_held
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
