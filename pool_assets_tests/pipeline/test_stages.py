import os
import select
import shutil
import socket
import sys
from dataclasses import replace

import pytest
import rasterio
import shapely

from pool_assets.delivery.gates import Gate
from pool_assets.demo.drawing import draw_scene
from pool_assets.pipeline import stages
from pool_assets.pipeline.areas import add_area
from pool_assets.pipeline.graph import STAGES, Check
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.errors import GateError
from pool_assets.project.folder import Project
from pool_assets.project.ground import WGS84, reproject
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore
from pool_assets_tests.pipeline.towns import (
    add_town,
    copy_town,
    delivered,
    deliveries,
    rename_streets,
)

UTM, WEST_M, NORTH_M = "EPSG:32611", 480_000, 3_770_000


def write_scene(path, pools_m, west_m=WEST_M):
    pixels = draw_scene(512, 512, [(x / 0.3, y / 0.3) for x, y in pools_m])
    grid = {"crs": UTM, "transform": rasterio.Affine(0.3, 0, west_m, 0, -0.3, NORTH_M)}
    with rasterio.open(path, "w", "GTiff", 512, 512, 3, dtype="uint8", **grid) as raster:
        raster.write(pixels.transpose(2, 0, 1))
    return str(path)


def write_boundary(path, shape_m):
    on_map = shapely.transform(shape_m, lambda xy: xy * [1, -1] + [WEST_M, NORTH_M])
    path.write_text(shapely.to_geojson(reproject(on_map, UTM, WGS84)))
    return str(path)


def pool_ids(project, area):
    return list(stages.pool_points(project, area).read("pools")["pool_id"])


def test_case_03_only_the_inside_pool_counts_and_two_areas_share_its_id(project, tmp_path):
    imagery = write_scene(tmp_path / "scene.tif", [(37, 40), (43, 80)])
    ell = shapely.box(10, 10, 40, 140) | shapely.box(10, 110, 140, 140)
    add_area(
        project,
        "ell",
        AreaSettings(imagery=imagery, boundary=write_boundary(tmp_path / "ell.geojson", ell)),
    )
    add_area(project, "whole", AreaSettings(imagery=imagery))

    [inside] = pool_ids(project, "ell")
    both = pool_ids(project, "whole")
    assert len(both) == 2
    assert inside in both


def test_ids_outlast_imagery_that_is_shifted_by_two_metres(project, tmp_path):
    pools_m = [(30, 40), (90, 50), (60, 120)]
    add_area(project, "a", AreaSettings(imagery=write_scene(tmp_path / "old.tif", pools_m)))
    before = pool_ids(project, "a")
    newer = write_scene(tmp_path / "new.tif", pools_m, WEST_M + 2)
    add_area(project, "a", AreaSettings(imagery=newer))

    assert stages.out_of_date(project, "a")
    assert len(before) == 3
    assert set(pool_ids(project, "a")) == set(before)


def test_case_13_an_area_with_no_pools_delivers_a_header(project, cli, tmp_path):
    lon, lat = reproject(shapely.Point(WEST_M + 50, NORTH_M - 50), UTM, WGS84).coords[0]
    (tmp_path / "homes.csv").write_text(f"number,street,lon,lat\n1,Elm St,{lon},{lat}\n")
    imagery = write_scene(tmp_path / "dry.tif", [])
    add_area(project, "dry", AreaSettings(imagery=imagery, addresses=str(tmp_path / "homes.csv")))
    with socket.create_server(("127.0.0.1", 0)) as geocoder:
        url = f"http://127.0.0.1:{geocoder.getsockname()[1]}"
        with project.settings_file.open("a") as file:
            file.write(f'[geocoder]\nprovider = "nominatim"\nnominatim_url = "{url}"\n')
        result = cli("run")
        callers = select.select([geocoder], [], [], 0)[0]

    assert result.exit_code == 0, result.output
    assert "Warning" in result.output
    assert callers == []
    assert delivered(project, "dry") == []
    assert "postcode" in (project.deliveries / "dry/latest/addresses.csv").read_text()
    pools = project.artefacts.require("pool_points", "dry").read("pools")
    assert pools["score"].dtype.kind == "f"
    assert pools["pool_id"].dtype == "str"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, tiny_town):
    project = Project(tmp_path_factory.mktemp("delivered"))
    add_town(project, tiny_town)
    stages.run_area(project, "town")
    return project


@pytest.fixture
def own_town(project, first_run, tiny_town, tmp_path):
    """Makes `project` a copy of one that has delivered, on files that the test may change."""
    shutil.copytree(first_run.root, project.root, symlinks=True)
    town = copy_town(tiny_town, tmp_path / "town")
    add_town(project, town)
    return town


