"""Projects as earlier releases stored them. Never remake an archive: add a migration.

The 0.1.0 project is a generated town with generated verdicts. Its checkpoint's marker network has
the real layout, with zeroed weights to keep the archive small.
"""

import tarfile
from pathlib import Path

import pytest

from pool_assets import lineage
from pool_assets.detector.networks import MarkerNetwork, ScreenNetwork
from pool_assets.networks.torch_runtime import load_weights
from pool_assets.pipeline.stages import run_area
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training import store
from pool_assets.vectors.read import read_layer
from pool_assets_tests.pipeline.towns import delivered

CONFIRMED, REJECTED, LINKED, UNDONE = (
    "p36a2cfbd3d03",
    "p9993094d09fd",
    "pba6dfd3b2d16",
    "pcf387644da83",
)


@pytest.fixture
def stored(project):
    with tarfile.open(Path(__file__).with_name("project-0.1.0.tar.xz")) as archive:
        archive.extractall(project.root, filter="data")
    return project


def test_settings_and_labels_open(stored):
    settings, area = stored.settings(), stored.area("town")
    assert (settings.delivery.nearby_m, settings.training.effort) == (200, 0.05)
    assert area.cron == "0 2 * * 1"
    assert len(read_layer(area.labels, role="labels").frame) == 23


def test_verdicts_open(stored):
    verdicts = VerdictStore(stored.verdicts_file)
    assert sorted(verdicts.pool_verdicts()["verdict"]) == ["not_pool", "pool"]
    assert verdicts.link_choices() == {LINKED: "cc1106331c0a7919"}
    assert verdicts.assignments("town") == {"cell": "generated"}
    assert len(verdicts.checked_ground()) == 1


def test_the_checkpoint_opens_for_further_training(stored):
    (checkpoint,) = store.checkpoints(stored)
    assert checkpoint.validation["f1"] == pytest.approx(0.8)
    assert store.production_history(stored)[-1] == "cycle_1"
    layout = store.load_model(stored, "cycle_1").model.layout
    marker = load_weights(MarkerNetwork(layout), checkpoint.folder, "marker")
    assert marker.head[-1].bias[0] == 1
    load_weights(ScreenNetwork(layout), checkpoint.folder, "screen")


def test_lineage_opens(stored):
    (origin,) = lineage.trace(stored, CONFIRMED)
    assert origin["verdict"]["verdict"] == "pool"
    assert [model["name"] for model in origin["checkpoints"]] == ["cycle_1", "starter"]


def test_a_new_run_carries_on_from_it(stored):
    run_area(stored, "town")
    rows = {row["pool_id"]: row for row in delivered(stored)}
    assert {CONFIRMED, LINKED, UNDONE} <= rows.keys()
    assert REJECTED not in rows
    assert rows[LINKED]["link_method"] == "reviewer"
    assert rows[CONFIRMED]["change"] == "unchanged"
