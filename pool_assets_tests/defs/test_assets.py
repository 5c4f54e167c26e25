import inspect
import logging
import os
import subprocess
import sys
from annotationlib import Format
from pathlib import Path

import dagster as dg
import duckdb
import pandas as pd
import pytest

from pool_assets.definitions import defs
from pool_assets.defs.metadata import table_metadata
from pool_assets.launch.instance import project_instance
from pool_assets.launch.runs import execute
from pool_assets.pipeline.graph import SOURCES
from pool_assets.pipeline.stages import area_stages
from pool_assets.project.errors import PoolAssetsError
from pool_assets_tests.pipeline.towns import (
    add_town,
    delivered,
    deliveries,
    rename_streets,
)

CHECKOUT = Path(__file__).parents[2]


def only(asset):
    return dg.AssetSelection.assets(asset)


def test_the_assets_are_the_stages_and_their_edges_are_the_arguments():
    graph = defs.resolve_asset_graph()
    for stage in area_stages():
        node = graph.get(dg.AssetKey(stage.name))
        _, *arguments = inspect.signature(stage.make, annotation_format=Format.STRING).parameters
        expected = {SOURCES[name].asset if name in SOURCES else name for name in arguments}
        assert {key.to_user_string() for key in node.parent_keys} == expected
        assert node.description == inspect.getdoc(stage.make)
        assert node.code_version == str(stage.code_version)


