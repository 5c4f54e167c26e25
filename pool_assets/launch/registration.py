"""Giving Dagster a partition key for each area. Dagster takes seconds to import."""

from pool_assets.launch.home import ensure_config
from pool_assets.pipeline.locks import is_held, project_lock
from pool_assets.project.folder import Project


def register_areas(project: Project) -> None:
    from pool_assets.launch.instance import project_instance

    with project_instance(project):
        pass


def report_changed_areas(project: Project) -> None:
    """An open UI is told at once. Otherwise Dagster learns when it next loads the definitions."""
    ensure_config(project.dagster_home)
    project.changed_areas_mark.touch()
    if is_held(project_lock(project, "ui")):
        register_areas(project)
