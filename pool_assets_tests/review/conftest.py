import shutil
import threading
import uuid

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import requests

from pool_assets.pipeline.stages import run_area
from pool_assets.project.folder import Project
from pool_assets.review.app.server import create_server, listen
from pool_assets.review.area import open_review
from pool_assets.review.verdicts import VerdictStore


@pytest.fixture
def store(project):
    return VerdictStore(project.verdicts_file)


def write_settings(project, town, addresses):
    project.root.mkdir(parents=True, exist_ok=True)
    project.settings_file.write_text(
        f"[areas.town]\nimagery = '{town.imagery}'\naddresses = '{addresses}'\n"
    )


@pytest.fixture
def propose(project, town):
    """Stores candidates as a model's, and returns the area as reviewers then see it."""
    write_settings(project, town, town.addresses)

    def store_candidates(frame, asset="detections", **metadata):
        def make(folder):
            frame.to_parquet(folder / "candidates.parquet")
            return {"threshold": 0.5, **metadata}

        project.artefacts.build(asset, "town", make, inputs={"run": uuid.uuid4().hex})
        return open_review(project, "town")

    return store_candidates


@pytest.fixture
def area(propose, town):
    """The town with a mark on each lone pool. Scores rise from 0.51, in queue order."""
    truth = gpd.read_file(town.truth)
    # The queue would bring a pool beside a surer one forward.
    middles = truth.to_crs(truth.estimate_utm_crs()).representative_point()
    truth = truth[[(middles.distance(middle) < 12.5).sum() == 1 for middle in middles]]
    truth = truth.reset_index(drop=True)
    columns = {"score": np.linspace(0.51, 0.99, len(truth)), "size_m": 8.0}
    return propose(gpd.GeoDataFrame(columns, geometry=truth.representative_point()))


@pytest.fixture(scope="session")
def _delivered_once(tmp_path_factory, town):
    project = Project(tmp_path_factory.mktemp("delivered"))
    write_settings(project, town, "addresses.csv")
    with project.settings_file.open("a") as settings:
        settings.write(f"buildings = '{town.buildings}'\n")
    addresses = pd.read_csv(town.addresses, dtype=str)
    is_western = addresses["LON"].astype(float).rank(pct=True) <= 0.15
    addresses[~is_western].to_csv(project.root / "addresses.csv", index=False)
    run_area(project, "town")
    return project


@pytest.fixture
def delivered(project, _delivered_once):
    """The town delivered by the real model. Its west has no addresses, which leaves doubt."""
    shutil.copytree(_delivered_once.root, project.root, symlinks=True)
    return project


class Server:
    """The project's review app, which comes back on the same port."""

    def __init__(self, project):
        self.project, self.port = project, 0

    def start(self):
        listener = listen(self.port)
        self.port = listener.getsockname()[1]
        self.url, self.app = f"http://127.0.0.1:{self.port}", create_server(self.project)
        self.thread = threading.Thread(target=self.app.run, args=([listener],))
        self.thread.start()

    def stop(self):
        self.app.should_exit = True
        self.thread.join()


@pytest.fixture
def server(project):
    server = Server(project)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def url(server):
    return server.url


@pytest.fixture
def few(area, propose):
    """The town with only so many marks, well inside the best cell."""
    inside = area.candidates[area.candidates.within(area.cells.geometry[0].buffer(-0.0003))]
    return lambda count: propose(inside.iloc[np.linspace(0, len(inside) - 1, count).astype(int)])


@pytest.fixture
def colleague(browser):
    """Opens a browser that shares nothing with the others."""
    contexts, errors = [], []

    def open_page():
        contexts.append(context := browser.new_context(viewport={"width": 1024, "height": 700}))
        context.set_default_timeout(60_000)
        context.on("weberror", lambda event: errors.append(str(event.error)))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session
