"""Which flight is the newest, and when it was flown."""

import datetime

import pytest
from affine import Affine
from pydantic import ValidationError

from pool_assets.imagery import open_imagery
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery.scenes import GRID, save, suburb


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "imagery" / "of" / "town"


def put(path, column=0, pixel_m=0.3):
    grid = GRID @ Affine.translation(64 * column, 0) @ Affine.scale(pixel_m / 0.3)
    return save(path, suburb()[:, :64, :64], transform=grid)


@pytest.mark.parametrize(
    ("older", "newer", "date"),
    [
        ("ortho_2018.tif", "ortho_2026.tif", "2026"),
        ("2018/ortho.tif", "2026/ortho.tif", "2026"),
        ("Flight 2018/rgb/a.tif", "Flight2026/rgb/b.tif", "2026"),
        ("2026/ortho_2025.tif", "ortho_2026.tif", "2026"),
        ("2026/03/a.tif", "2026/09/a.tif", "2026-09"),
        ("April 2026.tif", "June 2026.tif", "2026-06"),
        ("a_2026_03_01.tif", "a_2026_11_01.tif", "2026-11-01"),
        ("a_03-15-2026.tif", "a_11-15-2026.tif", "2026-11-15"),
        ("ortho_2018_4410.tif", "ortho_2026_4410.tif", "2026"),
        ("2018/2026_4410.tif", "2024/2026_4410.tif", "2024"),
    ],
)
def test_the_newest_flight_wins(folder, older, newer, date):
    put(folder / older), put(folder / newer)
    imagery = open_imagery(folder)
    assert imagery.rasters[0].label == str(folder / newer)
    assert (imagery.date, imagery.notes) == (date, ())


@pytest.mark.parametrize(
    ("names", "date"),
    [
        (["2018_4410.tif"], None),
        (["dop_4410-2018.tif"], None),
        (["x2018_y4410.tif"], None),
        (["IMG_2018.tif"], None),
        (["a_2018.tif", "a_2019.tif", "a_2020.tif"], None),
        (["a_2000.tif", "a_4000.tif"], None),
        (["swissimage-dop10_2021_2600-1199_0.1_2056.tif"], "2021"),
        (["m_3411755_sw_11_060_20160712_20161004.tif"], "2016-07-12"),
        (["ortho_2023-2024.tif"], "2023"),
        (["ortho_2026_01_01.tif", "ortho_2026_01_02.tif"], "2026"),
        (["2026-05-31/ortho_2026_0001.tif"], "2026-05-31"),
    ],
)
def test_tile_numbers_and_coordinates_are_not_years(folder, names, date):
    for column, name in enumerate(names):
        put(folder / name, column)
    assert open_imagery(folder).date == date


def test_years_count_among_other_numbers_where_they_share_ground(folder):
    for name in ("ortho_1.tif", "ortho_2025.tif", "ortho_2026.tif"):
        put(folder / name)
    assert [raster.date for raster in open_imagery(folder).rasters] == ["2026", "2025", None]


def test_a_newer_flight_beats_a_finer_one_unless_it_cannot_show_pools(folder):
    put(folder / "2018.tif", pixel_m=0.1), put(folder / "2024.tif", pixel_m=0.6)
    put(folder / "2026.tif", pixel_m=1.0)
    imagery = open_imagery(folder)
    assert [raster.date for raster in imagery.rasters] == ["2024", "2018", "2026"]
    assert "2024.tif is used where it overlaps 2026.tif. That is too coarse." in imagery.notes


def test_overlapping_files_with_no_dates_say_which_is_used(folder, cli, tmp_path):
    put(folder / "first.tif"), put(folder / "second.tif"), put(folder / "beside.tif", column=1)
    (note,) = open_imagery(folder).notes
    assert note.startswith("first.tif is used where it overlaps second.tif.")
    assert note in cli("detect", folder, "-o", tmp_path / "pools.csv").output


def test_a_date_given_outright_is_a_change_that_needs_no_rescan(folder):
    named = open_imagery(put(folder / "ortho_2018.tif"))
    given = open_imagery(folder, ImagerySettings(date="May 2026"))
    assert given.date == "2026-05"
    assert given.signature != named.signature
    assert given.identity == named.identity
    assert given.rasters[0].signature == named.rasters[0].signature


def test_a_date_may_be_spelt_in_any_usual_way():
    for spelling in (
        *("2026-05-31", "2026/5/31", "20260531", "5/31/2026", "31/05/2026", "5/31/26"),
        *("31.5.2026", "31 May 2026", "May 31st, 2026", "31-MAY-26", "2026-05-31T10:00:00Z"),
        *("Sunday, May 31, 2026", "2026:05:31 10:00:00", datetime.date(2026, 5, 31)),
    ):
        assert ImagerySettings(date=spelling).date == "2026-05-31"
    assert ImagerySettings(date=2026).date == "2026"
    assert ImagerySettings(date="Sept. 2026").date == "2026-09"
    for spelling, cause in (("3/4/2026", "2026-03-04 or 2026-04-03"), ("soon", "not a date")):
        with pytest.raises(ValidationError, match=cause):
            ImagerySettings(date=spelling)
