"""Giving Dagster a partition key for each area, without waiting for Dagster's import."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from pool_assets.project.folder import Project


def register_areas(project: Project) -> None:
    from pool_assets.launch.instance import project_instance

    with project_instance(project):
        pass


@contextmanager
def registering_areas(project: Project) -> Iterator[None]:
    """Register the areas if the block succeeds. A second process loads Dagster meanwhile."""
    with ProcessPoolExecutor(1) as helper:
        helper.submit(_load_dagster)
        yield
        helper.submit(register_areas, project).result()


def _load_dagster() -> None:
    import dagster as dg

    import pool_assets.launch.instance  # noqa: F401

    # Dagster imports its storage, which is half of the wait, when it opens an instance.
    dg.DagsterInstance.ephemeral().dispose()