def test_definitions_load_light_and_leave_no_trace(tmp_path):
    script = (
        "import sys; from pool_assets.definitions import defs; defs.resolve_all_job_defs();"
        "print([name for name in ('torch', 'pandas', 'openvino') if name in sys.modules])"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert (loaded.stdout.strip(), loaded.stderr) == ("[]", "")
    assert list(tmp_path.iterdir()) == []


def test_telemetry_is_off_in_the_checkout_and_in_an_edited_project(project, tmp_path):
    from dagster._core.instance import InstanceRef

    # As `dagster dev` does when DAGSTER_HOME is unset.
    assert not InstanceRef.from_dir(str(tmp_path), config_dir=str(CHECKOUT)).settings["telemetry"][
        "enabled"
    ]
    project.dagster_home.mkdir(parents=True)
    (project.dagster_home / "dagster.yaml").write_text("nux: {enabled: false}")
    with project_instance(project) as instance:
        assert not instance.telemetry_enabled


def shown(result, asset):
    [event] = (e for e in result.get_asset_materialization_events() if e.asset_key.path == [asset])
    return {name: entry.value for name, entry in event.materialization.metadata.items()}


def test_each_cycle_has_a_group_and_checks_that_only_warn_say_so():
    graph = defs.resolve_asset_graph()
    assert graph.get(dg.AssetKey(["cycle_2", "labels"])).group_name == "training/cycle_2"
    specs = {key.name: graph.get_check_spec(key) for key in graph.asset_check_keys}
    warnings = {name for name, spec in specs.items() if not spec.blocking}
    assert warnings >= {"address_share", "mailable", "up_to_date"}
    assert not warnings & {"coverage", "schema"}


def test_a_run_reports_checks_lineage_and_its_log(first_run):
    project, result = first_run
    checks = {check.check_name: check for check in result.get_asset_check_evaluations()}
    blocking = ("coverage", "pool_density", "no_duplicates", "schema")
    assert all(checks[name].passed and checks[name].partition == "town" for name in blocking)
    with duckdb.connect(project.lineage_file, read_only=True) as lineage:
        recorded = lineage.execute(
            "SELECT asset FROM materializations NATURAL JOIN artefacts WHERE run_id = ?",
            [result.run_id],
        ).fetchall()
        assert lineage.sql("SELECT status FROM runs").fetchall() == [("succeeded",)]
    assert {asset for (asset,) in recorded} == {stage.name for stage in area_stages()}
    with project_instance(project) as instance:
        entries = instance.all_logs(result.run_id)
    lines = [entry.user_message for entry in entries]
    assert any(line.startswith("town: detections") and "pools" in line for line in lines)
    assert [entry.user_message for entry in entries if entry.level >= logging.WARNING] == []


def test_every_table_shows_its_size_columns_and_first_rows(first_run):
    project, result = first_run
    for metadata in (shown(result, stage.name) for stage in area_stages()):
        if metadata.get("off"):
            continue
        columns = [column.name for column in metadata["dagster/column_schema"].columns]
        assert list(metadata["first_rows"].records[0].data) == columns
        assert metadata["dagster/row_count"] >= len(metadata["first_rows"].records)
    delivery, rows = shown(result, "client_delivery"), delivered(project)
    assert delivery["dagster/row_count"] == len(rows)
    assert delivery["first_rows"].records[0].data["postcode"] == rows[0]["postcode"]
    assert Path(delivery["report"]) == deliveries(project)[0] / "report.html"
    assert "data:image/jpeg" in shown(result, "pool_points")["preview"]


def test_a_preview_never_stores_googles_addresses(tmp_path):
    rows = {"street": ["Kept St", "Googled St"], "address_source": ["county.csv", "google"]}
    pd.DataFrame(rows).to_parquet(tmp_path / "links.parquet")
    shown = table_metadata(tmp_path, "links")["first_rows"].records
    assert [row.data["street"] for row in shown] == ["Kept St"]


def test_a_delivery_launched_alone_shows_what_it_delivered_and_skips_no_gate(project, own_town):
    """The inputs go back to an earlier state, whose stored results are reused."""
    before = own_town.addresses.read_text()
    rename_streets(own_town)
    execute(project, "deliver_area", "town", assets=only("address_layers"))
    own_town.addresses.write_text(before)
    result = execute(project, "deliver_area", "town", assets=only("client_delivery"))

    layers = shown(result, "address_layers")
    assert layers["reused"]
    assert not layers["first_rows"].records[0].data["street"].startswith("Old ")
    checks = {check.check_name: check for check in result.get_asset_check_evaluations()}
    assert checks["coverage"].target_materialization_data.run_id == result.run_id

    os.truncate(own_town.imagery, own_town.imagery.stat().st_size * 2 // 3)
    for assets in (None, only("client_delivery")):
        with pytest.raises(PoolAssetsError, match=r"imagery\.tif"):
            execute(project, "deliver_area", "town", assets=assets)
    assert len(deliveries(project)) == 1


def test_checks_launched_alone_make_nothing(project, own_town):
    def check(asset, name):
        key = dg.AssetCheckKey(dg.AssetKey(asset), name)
        job = defs.resolve_implicit_global_asset_job_def().get_subset(
            asset_selection=set(), asset_check_selection={key}
        )
        with project_instance(project) as instance:
            result = job.execute_in_process(instance=instance, partition_key="town")
        assert not result.get_asset_materialization_events()
        [evaluation] = result.get_asset_check_evaluations()
        return evaluation

    rename_streets(own_town)
    assert check("detections", "coverage").passed
    assert check("pool_points", "up_to_date").description == "Behind: town (addresses changed)."
    with pytest.raises(dg.Failure, match="addresses changed"):
        check("client_delivery", "schema")
    assert len(deliveries(project)) == 1


def test_a_backfill_of_every_asset_trains_nothing_and_invents_no_event(project, own_town):
    everything, hashes = defs.resolve_implicit_global_asset_job_def(), set()
    for name in ("town", "b", "c"):
        add_town(project, own_town, name)
        with project_instance(project) as instance:
            result = everything.execute_in_process(
                instance=instance, partition_key=name, tags={"dagster/backfill": "all"}
            )
        hashes.add(shown(result, "detections")["model_hash"])
        assert delivered(project, name)
        made = (event.asset_key.path for event in result.get_asset_materialization_events())
        assert [key for key in made if len(key) > 1] == [["cycle_1", "labels"]]
        assert all(check.passed for check in result.get_asset_check_evaluations())
    assert len(hashes) == 1
    assert not list(project.checkpoints.glob("cycle_*"))
