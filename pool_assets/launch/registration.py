"""Giving Dagster a partition key for each area, without waiting for Dagster's import."""

import multiprocessing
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
    """Register the areas if the block succeeds. A second process loads Dagster meanwhile.

    Enter it before any thread starts. It forks, as a fresh interpreter would run the caller's
    script again.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as helper:
        helper.submit(_load_dagster)
        yield
        helper.submit(register_areas, project).result()


def _load_dagster() -> None:
    import dagster as dg

    import pool_assets.launch.instance  # noqa: F401

    # Dagster imports its storage, which is half of the wait, when it opens an instance.
    dg.DagsterInstance.ephemeral().dispose()
