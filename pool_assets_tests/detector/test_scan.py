import subprocess
import sys

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from rasterio.windows import Window, intersect, union

from pool_assets.detector import scan as scanning
from pool_assets.detector.engine import CpuEngine
from pool_assets.detector.model import Model
from pool_assets.detector.scan import plan_scan, scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import Reader, open_imagery
from pool_assets.project.settings.detector import DetectorSettings
from pool_assets_tests.detector.yards import (
    assert_found,
    create,
    on_ground,
    write_ground,
    write_sparse,
)

MODEL = Model.starter()


def find(path, **options):
    pools = scan(open_imagery(path), MODEL, **options).pools
    return pools.lon, pools.lat


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setitem(scanning._TILE_PX, "cpu", 512)


# 512 is the tiles' corner, 472 is where one takes over from another, and 256 is half a tile off.
@pytest.mark.parametrize("at", [512, 472, 464, 480, 256])
def test_case_01_pools_on_tile_corners_and_across_a_lot_line(tmp_path, small_tiles, at):
    corner, pair = [(at, at)], [(at + 512, at - 11), (at + 512, at + 11)]
    path = write_ground(tmp_path / "a.tif", 1280, 768, [corner, pair])
    assert_found(*find(path), corner + pair)


@pytest.mark.parametrize(
    ("width", "height", "pool"), [(2048 + 18, 300, (2057, 150, 13, 26)), (100, 60, (50, 30))]
)
def test_case_02_thin_strips_and_tiny_rasters(tmp_path, width, height, pool):
    assert_found(*find(write_ground(tmp_path / "a.tif", width, height, [[pool]])), [pool])


def test_case_03_an_l_shaped_area_keeps_only_the_pool_inside(tmp_path):
    inside, outside = (190, 130), (210, 400)
    path = write_ground(tmp_path / "a.tif", 600, 600, [[inside], [outside]])
    area = shapely.union(shapely.box(100, 50, 200, 560), shapely.box(100, 500, 500, 560))
    assert_found(*find(path, boundary=on_ground(area)), [inside])


def test_case_04_a_vast_sparse_raster_takes_the_memory_of_a_small_one(tmp_path):
    def peak_mb(side_px):
        far = (side_px - 256) // 256 * 256
        path = write_sparse(tmp_path / f"{side_px}.tif", side_px, [(0, 0), (far, far)])
        program = (
            "import sys; from pool_assets.cli import main; main(standalone_mode=False); "
            "assert not {'torch', 'pandas', 'scipy', 'dagster', 'openvino_telemetry'}"
            " & set(sys.modules); "
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        words = ["detect", path, "-o", path.with_suffix(".geojson"), "--workers=2", "--device=cpu"]
        printed = subprocess.check_output([sys.executable, "-c", program, *words])
        found = gpd.read_file(path.with_suffix(".geojson")).geometry
        assert_found(found.x, found.y, [(128, 128), (far + 128, far + 128)])
        return int(printed.split()[-1]) / 1024

    assert peak_mb(40_000) < peak_mb(4_096) + 200


def test_points_do_not_depend_on_threads_or_on_the_boundary(town, small_tiles):
    imagery = open_imagery(town.imagery)
    whole = scan(imagery, MODEL, settings=DetectorSettings(workers=1)).pools.to_frame()
    part = imagery.footprint.centroid.buffer(0.0009)
    some = scan(imagery, MODEL, boundary=part, settings=DetectorSettings(workers=5)).pools
    expected = whole[whole.intersects(part)]
    assert len(expected) > 5
    np.testing.assert_allclose(np.sort(some.lon), np.sort(expected.geometry.x), atol=2e-6, rtol=0)


def test_enclosed_tiles_share_their_borders_and_read_no_other_ground(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "_SMALL_TILE_PX", 256)
    pools = [(512, 380)]
    imagery = open_imagery(write_ground(tmp_path / "a.tif", 1024, 768, [pools]))
    kept = Window(256, 256, 512, 256)
    tiles = [t for t in plan_scan(imagery, None, small=True) if intersect(t.window, kept)]
    read, windows = Reader.read, []
    monkeypatch.setattr(Reader, "read", lambda *given: windows.append(given[1]) or read(*given))
    found = scan(imagery, MODEL, tiles=tiles, enclosed=True).pools

    assert_found(found.lon, found.lat, pools)
    assert union(*windows) == kept


def test_a_failing_tile_ends_the_scan_with_its_error(town, small_tiles, monkeypatch):
    def fail(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(CpuEngine, "read", fail)
    with pytest.raises(MemoryError, match="no room"):
        find(town.imagery)


@pytest.mark.parametrize(
    "missing", ["pool_assets.detector.gpu_engine.read_picture", "torchvision.io.decode_jpeg"]
)
def test_the_gpu_steps_give_the_same_points_with_either_decoder(tmp_path, monkeypatch, missing):
    from pool_assets.detector.gpu_engine import GpuEngine

    pools = [(150, 150), (500, 270)]
    whole = write_ground(tmp_path / "whole.tif", 768, 400, [[pool] for pool in pools])
    (path := tmp_path / "halves").mkdir()
    # The second pool lies on the seam of two files.
    with rasterio.open(whole) as file:
        for half in (Window(0, 0, 500, 400), Window(500, 0, 268, 400)):
            form = {"compress": "jpeg", "photometric": "ycbcr"}
            with create(path / f"{half.col_off}.tif", half.width, half.height, **form) as part:
                part.transform = file.window_transform(half)
                part.write(file.read(window=half))
    monkeypatch.setattr(GpuEngine, "crops_at_once", 2)
    engine = GpuEngine(MODEL, "cpu")
    monkeypatch.setattr("pool_assets.detector.workers.load_engine", lambda *_: engine)
    monkeypatch.delattr(missing)
    assert_found(*find(path), pools)


def test_accuracy_on_redlands_north(real_data):
    found = scan(open_imagery(real_data / "redlands/north.tif"), MODEL).pools.to_frame()
    truth = gpd.read_file(real_data / "redlands/north_pools.geojson")
    score = score_points(found, truth)
    # The boxes lack many dark, green and empty pools, so finding those counts as false.
    assert score.f1 >= 0.94
    assert score.hit.sum() >= 0.965 * len(truth)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "pools.doc"], "End its name in"),
        (["-o", "pools.csv", "--model", "."], "not a whole model"),
        (["-o", "pools.csv", "--bbox", "1,2,3"], "four numbers"),
        (["-o", "pools.csv", "--bbox", "1,2,3,4"], "lies outside"),
    ],
)
def test_detect_names_what_is_wrong(cli, town, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    result = cli("detect", town.imagery, *options)
    assert result.exit_code
    assert cause in result.output
    assert not list(tmp_path.glob("pools*"))
