import gc
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from pool_assets.cli import main
from pool_assets.project.folder import HOME_VARIABLE, Project

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    """Spare the garbage collector the million objects that PyTorch and Dagster import."""
    gc.freeze()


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


@pytest.fixture(scope="session")
def tiny_town(tmp_path_factory):
    """As `town`, 300 m wide."""
    from pool_assets.demo.town import write_town

    return write_town(tmp_path_factory.mktemp("tiny"), size_m=300)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium from PATH.

    It closes with each module, since Playwright's event loop would disturb other tests' loops.
    """
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        # Each window would start a process for its toolbar. This list replaces Playwright's own,
        # so it also has those that keep the browser off the network.
        "--disable-features=InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
        "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton,"
        "AimEnabled,DialMediaRouteProvider,MediaRouter,NetworkTimeServiceQuerying,"
        "OptimizationHints,PreconnectToSearch,Translate,HttpsUpgrades,PaintHolding",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--no-first-run",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser):
    """A tab with no cookies or storage. An uncaught script error fails the test."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.set_default_timeout(60_000)
    errors = []
    context.on("weberror", lambda event: errors.append(str(event.error)))
    yield context.new_page()
    context.close()
    assert not errors
