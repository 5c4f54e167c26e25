import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from pool_assets.cli import main
from pool_assets.project.folder import HOME_VARIABLE, Project

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data, which is read in place."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("POOL_ASSETS_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real data is absent: set POOL_ASSETS_DATA to its folder")
    return folder.resolve()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, which is also the default one."""
    monkeypatch.setenv(HOME_VARIABLE, str(tmp_path / "project"))
    return Project.locate()


@pytest.fixture
def cli(project):
    """Runs `pool-assets` in this process. An error that would print a traceback is raised."""
    return lambda *arguments: CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """The generated town, 450 m wide. Every test shares its files, so copy one to change it."""
    from pool_assets.demo.town import write_town

    return write_town(tmp_path_factory.mktemp("town"), size_m=450)
