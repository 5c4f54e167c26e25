import shutil
from dataclasses import replace

import cv2
import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rasterio.features import rasterize
from rasterio.transform import Affine
from shapely import box

from pool_assets.evaluation.comparison import clip_to, compare_polygons
from pool_assets.imagery import open_imagery
from pool_assets.outlines.chips import snap_to_edges
from pool_assets.outlines.instances import draw_targets, separate
from pool_assets.outlines.model import INFO_NAME, Outliner
from pool_assets.outlines.sweep import sweep
from pool_assets.outlines.tuning import Cuts, tune_objects
from pool_assets.project.errors import FormatVersionError, InputError
from pool_assets.project.files import read_json, write_json
from pool_assets_tests.outlines.scenes import placed, write_picture

PIXEL_M = 0.4
SIDE_PX = 400
# A terrace of three, and a hall with a courtyard that spans several windows.
BUILDINGS = [
    *(box(x, 10, x + 12, 24) for x in (38, 50, 62)),
    box(10, 40, 130, 120) - box(40, 60, 100, 100),
]


class Flawless(Outliner):
    """Reads bodies from red and cores from green, so that only the geometry is under test."""

    def predictor(self, device, shape):
        return lambda pixels: (pixels[..., :2].transpose(0, 3, 1, 2) / 255).astype(np.float32)


def flawless():
    return Flawless(**vars(Outliner.load("buildings")) | {"cuts": Cuts(0.5, 0.5, 60)})


def numbered(shapes):
    pairs = [(shape, number) for number, shape in enumerate(shapes, 1)]
    return rasterize(pairs, (SIDE_PX, SIDE_PX), transform=Affine.scale(PIXEL_M), dtype="uint16")


def painted(shapes):
    body, core, _ = draw_targets(numbered(shapes)) * 230 + 10
    return np.dstack([body, core, body * 0 + 99]).astype(np.uint8)


@settings(max_examples=7)
@given(st.floats(0, 25), st.floats(0, 25), st.sampled_from([128, 192]))
@example(7.3, 11.9, 64)
def test_buildings_come_out_whole_and_apart_wherever_the_seams_fall(
    tmp_path_factory, east_m, south_m, window_px
):
    shapes = [shapely.affinity.translate(shape, east_m, south_m) for shape in BUILDINGS]
    path = write_picture(tmp_path_factory.mktemp("seams") / "a.tif", painted(shapes), PIXEL_M)
    found = sweep(open_imagery(path), flawless(), window_px=window_px)
    score = compare_polygons(found, placed(shapes), min_iou=0.88).score
    assert (score.tp, score.fp, score.fn) == (4, 0, 0)
    assert found.is_valid.all() and (found.geom_type == "Polygon").all()


def test_a_building_on_two_files_is_one_and_a_far_file_is_outlined_too(tmp_path):
    pixels = painted(BUILDINGS)
    write_picture(tmp_path / "west.tif", pixels[:, :140], PIXEL_M)
    write_picture(tmp_path / "east.tif", pixels[:, 140:], PIXEL_M, 140 * PIXEL_M)
    write_picture(tmp_path / "far.tif", pixels, PIXEL_M, 0, 900_000)
    found = sweep(open_imagery(str(tmp_path)), flawless())
    assert sorted(found["area_m2"]) == pytest.approx([168] * 6 + [7200] * 2, rel=0.06)


def test_a_house_on_the_boundary_is_kept_whole_and_empty_ground_gives_no_rows(tmp_path):
    imagery = open_imagery(write_picture(tmp_path / "a.tif", painted(BUILDINGS[:1]), PIXEL_M))
    corner, empty = placed([box(0, 0, 40, 12), box(120, 120, 150, 150)]).geometry
    assert list(sweep(imagery, flawless(), corner)["area_m2"]) == pytest.approx([168], rel=0.06)
    nothing = sweep(imagery, flawless(), empty)
    assert nothing.empty and {"score", "area_m2"} <= set(nothing)


def test_imagery_that_is_cut_off_is_refused(tmp_path):
    path = tmp_path / "a.tif"
    write_picture(path, painted(BUILDINGS), PIXEL_M)
    path.write_bytes(path.read_bytes()[:300_000])
    with pytest.raises(InputError, match=r"a\.tif"):
        sweep(open_imagery(str(path)), flawless())


def test_a_model_refuses_imagery_or_layers_unlike_its_own(tmp_path):
    imagery = open_imagery(write_picture(tmp_path / "a.tif", painted(BUILDINGS), PIXEL_M))
    with pytest.raises(InputError, match="needs 8 bands"):
        sweep(imagery, replace(flawless(), bands=8))
    with pytest.raises(InputError, match="--map-layer streets="):
        sweep(imagery, replace(flawless(), layers=("streets",)))


def test_a_model_of_another_target_or_a_later_release_is_refused(tmp_path):
    folder = shutil.copytree(Outliner.load("pools").folder, tmp_path / "model")
    with pytest.raises(InputError, match="outlines pools"):
        Outliner.load("buildings", folder)
    write_json(folder / INFO_NAME, read_json(folder / INFO_NAME) | {"format_version": 99})
    with pytest.raises(FormatVersionError):
        Outliner.load("pools", folder)


def test_labels_that_lie_off_the_roofs_are_moved_onto_them():
    roofs = numbered([box(20, 20, 35, 30), box(50, 22, 62, 40)])
    pixels = cv2.merge([np.where(roofs, 190, 70).astype(np.uint8)] * 3)
    assert np.array_equal(snap_to_edges(pixels, np.roll(roofs, (3, -2), (0, 1))), roofs)


def test_the_least_area_is_tuned_to_drop_false_specks_and_keep_sheds():
    real = [box(10, 10, 30, 25), box(50, 10, 55, 15), box(150, 60, 170, 80)]
    specks = [box(x, 100, x + 3.2, 103.2) for x in (10, 30, 50)]
    maps, truth = draw_targets(numbered(real + specks))[:2], numbered(real)
    cuts, f1 = tune_objects(maps[None], truth[None], np.ones((1, *truth.shape), bool))
    assert separate(maps, 0.5, 0.5).max() == 6
    assert f1 == 1 and 64 < cuts.min_area_px < 156


def test_the_shipped_model_finds_real_houses(cli, real_data, tmp_path):
    redlands, output = real_data / "redlands", tmp_path / "houses.gpkg"
    middle = gpd.read_file(redlands / "north_area.geojson").union_all().centroid
    part = middle.buffer(0.0015).envelope
    bbox = ",".join(map(str, part.bounds))
    cli("outline", redlands / "north.tif", "--target", "buildings", "--bbox", bbox, "-o", output)
    found = gpd.read_file(output)
    truth = gpd.read_file(redlands / "osm.gpkg", layer="buildings", bbox=part.bounds)
    score = compare_polygons(clip_to(found, part), clip_to(truth, part)).score
    assert score.tp > 30 and score.f1 > 0.7
    assert found["score"].between(0, 1).all()
