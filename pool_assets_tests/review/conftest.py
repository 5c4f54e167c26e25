import shutil
import threading
import uuid

import geopandas as gpd
import numpy as np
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


def write_settings(project, town):
    project.root.mkdir(parents=True, exist_ok=True)
    project.settings_file.write_text(
        f"[areas.town]\nimagery = '{town.imagery}'\naddresses = '{town.addresses}'\n"
    )


@pytest.fixture
def propose(project, town):
    """Stores candidates as a model's, and returns the area as reviewers then see it."""
    write_settings(project, town)

    def store_candidates(frame, asset="detections", **metadata):
        def make(folder):
            frame.to_parquet(folder / "candidates.parquet")
            return {"threshold": 0.5, **metadata}

        project.artefacts.build(asset, "town", make, inputs={"run": uuid.uuid4().hex})
        return open_review(project, "town")

    return store_candidates


@pytest.fixture
def area(propose, town):
    """The town with a mark on each pool. Scores rise from 0.51, so the rows are in queue order."""
    truth = gpd.read_file(town.truth)
    columns = {"score": np.linspace(0.51, 0.99, len(truth)), "size_m": 8.0}
    return propose(gpd.GeoDataFrame(columns, geometry=truth.representative_point()))


@pytest.fixture(scope="session")
def _delivered_once(tmp_path_factory, town):
    project = Project(tmp_path_factory.mktemp("delivered"))
    write_settings(project, town)
    run_area(project, "town")
    return project


@pytest.fixture
def delivered(project, _delivered_once):
    """The town delivered by the real model from address points alone, which leave doubt."""
    shutil.copytree(_delivered_once.root, project.root, symlinks=True)
    return project


@pytest.fixture
def url(project):
    """The address of the project's review app."""
    server = create_server(project)
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield "http://{}:{}".format(*listener.getsockname())
        server.should_exit = True
        thread.join()


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session
