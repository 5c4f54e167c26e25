"""Whatever stops a run, no partial delivery shows, no verdict is lost, and a rerun is the same."""

import json
import random
import shutil
import signal
from dataclasses import dataclass

import duckdb
import geopandas as gpd
import pytest

from pool_assets import lineage
from pool_assets.launch.instance import project_instance
from pool_assets.launch.runs import execute
from pool_assets.pipeline.stages import run_area
from pool_assets.project.files import file_sha256
from pool_assets.project.folder import Project
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore
from pool_assets_tests.defs import faults
from pool_assets_tests.pipeline.towns import add_town, delivered, deliveries

TABLES = ("addresses.csv", "needs_review.csv")


@dataclass(frozen=True)
class Undisturbed:
    start: Project
    rows: list
    changes: list

    def copy_to(self, folder):
        return Project(shutil.copytree(self.start.root, folder, symlinks=True))


@pytest.fixture(scope="module")
def undisturbed(tiny_town, tmp_path_factory):
    """For each way to run: a project with a verdict and no results, and what it should deliver."""
    folder = tmp_path_factory.mktemp("undisturbed")
    start = Project(folder / "start")
    add_town(start, tiny_town)
    pool = gpd.read_file(tiny_town.truth).geometry[0].centroid
    VerdictStore(start.verdicts_file).record("first", [Mark(pool.x, pool.y, "not_pool")])
    runs = {}
    for dagster in (True, False):
        project = Project(shutil.copytree(start.root, folder / str(dagster)))
        assert faults.finish(faults.start(project, "town", dagster=dagster)) == 0
        runs[dagster] = Undisturbed(start, rows(project), faults.changes_made(project))
    assert runs[True].rows == runs[False].rows
    assert len(runs[True].rows[0]) > 5
    return runs


def rows(project):
    return [delivered(project, table=table) for table in TABLES]


def assert_nothing_partial_or_lost(project, expected):
    latest = project.deliveries / "town" / "latest"
    for folder in [*deliveries(project), *([latest] if latest.is_symlink() else [])]:
        files = json.loads((folder / "manifest.json").read_text())["files"]
        assert set(TABLES) <= files.keys()
        assert all(file_sha256(folder / name) == file["sha256"] for name, file in files.items())
    assert project.settings_file.read_text() == expected.start.settings_file.read_text()
    assert project.verdicts_file.read_bytes() == expected.start.verdicts_file.read_bytes()


def assert_recovers(project, expected, dagster):
    assert_nothing_partial_or_lost(project, expected)
    execute(project, "deliver_area", "town") if dagster else run_area(project, "town")
    assert rows(project) == expected.rows
    with duckdb.connect(project.lineage_file, read_only=True) as database:
        traced = {pool for (pool,) in database.sql("SELECT pool_id FROM delivered_rows").fetchall()}
    assert traced >= {row["pool_id"] for row in expected.rows[0]}


# Dagster's own bookkeeping is half of a run this small, so most kills go to runs without it.
@pytest.mark.parametrize("seed", range(10))
def test_five_kills_at_seeded_moments(undisturbed, tmp_path, seed):
    """Each restart is killed at a later stage, so any damage is still there for the last one."""
    dagster, chance = seed == 0, random.Random(seed)
    expected = undisturbed[dagster]
    project = expected.copy_to(tmp_path / "project")
    delivery = len(expected.changes) - 2
    for stage in sorted([delivery, *chance.sample([*range(delivery), delivery + 1], 4)]):
        # The ten seeds spread over the steps of each stage.
        change = 1 + int(expected.changes[stage] * ((seed + stage) % 10 + chance.random()) / 10)
        moment = stage, change, chance.choice([0, chance.uniform(0, 0.01)])
        killed = faults.start(project, "town", dagster=dagster, kill_at=moment)
        assert faults.finish(killed) == -signal.SIGKILL
        assert_nothing_partial_or_lost(project, expected)

    assert_recovers(project, expected, dagster)
    if dagster:
        with project_instance(project) as instance:
            assert all(run.is_finished for run in instance.get_runs())


@pytest.mark.parametrize(("limit_kb", "dagster"), [(4, True), (160, True), (64, False)])
def test_a_full_disk(undisturbed, tmp_path, limit_kb, dagster):
    """A limit on file size fails writes as a full disk does, each limit at another step."""
    project = undisturbed[False].copy_to(tmp_path / "project")
    run = faults.start(project, "town", dagster=dagster, file_limit_bytes=limit_kb * 1024)

    assert faults.finish(run) == 1
    if dagster:
        assert "Failed" in faults.output(project)
        assert "Traceback" not in faults.output(project)
    assert_recovers(project, undisturbed[False], False)


def test_the_ui_learns_that_a_run_from_the_command_line_was_killed(undisturbed, tmp_path):
    project = undisturbed[False].copy_to(tmp_path / "project")
    killed = faults.start(project, "town", kill_at=(2, 1, 0))
    assert faults.finish(killed) == -signal.SIGKILL
    with project_instance(project) as instance:
        [run] = instance.get_runs()
        assert run.is_failure
        assert any("was killed" in str(entry) for entry in instance.all_logs(run.run_id))


def test_one_area_twice_at_once(undisturbed, tmp_path):
    project = undisturbed[True].copy_to(tmp_path / "project")
    runs = [faults.start(project, "town") for _ in range(2)]

    assert [faults.finish(run) for run in runs] == [0, 0], faults.output(project)
    assert_nothing_partial_or_lost(project, undisturbed[True])
    assert rows(project) == undisturbed[True].rows
    assert len(deliveries(project)) == 1


def test_case_20_eight_areas_at_once_while_the_lineage_is_held_open(project, tiny_town):
    areas = [f"area{n}" for n in range(8)]
    for area in areas:
        add_town(project, tiny_town, area)
    with duckdb.connect(project.lineage_file):
        runs = [faults.start(project, area, dagster=area in areas[:2]) for area in areas]
        assert [faults.finish(run) for run in runs] == [0] * 8, faults.output(project)
    assert lineage.flush(project) == 0

    with duckdb.connect(project.lineage_file, read_only=True) as database:
        scans = database.sql(
            "SELECT area FROM materializations JOIN artefacts USING (fingerprint) "
            "WHERE asset = 'detections' ORDER BY area"
        ).fetchall()
        pools = database.sql("SELECT count(*) FROM delivered_rows GROUP BY pool_id").fetchall()
    assert scans == [(area,) for area in areas]
    assert set(pools) == {(8,)}
