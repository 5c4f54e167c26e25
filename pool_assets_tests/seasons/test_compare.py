import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.seasons.alignment import Alignment, pair_across
from pool_assets.seasons.comparison import compare_flights
from pool_assets.seasons.flights import Flight
from pool_assets.seasons.places import moved
from pool_assets_tests.seasons.flights import YARDS_M, place, write_flight, yards_of


@given(lon=st.floats(-179, 179), lat=st.floats(-70, 70), seed=st.integers(0, 99))
def test_pools_pair_up_across_a_seam_even_where_the_neighbour_is_nearer(lon, lat, seed):
    random = np.random.default_rng(seed)
    grid_m = np.mgrid[:12, :12].reshape(2, -1).T * 40.0 + random.uniform(-8, 8, (144, 2))
    grid_m[:, 0] += np.where(grid_m[:, 0] > 220, 100, 0)
    # Every sixth pool has a neighbour across the fence.
    grid_m = np.r_[grid_m, grid_m[::6] + np.array([7, 0])]
    offsets_m = np.where(grid_m[:, :1] > 280, [6, 0], [-3, 5]) + random.normal(0, 0.4, grid_m.shape)
    origin = np.tile([lon, lat], (len(grid_m), 1))
    first, second = moved(origin, grid_m), moved(origin, grid_m + offsets_m)[10:]

    found = pair_across(first, second, Alignment.between(first, second))
    assert found.tolist() == [-1] * 10 + list(range(len(second)))


@pytest.mark.parametrize("model", ["starter", "open"])
def test_only_built_and_filled_in_pools_are_changes(cli, tmp_path, model):
    earlier = write_flight(tmp_path / "earlier.tif", lawn=[1], shaded=[2])
    later = write_flight(
        tmp_path / "later.tif", (4, -4), lawn=[5], shaded=[6], green=[9], empty=[10]
    )
    result = cli("compare", earlier, later, "-o", tmp_path / "changes.csv", "--model", model)
    assert "1 built, 1 removed" in result.output

    pools = pd.read_csv(tmp_path / "changes.csv", keep_default_na=False)
    pools = pools.set_axis(yards_of(pools["lon"], pools["lat"])).sort_index()
    assert list(pools.index) == list(range(len(YARDS_M)))
    changed = pools["change"][pools["change"].isin(["built", "removed"])]
    assert changed.to_dict() == {1: "built", 5: "removed"}
    assert pools["confidence"].between(0, 1).all()
    if model == "open":
        assert list(pools.loc[9, ["condition_before", "condition"]]) == ["clear", "green"]


def test_a_doubtful_condition_is_no_change_of_condition():
    def flight(condition, confidences):
        marks = pd.DataFrame([place(*yard) for yard in YARDS_M[:2]], columns=["lon", "lat"])
        marks = marks.assign(score=0.9, size_m=8.0, type="in_ground", is_pool=True)
        marks = marks.assign(condition=condition, condition_confidence=confidences)
        return Flight(marks, shapely.box(-180, -90, 180, 90), None, "", [])

    pools = compare_flights(flight("covered", [0.95, 0.6]), flight("clear", 0.9), judge=None)
    assert list(pools["condition_before"]) == ["covered", ""]


def test_ground_that_one_flight_lacks_is_unclear(cli, tmp_path):
    earlier = write_flight(tmp_path / "earlier.tif", (135, 0), lawn=[1, 2, 3])
    later = write_flight(tmp_path / "later.tif")
    cli("compare", earlier, later, "-o", tmp_path / "changes.csv")
    pools = pd.read_csv(tmp_path / "changes.csv", keep_default_na=False)
    assert set(pools["change"][pools["note"] != ""]) == {"unclear"}
    assert (pools["note"] == "The earlier imagery does not show this ground.").sum() == 12


def test_flights_without_pools_give_an_empty_file(cli, tmp_path):
    flights = [write_flight(tmp_path / f"{name}.tif", lawn=range(16)) for name in "ab"]
    assert "0 built, 0 removed" in cli("compare", *flights, "-o", tmp_path / "none.gpkg").output


@pytest.mark.parametrize(
    ("name", "offset_m", "cause"),
    [
        ("flight-2026.tif", 0, "Swap them"),
        ("flight-2020.tif", 900, "none of the same ground"),
    ],
)
def test_compare_names_what_is_wrong(cli, tmp_path, name, offset_m, cause):
    earlier = write_flight(tmp_path / name, (offset_m, 0))
    result = cli(
        "compare", earlier, write_flight(tmp_path / "flight-2024.tif"), "-o", tmp_path / "out.csv"
    )
    assert (result.exit_code, cause in result.output) == (1, True)