def test_a_rebuilt_project_delivers_the_same_rows(project, tiny_town, first_run):
    add_town(project, tiny_town)
    assert stages.out_of_date(project, "town") == "no study_area yet"
    stages.run_area(project, "town")
    assert len(delivered(project)) > 5
    assert delivered(project) == delivered(first_run)


def test_a_new_linker_relinks_without_a_scan_and_a_mere_release_does_nothing(
    project, own_town, monkeypatch
):
    for name, module in list(sys.modules.items()):
        if name.startswith("pool_assets") and hasattr(module, "__version__"):
            monkeypatch.setattr(module, "__version__", "9.9")
    assert stages.run_area(project, "town").reused

    linker = STAGES["geocoded_addresses"]
    monkeypatch.setitem(STAGES, linker.name, replace(linker, code_version=linker.code_version + 1))
    assert stages.out_of_date(project, "town") == "the code of geocoded_addresses changed"
    with AreaRun(project, "town") as run:
        run.build(linker := STAGES[linker.name])
    assert [name for name, result in run.results.items() if not result.reused] == [linker.name]


def test_the_scan_reads_the_tiles_of_the_index_and_no_others(project, tmp_path):
    (tmp_path / "scenes").mkdir()
    for name, west_m in (("a", WEST_M), ("b", WEST_M + 100)):
        write_scene(tmp_path / f"scenes/{name}.tif", [(75, 40)], west_m)
    add_area(project, "two", AreaSettings(imagery=str(tmp_path / "scenes")))
    index = stages.imagery_tiles(project, "two")
    tiles = index.read("tiles")
    assert list(tiles["overlapped"]) == [False, True]

    tiles[:1].to_parquet(index.folder / "tiles.parquet")
    assert stages.detections(project, "two").metadata["pools"] == 1


def test_a_gate_declared_on_any_stage_stops_the_delivery(project, own_town, monkeypatch):
    def enough(address_layers):
        return Gate("enough", False, True, f"Only {address_layers.metadata['addresses']}.", {})

    strict = replace(STAGES["address_layers"], checks=[Check("enough", "", True, enough)])
    monkeypatch.setitem(STAGES, strict.name, strict)
    shutil.rmtree(project.deliveries)
    with pytest.raises(GateError, match="enough check failed: Only"):
        stages.run_area(project, "town")


def test_only_what_changed_is_made_again(project, own_town):
    assert stages.out_of_date(project, "town") == ""
    assert stages.run_area(project, "town").reused
    assert len(deliveries(project)) == 1

    scan = project.artefacts.require("detections", "town")
    rename_streets(own_town)
    assert stages.out_of_date(project, "town") == "addresses changed"
    stages.run_area(project, "town")
    assert project.artefacts.require("detections", "town") == scan
    assert len(deliveries(project)) == 2


def test_a_verdict_reaches_the_delivery_and_so_does_its_reversal(project, own_town):
    before = delivered(project)
    place = float(before[0]["lon"]), float(before[0]["lat"])
    store = VerdictStore(project.verdicts_file)

    store.record("first", [Mark(*place, "not_pool")])
    assert stages.out_of_date(project, "town") == "verdicts changed"
    stages.run_area(project, "town")
    assert before[0]["pool_id"] not in {row["pool_id"] for row in delivered(project)}

    store.record("first", [Mark(*place, "pool")])
    stages.run_area(project, "town")
    assert {row["pool_id"] for row in delivered(project)} == {row["pool_id"] for row in before}


def test_settings_that_return_to_an_earlier_state_are_delivered_again(project, own_town):
    town = own_town
    whole = len(delivered(project))
    west, south, east, north = project.artefacts.require("study_area", "town").metadata["bounds"]
    add_town(project, town, bbox=(west + 1e-4, south + 1e-4, (west + east) / 2, north - 1e-4))
    stages.run_area(project, "town")
    assert len(delivered(project)) < whole

    add_town(project, town)
    stages.run_area(project, "town")
    assert len(delivered(project)) == whole

    shutil.rmtree(project.deliveries)
    assert "missing" in stages.out_of_date(project, "town")
    stages.run_area(project, "town")
    assert len(delivered(project)) == whole


def test_case_14_a_cut_off_file_fails_coverage_and_the_last_delivery_stays(project, own_town):
    before = delivered(project)
    os.truncate(own_town.imagery, own_town.imagery.stat().st_size * 2 // 3)

    with pytest.raises(GateError, match=r"imagery\.tif"):
        stages.run_area(project, "town")
    assert delivered(project) == before
    assert stages.out_of_date(project, "town") == "some imagery could not be read"

    # A retry that reads no more is not a new result, so nothing downstream is made again.
    failed = project.artefacts.require("detections", "town")
    assert stages.detections(project, "town").fingerprint == failed.fingerprint
