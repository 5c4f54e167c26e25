"""Cycles through the command and Dagster, with a recipe of a few steps."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace

import duckdb
import geopandas as gpd
import pytest
from click.testing import CliRunner
from filelock import FileLock

from pool_assets import lineage
from pool_assets.cli import main
from pool_assets.defs.cycles import cycle_key
from pool_assets.demo.cycles import simulate_cycles
from pool_assets.launch.instance import project_instance
from pool_assets.pipeline.areas import add_area
from pool_assets.pipeline.cycle_stages import Cycle
from pool_assets.project.errors import InputError
from pool_assets.project.files import read_json, write_json
from pool_assets.project.folder import HOME_VARIABLE, Project
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.area import open_review
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training import store

TINY = '[training]\nrecipe = "small"\neffort = 0.05\nleast_validation_pools = 3\n'


def label_town(project, town, footprint, settings=TINY, **changes):
    project.root.mkdir(parents=True, exist_ok=True)
    project.settings_file.write_text(settings)
    gpd.GeoSeries([footprint], crs=4326).to_file(project.root / "checked.geojson")
    files = {"imagery": str(town.imagery), "labels": str(town.truth), "checked": "checked.geojson"}
    add_area(project, "town", AreaSettings(**files | changes))


def shown(project, cycle, step):
    """What the Dagster UI shows for an asset."""
    with project_instance(project) as instance:
        event = instance.get_latest_materialization_event(cycle_key(cycle, step))
    metadata = event.asset_materialization.metadata if event else {}
    return {name: entry.value for name, entry in metadata.items()}


@pytest.fixture(scope="module")
def first_cycle(tmp_path_factory, town, town_imagery):
    project = Project(tmp_path_factory.mktemp("trained"))
    label_town(project, town, town_imagery.footprint)
    result = CliRunner().invoke(main, ["train"], env={HOME_VARIABLE: str(project.root)})
    assert result.exit_code == 0, result.output
    return project


@pytest.fixture
def trained(project, first_cycle):
    """A project of the test's own that has trained one cycle."""
    shutil.copytree(first_cycle.root, project.root, ignore=shutil.ignore_patterns("dagster"))
    return project


def copy_cycle(project, cycle, **changes):
    first = store.checkpoints(project)[0]
    folder = shutil.copytree(first.folder, project.checkpoints / f"cycle_{cycle}")
    replace(first, cycle=cycle, **changes).save_record(folder)


def test_a_run_trains_one_cycle_and_shows_how_good_it_is(first_cycle):
    (checkpoint,) = store.checkpoints(first_cycle)
    first = shown(first_cycle, 1, "checkpoint")

    assert first["trained"]
    assert not any(shown(first_cycle, 2, step) for step in ("labels", "checkpoint"))
    assert first["model_hash"] == checkpoint.model_hash
    assert checkpoint.model_hash != checkpoint.parent_hash
    assert checkpoint.promoted == (first["f1"] > first["production_f1"])
    assert first["f1"] > 0.7
    assert all("data:image/jpeg" in first[name] for name in ("precision_recall", "trend"))


def test_pseudo_labels_go_to_review_and_never_to_the_verdicts(first_cycle):
    seen = open_review(first_cycle, "town")
    assert seen.label == "Pseudo-labels of cycle 1"
    assert shown(first_cycle, 1, "pseudo_labels")["candidates"] == len(seen.candidates) > 30
    assert VerdictStore(first_cycle.verdicts_file).pool_verdicts().empty


def test_the_lineage_ties_a_model_to_its_labels_parent_and_score(first_cycle):
    lineage.flush(first_cycle)
    with duckdb.connect(first_cycle.lineage_file, read_only=True) as database:
        rows = database.sql(
            """SELECT start.name, labels.asset, metrics.value FROM models model
            JOIN models start ON start.model_hash = model.parent_hash
            JOIN artefact_parents link ON link.fingerprint = model.model_hash
            JOIN artefacts labels ON labels.fingerprint = link.parent
            JOIN metrics ON metrics.subject = model.model_hash AND metrics.name = 'f1'"""
        ).fetchall()
    assert rows == [("starter", "labels", store.checkpoints(first_cycle)[0].validation["f1"])]


def test_with_no_new_labels_nothing_is_trained_and_each_cycle_looks_as_it_is(trained, cli):
    result = cli("train")
    assert (result.exit_code, store.next_cycle(trained)) == (0, 2)
    assert "No new labels since cycle_1" in result.output
    assert shown(trained, 1, "checkpoint")["trained"]
    assert not shown(trained, 2, "checkpoint")


