import geopandas as gpd
import h3
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.project.errors import LimitError
from pool_assets.project.ground import area_km2
from pool_assets.review.apply import merge_marks
from pool_assets.review.area import open_review
from pool_assets.review.entries import Check
from pool_assets.review.grid import add_progress, build_grid, share_out
from pool_assets_tests.review.places import THRESHOLD, candidates, mark, square


@pytest.mark.parametrize(
    "boundary",
    [square(20), square(900).difference(square(300)), square(300).union(square(300, 2000))],
    ids=["smaller than a cell", "with a hole", "in two parts"],
)
def test_cells_cover_the_area_exactly(boundary):
    grid = build_grid(boundary, candidates({}), THRESHOLD)
    assert sum(map(area_km2, grid.geometry)) == pytest.approx(area_km2(boundary), rel=1e-4)


def test_cells_rank_by_addresses_and_doubt():
    marks = candidates({-800: 0.55, 0: 0.55, 800: 0.99})
    addresses = candidates({0: 1, 1: 1, 800: 1, 801: 1})
    grid = build_grid(square(2000), marks, THRESHOLD, addresses=addresses)
    ranks = [grid["rank"][grid.contains(point)].item() for point in marks.geometry]
    assert ranks[1] == 1 and sorted(ranks) == [1, 2, 3]


def test_cells_with_no_imagery_are_left_out():
    imaged = square(100, 700)
    grid = build_grid(square(2000), candidates({}), THRESHOLD, imaged=imaged)
    assert grid.intersects(imaged).all() and grid.union_all().buffer(1e-9).contains(imaged)


def test_a_cell_checked_on_earlier_imagery_is_open_again(area, store):
    for cell, imagery in zip(
        area.cells[:2].itertuples(), ("old", area.imagery.identity), strict=True
    ):
        store.record("ana", [Check.of(cell.cell, cell.geometry)], imagery=imagery)
    assert area.grid()["status"][:2].tolist() == ["to_do", "checked"]


def test_an_area_too_large_for_its_cells_is_refused():
    with pytest.raises(LimitError, match="cell_resolution"):
        build_grid(square(200_000), candidates({}), THRESHOLD)


def test_population_comes_from_a_file_in_konturs_layout(area, project, tmp_path):
    centre = area.boundary.centroid
    names = h3.grid_disk(h3.latlng_to_cell(centre.y, centre.x, 8), 2)
    hexagons = [shapely.geometry.shape(h3.cells_to_h3shape([name])) for name in names]
    kontur = gpd.GeoDataFrame({"h3": names, "population": 700.0}, geometry=hexagons, crs=4326)
    kontur.to_crs(3857).to_file(tmp_path / "kontur.gpkg", layer="population")
    with project.settings_file.open("a") as settings:
        settings.write(f"population = '{tmp_path / 'kontur.gpkg'}'\n")
    people = 700 * area_km2(area.boundary) / area_km2(hexagons[0])
    assert open_review(project, "town").cells["population"].sum() == pytest.approx(people, 0.01)


def test_status_follows_the_ground_when_the_cell_size_changes(store):
    store.record("ana", [Check.of("drawn", square(1000)), mark(900, "pool")])
    marks = merge_marks(candidates({}), store, THRESHOLD)
    for resolution in (9, 10):
        grid = build_grid(square(2000), candidates({}), THRESHOLD, resolution=resolution)
        status = add_progress(grid, marks, store.checked_ground(), {})["status"]
        assert (status == "checked").tolist() == grid.within(square(1001)).tolist()
        assert (status == "started").sum() == 1


def open_cells(count):
    ranks = range(1, count + 1)
    return pd.DataFrame({"cell": ranks, "rank": ranks, "status": "to_do", "reviewer": ""})


def shared(grid, team):
    moves = share_out(grid, team)
    return grid.assign(
        reviewer=[moves.get(c, r) for c, r in zip(grid.cell, grid.reviewer, strict=True)]
    )


teams = st.lists(st.sampled_from("abcde"), min_size=1, unique=True)


@given(count=st.integers(0, 40), first=teams, second=teams)
def test_shares_stay_even_as_the_team_changes(count, first, second):
    grid = open_cells(count)
    for team in (first, second):
        grid = shared(grid, team)
        loads = [(grid["reviewer"] == name).sum() for name in team]
        assert sum(loads) == count and max(loads) - min(loads) <= 1


def test_a_newcomer_takes_only_untouched_cells_and_a_fair_mix_of_them():
    grid = shared(open_cells(30), ["ana", "ben"])
    assert grid["reviewer"][:4].tolist() == ["ana", "ben"] * 2
    grid.loc[:3, "status"] = ["checked", "started", "checked", "started"]
    assert share_out(grid, ["ben", "ana"]) == {}
    moves = share_out(grid, ["ana", "ben", "cy"])
    assert set(moves.values()) == {"cy"} and len(moves) == 9
    assert 4 < min(moves) < 10 and max(moves) > 25


def test_the_command_shares_and_a_new_model_moves_no_cell(area, cli, propose, store):
    output = cli("grid", "town", "--share", "Ana, ben,").output
    assert f"0 of {len(area.cells)} cells checked" in output and "(nobody)" not in output
    before = area.grid().set_index("cell")["reviewer"].to_dict()
    after = propose(area.candidates[:3]).grid().set_index("cell")["reviewer"].to_dict()
    assert after == before and set(before.values()) == {"ana", "ben"}
    assert "at least one reviewer" in cli("grid", "town", "--share", " ,").output


def test_the_grid_is_never_written_over_a_suppression_list(area, cli, project):
    (opt_outs := project.root / "opt_outs.csv").write_text("Address\n12 Main St\n")
    with project.settings_file.open("a") as settings:
        settings.write('\n[delivery]\nsuppress = ["opt_outs.csv"]\n')
    assert "is also an input" in cli("grid", "town", "-o", opt_outs).output
    assert "12 Main St" in opt_outs.read_text()
