import geopandas as gpd
import numpy as np
import pytest
from shapely import Point

from pool_assets.demo.drawing import draw_scene
from pool_assets.imagery import open_imagery
from pool_assets.outlines.box_masks import mask_from_box
from pool_assets.outlines.pools import outline_pools
from pool_assets_tests.outlines.scenes import CRS, placed, write_picture

# Centre, width and height in metres. Every second pool that is drawn has rounded corners.
POOLS_M = np.array([[25, 25, 8, 4.5], [34, 25, 6, 4], [80, 60, 25, 12]])


def scene(folder, pixel_m):
    side_px = round(120 / pixel_m)
    pixels = draw_scene(side_px, side_px, POOLS_M / pixel_m, pixel_m=pixel_m)
    return write_picture(folder / "pools.tif", pixels, pixel_m)


@pytest.mark.parametrize("pixel_m", [0.15, 0.6])
def test_each_pool_gets_its_own_area_even_one_larger_than_a_crop(tmp_path, pixel_m):
    points = placed([Point(x + 0.7, y - 0.7) for x, y in POOLS_M[:, :2]]).set_axis([7, 3, 5])
    found = outline_pools(open_imagery(scene(tmp_path, pixel_m)), points)
    assert list(found.index) == [7, 3, 5] and found.contains(points).all()
    # The first may take in some of the decking that it shares with the second.
    assert (abs(found["area_m2"] / POOLS_M[:, 2:].prod(axis=1) - 1) < [0.4, 0.25, 0.25]).all()
    assert found.geometry[7].disjoint(found.geometry[3])
    assert list(found.to_crs(CRS).area) == pytest.approx(list(found["area_m2"]), rel=0.01)


def test_a_pool_off_the_imagery_has_no_area_and_no_pools_give_no_rows(tmp_path):
    imagery = open_imagery(scene(tmp_path, 0.6))
    points = placed([Point(25, 25), Point(-500, 25)])
    found = outline_pools(imagery, points)
    assert list(found["area_m2"].isna()) == list(found.geometry.isna()) == [False, True]
    assert list(outline_pools(imagery, points[:0]).columns) == list(found.columns)


def test_the_command_detects_pools_and_outlines_them(cli, tmp_path):
    output = tmp_path / "pools.geojson"
    result = cli("outline", scene(tmp_path, 0.3), "--target", "pools", "-o", output)
    assert result.exit_code == 0, result.output
    found = gpd.read_file(output)
    assert found.contains(placed([Point(25, 25)]).geometry[0]).sum() == 1
    assert found["score"].between(0, 1).all() and (found["area_m2"] > 15).all()


def test_a_loose_box_gives_the_water_without_the_decking():
    pixels = draw_scene(128, 128, [[64, 64, 40, 22]], pixel_m=0.2)
    assert mask_from_box(pixels, (36, 45, 92, 83)).sum() == pytest.approx(40 * 22, rel=0.15)
    assert mask_from_box(np.full_like(pixels, 120), (36, 45, 92, 83)) is None
