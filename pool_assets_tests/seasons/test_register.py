"""Pools followed through several flights."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_assets.delivery.report.pictures import View
from pool_assets.imagery import open_imagery
from pool_assets.project.errors import FormatVersionError
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets.project.sqlite import open_sqlite
from pool_assets.review.entries import Mark
from pool_assets.seasons.ground import assemble, cells_round, cut_cells
from pool_assets.seasons.places import moved
from pool_assets.seasons.register import Register
from pool_assets_tests.imagery.servers import Server, serve_naip
from pool_assets_tests.seasons.flights import place, reprojected, yards_of

DATES = ["first_seen", "built_after"]


def news(pools):
    return pools["pool_change"][pools["pool_change"] != "unchanged"].to_dict()


def test_case_42_a_pool_that_one_flight_hides_is_one_pool_throughout(suburb):
    first = suburb.follow(imagery=suburb.flight(2023), **suburb.addresses())
    hidden = {"shaded": [1], "green": [6], "empty": [11]}
    for year, looks in ((2024, hidden), (2025, {})):
        # The register's own pictures are enough.
        (suburb.folder / f"flight-{year - 1}.tif").unlink()
        pools = suburb.follow(imagery=suburb.flight(year, (year - 2023, 0), **looks))
        assert pools["pool_id"].equals(first["pool_id"])
        assert set(pools["first_seen"]) == {"2023"}
        assert set(pools["pool_change"]) <= {"unchanged", "unclear"}


def test_deleted_imagery_still_tells_a_built_pool_from_one_that_was_hidden(suburb):
    earlier = suburb.flight(2024, lawn=[1], shaded=[6])
    suburb.follow(imagery=earlier, **suburb.addresses())
    Path(earlier).unlink()
    pools = suburb.follow(imagery=reprojected(suburb.flight(2025, (4, 4)), "EPSG:2229", 1.8))
    assert list(pools.query("pool_change == 'built'").index) == [1]
    assert list(pools.loc[1, DATES]) == ["2025", "2024"]

    # A long list's report takes its pictures from the register too.
    later = open_imagery(suburb.folder / "flight-2025-warped.tif")
    view = View(later, later.footprint, Register(suburb.project.root, "town"))
    where = pools.get_coordinates().to_numpy()
    expected = later.crops(*where.T, 32, 0.6).astype(int)
    (suburb.folder / "flight-2025-warped.tif").unlink()
    assert np.abs(view.pictures(where, 32, 0.6) - expected).mean() < 8


def test_nothing_is_built_where_no_earlier_picture_is_left(suburb):
    earlier = suburb.flight(2024, lawn=[1])
    suburb.follow(imagery=earlier, **suburb.addresses())
    Path(earlier).unlink()
    with open_sqlite(Register(suburb.project.root, "town").path, 99) as database:
        database.execute("DELETE FROM ground")
    pools = suburb.follow(imagery=suburb.flight(2025))
    assert (news(pools), pools.loc[1, "built_after"]) == ({1: "unclear"}, "")


def test_flights_that_come_out_of_order_give_the_history_in_order(suburb):
    last = suburb.flight(2026)
    suburb.follow(imagery=suburb.flight(2024, (2, 0), lawn=[1, 2]), **suburb.addresses())
    before = suburb.follow(imagery=last)
    assert list(before.loc[1, DATES]) == ["2026", "2024"]

    suburb.follow(imagery=suburb.flight(2025, (0, 3), lawn=[2]))
    pools = suburb.follow(imagery=last, earlier=suburb.flight(2020, lawn=[1, 2, 4]))
    assert pools["pool_id"].equals(before["pool_id"])
    assert pools.loc[[0, 1, 2, 4], DATES].to_numpy().tolist() == [
        ["2020", ""],
        ["2025", "2024"],
        ["2026", "2025"],
        ["2024", "2020"],
    ]
    assert news(pools) == {2: "built"}


def test_ground_that_the_last_flight_lacks_is_compared_with_the_one_before(suburb):
    first = suburb.follow(imagery=suburb.flight(2023, lawn=[3]), **suburb.addresses())
    assert len(suburb.follow(imagery=suburb.flight(2024, width_m=100))) == 8
    pools = suburb.follow(imagery=suburb.flight(2025, (-6, 0), lawn=[7]))
    assert pools["pool_id"].drop(3).equals(first["pool_id"].drop(7))
    assert (news(pools), list(pools.loc[3, DATES])) == ({3: "built"}, ["2025", "2023"])


def test_a_pool_that_was_taken_for_removed_and_is_back_is_not_new(suburb):
    first = suburb.follow(imagery=suburb.flight(2023), **suburb.addresses())
    suburb.say(Mark(*first.geometry[2].coords[0], "not_pool"))
    suburb.follow()
    assert list(suburb.follow(imagery=suburb.flight(2024, lawn=[2, 5])).index[2:5]) == [3, 4, 6]
    # A mark that a reviewer rejected was never a pool to remove.
    register = Register(suburb.project.root, "town")
    removed = register.read("marks", register.flights()[-1].imagery, "removed_at IS NOT NULL")
    assert list(yards_of(removed["lon"], removed["lat"])) == [5]

    pools = suburb.follow(imagery=suburb.flight(2025, lawn=[2]))
    assert list(pools.loc[5, ["pool_id", *DATES]]) == [first.loc[5, "pool_id"], "2023", ""]
    assert news(pools) == {}


def test_an_earlier_year_of_naip_is_one_option_away(suburb, cli, monkeypatch):
    years = {2018: {"lawn": [1, 2]}, 2020: {"lawn": [1]}, 2022: {"lawn": [5]}}
    flights = [(f"{year}-06-01", Path(suburb.flight(year, **years[year]))) for year in years]
    bbox = ",".join(map(str, (*place(5, 185), *place(185, 5))))
    output, addresses = (
        suburb.folder / "changes.csv",
        suburb.folder / suburb.addresses()["addresses"],
    )
    with Server() as server:
        serve_naip(server, flights)
        monkeypatch.setenv("POOL_ASSETS_NAIP_URL", server.url)
        area = (
            "area",
            "add",
            "town",
            "--bbox",
            bbox,
            "--addresses",
            addresses,
            "--imagery",
            "naip",
        )
        assert "It has 2018, 2020, 2022" in cli(*area, "--earlier-year", 2019).output
        assert cli(*area, "--earlier-year", 2020).exit_code == 0
        pools = suburb.follow()
        assert news(pools) == {1: "built"}
        assert list(pools.loc[1, DATES]) == ["2022-06-01", "2020-06-01"]

        both = ("compare", "naip", "naip", "--bbox", bbox, "-o", output)
        assert "--earlier-year" in cli(*both).output
        assert "1 built, 0 removed" in cli(*both, "--earlier-year", 2018, "--year", 2020).output
        own = cli("compare", "naip", flights[-1][1], "--earlier-year", 2018, "-o", output)
        assert "2 built, 1 removed" in own.output


@settings(max_examples=6)
@given(lon=st.floats(-179, 179), lat=st.floats(-70, 70))
def test_kept_ground_gives_the_pictures_that_the_imagery_would(tmp_path_factory, lon, lat):
    path = tmp_path_factory.mktemp("ground") / "slopes.tif"
    grid = {"transform": rasterio.Affine(1, 0, -125, 0, -1, 125), "dtype": "uint8"}
    crs = f"+proj=aeqd +lon_0={lon} +lat_0={lat}"
    with rasterio.open(path, "w", "GTiff", 250, 250, 3, crs, **grid) as raster:
        raster.write(np.uint8([*np.mgrid[3:253, 3:253], np.full((250, 250), 99)]))
    imagery = open_imagery(path, ImagerySettings(check_colours=False))
    where = moved(np.tile([lon, lat], (20, 1)), np.random.default_rng(0).uniform(-80, 80, (20, 2)))

    parts = cut_cells(imagery, np.unique(cells_round(where)))
    jpegs = {cell: jpeg for part in parts for cell, jpeg in part.items()}
    errors = assemble(jpegs, where, 88).astype(int) - imagery.crops(*where.T, 88, 0.6)
    assert np.abs(errors).max() < 12
    assert np.abs(errors.mean(axis=(1, 2))).max() < 1


def test_a_register_of_the_second_format_keeps_its_marks(tmp_path):
    register = Register(tmp_path, "town")
    register.read("marks", "flight")
    with open_sqlite(register.path, 99) as database:
        database.executescript(
            """ALTER TABLE marks DROP COLUMN condition_confidence; PRAGMA user_version = 2;
            INSERT INTO marks (area, imagery, condition) VALUES ('town', 'flight', 'green');"""
        )
    marks = register.read("marks", "flight")
    assert list(marks["condition"]) == ["green"] and marks["condition_confidence"].isna().all()


def test_a_register_from_a_later_release_is_refused(tmp_path):
    register = Register(tmp_path, "town")
    with open_sqlite(register.path, 1) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(FormatVersionError):
        register.flights()
