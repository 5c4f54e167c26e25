"""Records reach DuckDB exactly once, whoever else has the file open."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pandas as pd
import pytest

from pool_assets import lineage
from pool_assets.lineage.database import SPOOL_NAME
from pool_assets.lineage.records import ROW_COLUMNS
from pool_assets.project.errors import FormatVersionError, PoolAssetsError
from pool_assets.project.folder import Project

HOLDER = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "reader")
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def held_open(project, role):
    command = [sys.executable, "-c", HOLDER, project.lineage_file, role]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield


def query(project, sql):
    with duckdb.connect(project.lineage_file, read_only=True) as connection:
        return connection.execute(sql).fetchall()


def run_area(project, area):
    run_id = f"run {area}"
    lineage.record_run(project, run_id, job="deliver", area=area, status="started")
    first = project.artefacts.build("tiles", area, lambda _: {"tiles": 4, "label": "x"})
    second = project.artefacts.build("pools", area, lambda _: {"pools": 2}, parents=[first])
    for artefact in (first, second):
        lineage.record_artefact(project, artefact, run_id)
    rows = pd.DataFrame({"pool_id": [f"{area}-1", f"{area}-2"]}).reindex(columns=ROW_COLUMNS)
    lineage.record_delivery(project, area, "today", rows, {"run_id": run_id})
    lineage.record_run(project, run_id, job="deliver", area=area, status="succeeded")


def row_counts(project):
    tables = ("runs", "artefacts", "artefact_parents", "materializations", "delivered_rows")
    return query(project, "SELECT " + ", ".join(f"(SELECT count(*) FROM {t})" for t in tables))[0]


@pytest.mark.parametrize("role", ["reader", "writer"])
def test_case_20_eight_areas_while_another_process_has_the_file(project, role):
    lineage.record_model(project, "c0ffee", name="starter")
    with held_open(project, role):
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(run_area, [project] * 8, "abcdefgh"))
        assert lineage.flush(project) == 8 * 5
        assert lineage.trace(project, "c-2")[0]["run_id"] == "run c"
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lineage.flush, [project] * 2))
    assert lineage.flush(project) == 0
    assert row_counts(project) == (8, 16, 8, 16, 16)
    assert query(project, "SELECT DISTINCT status FROM runs") == [("succeeded",)]


def test_a_kill_between_commit_and_clearing_the_spool_doubles_nothing(tmp_path):
    project = Project(tmp_path / "it's [a] folder*")
    lineage.record_model(project, "c0ffee", name="starter")
    spool = project.root / SPOOL_NAME
    with held_open(project, "reader"):
        run_area(project, "a")
    shutil.copytree(spool, tmp_path / "kept")
    lineage.flush(project)
    shutil.copytree(tmp_path / "kept", spool, dirs_exist_ok=True)
    min(spool.glob("*/record.json")).unlink()
    assert lineage.flush(project) == 0
    assert row_counts(project) == (1, 2, 1, 2, 2)
    metrics = query(project, "SELECT name, value FROM metrics ORDER BY name")
    assert metrics == [("pools", 2), ("tiles", 4)]


def test_a_connection_in_this_process_only_delays_a_record(project):
    lineage.record_run(project, "r", job="deliver", status="started")
    with duckdb.connect(project.lineage_file, read_only=True):
        lineage.record_run(project, "r", job="deliver", status="failed")
    assert lineage.flush(project) == 0
    assert query(project, "SELECT status FROM runs") == [("failed",)]


def test_a_damaged_file_loses_no_new_record_and_is_named(project):
    project.root.mkdir()
    project.lineage_file.write_bytes(b"not a database" * 1000)
    run_area(project, "a")
    with pytest.raises(PoolAssetsError, match=r"lineage\.duckdb cannot be read"):
        lineage.trace(project, "a-1")
    project.lineage_file.unlink()
    assert lineage.trace(project, "a-1")[0]["area"] == "a"


def test_a_newer_schema_is_refused(project):
    lineage.record_model(project, "c0ffee", name="starter")
    with duckdb.connect(project.lineage_file) as connection:
        connection.execute("UPDATE schema_version SET version = 99")
    with pytest.raises(FormatVersionError, match="Upgrade"):
        lineage.trace(project, "a-1")


def test_asking_an_empty_folder_creates_nothing(project, cli):
    assert "has no lineage yet" in cli("lineage", "p1").output
    assert not project.root.exists()
