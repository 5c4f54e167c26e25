"""Study areas as dynamic partitions."""

import dagster as dg

from pool_assets.project.folder import Project

PARTITION_TAG = "dagster/partition"
STUDY_AREAS = "study_areas"
study_areas = dg.DynamicPartitionsDefinition(name=STUDY_AREAS)


def partition_changes(
    project: Project, instance: dg.DagsterInstance
) -> tuple[list[str], list[str]]:
    """The keys to add to an instance, and those to delete, for it to match the settings file."""
    keys = instance.get_dynamic_partitions(STUDY_AREAS)
    areas = project.settings().areas
    return [name for name in areas if name not in keys], [key for key in keys if key not in areas]
