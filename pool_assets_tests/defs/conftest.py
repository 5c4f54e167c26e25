import shutil

import pytest

from pool_assets.launch.runs import execute
from pool_assets.project.folder import Project
from pool_assets_tests.pipeline.towns import add_town, copy_town


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, tiny_town):
    """A project that has delivered the area `town` through Dagster, and that run."""
    project = Project(tmp_path_factory.mktemp("delivered"))
    add_town(project, tiny_town)
    return project, execute(project, "deliver_area", "town")


@pytest.fixture
def own_town(project, first_run, tiny_town, tmp_path):
    """Makes `project` a copy of that one, on a copy of the town that the test may change."""
    shutil.copytree(first_run[0].root, project.root, symlinks=True)
    town = copy_town(tiny_town, tmp_path / "town")
    add_town(project, town)
    return town