def test_a_killed_cycle_resumes_and_is_promoted_over_a_worse_model(trained, cli, town_imagery):
    blind = trained.checkpoints / "cycle_1" / "model.json"
    write_json(blind, read_json(blind) | {"threshold": 1.01})
    cli("model", "use", "cycle_1")
    street = town_imagery.footprint.centroid.coords[0]
    VerdictStore(trained.verdicts_file).record("ana", [Mark(*street, "not_pool")])

    with subprocess.Popen([sys.executable, "-m", "pool_assets", "train"]) as process:
        while not list(trained.checkpoints.glob(".unfinished-*/progress/*/*.pt")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert store.production_model(trained).name == "cycle_1"
    assert store.next_cycle(trained) == 2

    assert "carrying on" in cli("train").output
    production = store.production_model(trained)
    assert (production.name, production.checkpoint.started_from) == ("cycle_2", "cycle_1")
    assert production.provenance["labels"]["hard_negatives"] == 1
    assert (trained.checkpoints / "cycle_2" / "trend.jpg").exists()
    assert not list(trained.checkpoints.glob(".unfinished-*"))


def test_rolling_back_skips_refused_cycles_and_lasts_until_a_new_promotion(trained, cli):
    cli("model", "use", "cycle_1")
    copy_cycle(trained, 2, promoted=False)
    copy_cycle(trained, 3, promoted=True)
    assert "* cycle_3" in cli("model", "list").output

    assert "cycle_1 is in production" in cli("model", "rollback").output
    assert "starter is in production" in cli("model", "rollback").output
    assert "nothing to roll back" in cli("model", "rollback").output
    assert "no model named '../x'" in cli("model", "use", "../x").output
    copy_cycle(trained, 4, promoted=True)
    assert store.production_history(trained) == ["starter", "cycle_4"]

    cli("model", "rollback")
    shutil.rmtree(trained.checkpoints / "cycle_4")
    copy_cycle(trained, 4, promoted=True, created_at="trained again")
    assert store.production_model(trained).name == "cycle_4"


def test_cycles_are_drawn_back_only_to_the_very_model_that_they_began_from(trained):
    (first,) = store.checkpoints(trained)
    assert store.origin_of(trained, store.load_model(trained, "cycle_1")).hash == first.parent_hash
    replace(first, parent_hash="the starter of an earlier release").save_record(first.folder)
    assert store.origin_of(trained, store.load_model(trained, "cycle_1")) is None


def test_a_simulated_review_checks_all_the_ground_once(trained, town, truth, town_imagery):
    settings = "[training]\ncycles = 1\n[review]\ncell_resolution = 10\n"
    label_town(trained, town, town_imagery.footprint, settings, labels=None, checked=None)
    ((_, review),) = simulate_cycles(trained, "town", truth, 20)
    verdicts = VerdictStore(trained.verdicts_file).signature()

    assert [again for _, again in simulate_cycles(trained, "town", truth, 20)] == [review]
    assert VerdictStore(trained.verdicts_file).signature() == verdicts
    labels = Cycle(trained, 2, "run").build("labels").metadata
    assert labels["pools"] == len(truth) == labels["origins"]["file"] + review.pools


def test_after_the_last_cycle_train_says_how_to_go_on(trained, cli):
    for cycle in range(2, 7):
        copy_cycle(trained, cycle)
    result = cli("train", "--again")
    assert result.exit_code == 1
    assert "raise `cycles`" in result.output


def test_a_checkpoint_from_a_later_release_is_refused(trained, cli):
    record = trained.checkpoints / "cycle_1" / store.RECORD_NAME
    write_json(record, read_json(record) | {"format_version": store.FORMAT_VERSION + 1})
    assert "Upgrade pool-assets" in cli("model", "list").output


def test_two_runs_never_train_at_once(trained):
    with (
        FileLock(trained.checkpoints / ".training.lock"),
        pytest.raises(InputError, match="Another run"),
    ):
        Cycle(trained, 2, "run", train=True, again=True).build("checkpoint")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"checked": None}, "No ground is checked"),
        ({"settings": "[training]\nleast_validation_pools = 50\n"}, "judging a model takes 50"),
    ],
)
def test_labels_that_cannot_judge_a_model_are_refused(project, town, town_imagery, changes, cause):
    label_town(project, town, town_imagery.footprint, **changes)
    with pytest.raises(InputError, match=cause):
        Cycle(project, 1, "run", train=True).build("checkpoint")
    assert store.checkpoints(project) == []


def test_training_with_no_labels_fails_and_says_where_to_get_some(project, cli, town, town_imagery):
    label_town(project, town, town_imagery.footprint, labels=None, checked=None)
    result = cli("train")
    assert result.exit_code == 1
    assert "no pool is labelled yet" in result.output


def test_idle_cycles_need_no_torch_and_survive_broken_labels(project, town, town_imagery):
    label_town(project, town, town_imagery.footprint, "[training]\ncycles = 8\n", labels="lost.shp")
    script = """
import sys
sys.modules.update(torch=None, matplotlib=None)
import dagster as dg
from pool_assets.defs.cycles import cycle_assets
from pool_assets.defs.model import production_model
from pool_assets.defs.resources import ProjectResource
result = dg.materialize([*cycle_assets, production_model], resources={"project": ProjectResource()})
print(len(cycle_assets), len(result.get_asset_materialization_events()))
print(result.asset_materializations_for_node("production_model")[0].metadata["model"].value)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert output.stdout.split() == ["24", "1", "starter"], output.stderr


def test_a_project_that_chose_the_open_model_trains_on_its_terms(project, town, town_imagery, cli):
    label_town(project, town, town_imagery.footprint)
    cli("model", "use", "open")
    assert cli("train").exit_code == 0
    trained = store.load_model(project, "cycle_1")
    assert trained.checkpoint.started_from == "open"
    assert "openly licensed" in trained.provenance["terms"]
