import geopandas as gpd
import numpy as np
import pytest
from shapely import LineString, box

from pool_assets.demo.drawing import draw_scene
from pool_assets.evaluation.comparison import compare_polygons
from pool_assets.imagery import open_imagery
from pool_assets.outlines.chips import Split
from pool_assets.outlines.cutting import cut_chips
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.recipes import RECIPES
from pool_assets_tests.outlines.scenes import placed, saved, write_picture

LOTS = [box(x, y, x + 24, y + 24) for x in range(2, 98, 24) for y in range(2, 98, 24)]


@pytest.fixture
def succeed(cli):
    def run(*arguments):
        result = cli(*arguments)
        assert result.exit_code == 0, result.output
        return result.output

    return run


@pytest.fixture
def picture(tmp_path):
    return write_picture(tmp_path / "a.tif", draw_scene(250, 250, [], pixel_m=0.4), 0.4)


def test_16_bit_spacenet_chips_go_through_training_and_inference(succeed, real_data, tmp_path):
    image = real_data / "spacenet/images/RGB-PanSharpen_AOI_2_Vegas_img205.tif"
    labels = sorted((real_data / "spacenet/labels").glob("*.geojson"))
    model, output = tmp_path / "model", tmp_path / "found.gpkg"
    succeed("learn", image, *labels, "--target", "buildings", "--steps", 1, "-o", model)
    succeed("outline", image, "--target", "buildings", "--model", model, "-o", output)
    truth = gpd.read_file(real_data / "spacenet/labels/buildings_AOI_2_Vegas_img205.geojson")
    assert compare_polygons(gpd.read_file(output), truth).score.f1 > 0.5


def test_8_band_spacenet_chips_go_through_training_and_inference(succeed, real_data, tmp_path):
    images = real_data / "spacenet/eight_band"
    labels = real_data / "spacenet/labels/buildings_AOI_3_Paris_img197.geojson"
    model, output = tmp_path / "model", tmp_path / "found.gpkg"
    succeed(
        "learn", images, labels, "--target", "buildings", "--all-bands", "--steps", 1, "-o", model
    )
    succeed("outline", images, "--target", "buildings", "--model", model, "-o", output)
    assert Outliner.load("buildings", model).bands == 8
    assert compare_polygons(gpd.read_file(output), gpd.read_file(labels), min_iou=0.1).score.tp > 0


def test_an_ensemble_of_plots_averages_three_networks_of_which_one_sees_the_map(
    succeed, picture, tmp_path
):
    streets = saved(tmp_path / "streets.gpkg", [LineString([(0, 50), (100, 50)])])
    options = ["--target", "plots", "--map-layer", f"streets={streets}"]
    lots, folder = saved(tmp_path / "lots.gpkg", LOTS), tmp_path / "model"
    printed = succeed("learn", picture, lots, *options, "--ensemble", "--steps", 1, "-o", folder)
    assert all(name in printed for name in ("downscaled", "full", "mapped"))
    model = Outliner.load("plots", folder)
    pixels = np.random.default_rng(0).integers(0, 255, (2, 64, 64, 4), np.uint8)
    pixels[1, ..., :3] = pixels[0, ..., :3]
    alone = [model.only(m.name).predictor("cpu", (2, 64, 64))(pixels) for m in model.members]
    assert [np.allclose(*maps, atol=1e-6) for maps in alone] == [True, True, False]
    assert model.predictor("cpu", (2, 64, 64))(pixels) == pytest.approx(np.mean(alone, 0), abs=1e-5)


def test_pools_are_learned_from_loose_boxes(succeed, tmp_path):
    centres = np.array([[20, 20], [80, 20], [20, 80], [80, 80]])
    image = write_picture(tmp_path / "a.tif", draw_scene(334, 334, centres / 0.3), 0.3)
    boxes = saved(tmp_path / "boxes.gpkg", [box(x - 6, y - 4, x + 6, y + 4) for x, y in centres])
    model, output = tmp_path / "model", tmp_path / "found.gpkg"
    printed = succeed(
        "learn", image, boxes, "--target", "pools", "--boxes", "--steps", 1, "-o", model
    )
    assert "model-labelled" in printed
    succeed("outline", image, "--target", "pools", "--pools", boxes, "--model", model, "-o", output)
    assert list(gpd.read_file(output)["area_m2"]) == pytest.approx([36] * 4, rel=0.25)


def test_only_checked_ground_teaches_and_30_percent_of_it_is_kept_out(tmp_path):
    image = write_picture(tmp_path / "a.tif", np.full((640, 400, 3), 90, np.uint8), 0.4)
    sheds = placed([box(x, y, x + 9, y + 9) for x in (9, 60, 120) for y in range(9, 250, 25)])
    checked = placed([box(0, 0, 100, 250)]).geometry[0]
    chips = cut_chips(open_imagery(image), sheds[::3], RECIPES["buildings"], checked=checked)
    assert sum(chip.known.sum() for chip in chips) * 0.16 == pytest.approx(25_000, rel=0.02)
    split = Split.by_place(chips)
    assert (len(split.training), len(split.validation)) == (7, 3)


def test_training_that_would_mislead_or_overwrite_is_refused(cli, picture, tmp_path):
    lots, model = saved(tmp_path / "lots.gpkg", LOTS), tmp_path / "model"
    for (polygons, *options), cause in {
        (lots, "--map-layer", f"parcels={lots}", "-o", model): "would copy it",
        (saved(tmp_path / "one.gpkg", LOTS[:1]), "-o", model): "too few places",
        (saved(tmp_path / "far.gpkg", [box(9000, 0, 9020, 20)]), "-o", model): "None of the",
        (lots, "-o", Outliner.load("pools").folder): "already holds a model",
    }.items():
        result = cli("learn", picture, polygons, "--target", "plots", *options)
        assert result.exit_code == 1 and cause in result.output
