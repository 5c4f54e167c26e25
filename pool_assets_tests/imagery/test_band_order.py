"""Bands that are not red, green and blue give the same pixels, or a refusal that says why."""

import numpy as np
import pytest
import rasterio

from pool_assets.imagery import open_imagery
from pool_assets.project.errors import InputError
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery.scenes import GRID, difference_from_suburb, save, suburb


def with_infrared():
    """Red, green, blue and near infrared, in which plants are bright."""
    red, green, blue = suburb().astype(int)
    infrared = np.clip(red + 5 * np.maximum(green - np.maximum(red, blue), 0), 0, 254)
    return np.array([red, green, blue, infrared], np.uint8)


@pytest.mark.parametrize("order", [[2, 1, 0], [2, 1, 0, 3]])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_blue_first_is_corrected(tmp_path, order, dtype):
    values = with_infrared()[order].astype(dtype) * dtype(np.iinfo(dtype).max // 255)
    imagery = open_imagery(save(tmp_path / "a.tif", values))
    assert imagery.describe()["colour_bands"] == "3, 2, 1 (blue first, judged from the pixels)"
    assert difference_from_suburb(imagery) < (1 if dtype == np.uint8 else 25)


def test_each_flight_in_a_folder_is_judged_alone(tmp_path):
    save(tmp_path / "ortho_2018.tif"), save(tmp_path / "ortho_2026.tif", suburb()[::-1])
    imagery = open_imagery(tmp_path)
    assert [raster.source.bands.colours for raster in imagery.rasters] == [(3, 2, 1), (1, 2, 3)]


@pytest.mark.parametrize(
    ("stored", "setting", "advice"),
    [
        ([0, 1, 2], (3, 2, 1), "--bands 1,2,3"),
        ([2, 1, 0], (1, 2, 3), "--bands 3,2,1"),
        ([0, 1, 2, 3], (2, 3, 4), "--bands 1,2,3"),
        ([0, 1, 2, 3], (4, 1, 2), "--bands 1,2,3"),
        ([3, 0, 1], None, "false-colour infrared"),
        ([3, 0, 1, 2], None, "infrared.*--bands"),
    ],
)
def test_false_colour_and_a_left_over_setting_are_refused(tmp_path, stored, setting, advice):
    image = save(tmp_path / "a.tif", with_infrared()[stored])
    with pytest.raises(InputError, match=advice):
        open_imagery(image, ImagerySettings(bands=setting))
    assert open_imagery(image, ImagerySettings(bands=setting, check_colours=False)).rasters


def test_a_right_setting_is_kept(tmp_path):
    image = save(tmp_path / "a.tif", with_infrared()[[3, 0, 1, 2]])
    assert difference_from_suburb(open_imagery(image, ImagerySettings(bands=(2, 3, 4)))) == 0


def test_real_naip_is_told_from_its_infrared_and_its_reverse(real_data, tmp_path):
    with rasterio.open(real_data / "naip/claremont_2020_0.tif") as file:
        values = file.read()

    def opened(order):
        return open_imagery(save(tmp_path / "a.tif", values[order], transform=GRID @ GRID.scale(2)))

    assert opened([0, 1, 2]).rasters[0].source.bands.colours == (1, 2, 3)
    assert opened([2, 1, 0]).rasters[0].source.bands.colours == (3, 2, 1)
    with pytest.raises(InputError, match="false-colour infrared"):
        opened([3, 0, 1])


def test_too_little_ground_is_refused_rather_than_corrected(tmp_path):
    image = save(tmp_path / "a.tif", suburb()[::-1, :384, :384])
    with pytest.raises(InputError, match="--bands 3,2,1"):
        open_imagery(image)


@pytest.mark.parametrize("order", [[2, 1, 3], [3, 1, 2]])
def test_a_real_town_with_red_second_is_refused(real_data, tmp_path, order):
    with rasterio.open(real_data / "redlands/east.tif") as file:
        values = file.read(order, window=((4096, 6144), (4096, 6144)))
    with pytest.raises(InputError, match="--bands"):
        open_imagery(save(tmp_path / "a.tif", values))
