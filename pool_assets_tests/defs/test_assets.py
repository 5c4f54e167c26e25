import inspect
import os
import subprocess
import sys
from pathlib import Path

import dagster as dg
import duckdb
import pytest

from pool_assets.definitions import defs
from pool_assets.launch.instance import project_instance
from pool_assets.launch.runs import execute
from pool_assets.pipeline.graph import SOURCES
from pool_assets.pipeline.stages import area_stages
from pool_assets.project.errors import PoolAssetsError
from pool_assets_tests.pipeline.towns import (
    add_town,
    copy_town,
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
        arguments = list(inspect.signature(stage.make).parameters)[1:]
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


def test_a_run_reports_metadata_checks_and_lineage(project, town):
    add_town(project, town)
    result = execute(project, "deliver_area", "town")

    [pools] = result.asset_materializations_for_node("pool_points")
    assert pools.partition == "town"
    assert pools.metadata["pools"].value > 40
    assert "data:image/jpeg" in pools.metadata["preview"].value
    checks = {check.check_name: check for check in result.get_asset_check_evaluations()}
    blocking = ("coverage", "pool_density", "no_duplicates", "address_share", "schema")
    assert all(checks[name].passed and checks[name].partition == "town" for name in blocking)
    with duckdb.connect(project.lineage_file, read_only=True) as lineage:
        recorded = lineage.execute(
            "SELECT asset FROM materializations NATURAL JOIN artefacts WHERE run_id = ?",
            [result.run_id],
        ).fetchall()
        assert lineage.sql("SELECT status FROM runs").fetchall() == [("succeeded",)]
    assert {asset for (asset,) in recorded} == {stage.name for stage in area_stages()}


def test_a_delivery_launched_alone_is_never_stale_and_never_skips_a_gate(project, town, tmp_path):
    town = copy_town(town, tmp_path / "town")
    add_town(project, town)
    execute(project, "deliver_area", "town")

    rename_streets(town)
    result = execute(project, "deliver_area", "town", assets=only("client_delivery"))
    assert all(row["street"].startswith("Old ") for row in delivered(project))
    shown = {event.asset_key.path[0] for event in result.get_asset_materialization_events()}
    assert shown >= {"address_layers", "geocoded_addresses"}

    os.truncate(town.imagery, town.imagery.stat().st_size * 2 // 3)
    for assets in (None, only("client_delivery")):
        with pytest.raises(PoolAssetsError, match=r"imagery\.tif"):
            execute(project, "deliver_area", "town", assets=assets)
    assert len(deliveries(project)) == 2


def test_case_21_every_asset_over_three_areas_trains_nothing(project, town):
    names = ["a", "b", "c"]
    for name in names:
        add_town(project, town, name)
    everything = defs.resolve_implicit_global_asset_job_def().name
    hashes = set()
    for name in names:
        result = execute(project, everything, name)
        [found] = result.asset_materializations_for_node("detections")
        hashes.add(found.metadata["model_hash"].value)
        assert delivered(project, name)
    assert len(hashes) == 1
    assert not list(project.checkpoints.glob("cycle_*"))
