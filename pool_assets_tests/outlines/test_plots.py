from dataclasses import replace

import geopandas as gpd
import pytest
import shapely
from shapely import LineString, Point, box

from pool_assets.addresses.layers import AddressLayers, load_address_layers
from pool_assets.addresses.linking import link_pools
from pool_assets.evaluation.comparison import compare_polygons
from pool_assets.outlines.plots import as_parcels, estimate_plots
from pool_assets.project.errors import InputError
from pool_assets_tests.outlines.scenes import CRS, placed, saved

# Two streets, at 0 and 88 m, with back-to-back lots between them and a row on either outer side.
FRONTS = [
    (x, y, way) for y, way in [(-4, -1), (4, 1), (84, -1), (92, 1)] for x in range(0, 160, 20)
]
LOTS = [box(x, y, x + 20, y + 40 * way) for x, y, way in FRONTS]


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("street")
    gates = [Point(x + 10, y) for x, y, _ in FRONTS]
    numbers = [str(x // 10 + 1 + (way > 0)) for x, _, way in FRONTS]
    names = ["Ash Road" if y < 50 else "Elm Road" for _, y, _ in FRONTS]
    houses = [box(x + 4, y + 7 * way, x + 16, y + 19 * way) for x, y, way in FRONTS]
    streets = [LineString([(-20, y), (180, y)]) for y in (0, 88)]
    return load_address_layers(
        addresses=saved(folder / "addresses.gpkg", gates, number=numbers, street=names),
        buildings=saved(folder / "buildings.gpkg", houses),
        streets=saved(folder / "streets.gpkg", streets),
    )


@pytest.mark.parametrize("lacking", [{}, {"streets": None}, {"buildings": None}])
def test_plots_follow_the_lots_and_do_not_overlap(layers, lacking):
    plots = estimate_plots(replace(layers, **lacking))
    assert compare_polygons(plots, placed(LOTS), min_iou=0.6).score.f1 == 1
    flat = plots.to_crs(CRS)
    assert shapely.union_all(flat.geometry).area == pytest.approx(flat.area.sum(), rel=0.01)


def test_houses_alone_give_plots_with_no_address(layers):
    plots = estimate_plots(AddressLayers(buildings=layers.buildings, streets=layers.streets))
    assert compare_polygons(plots, placed(LOTS)).score.f1 == 1
    assert set(plots["address_id"]) == {""}


def test_one_address_gets_a_plot_and_nothing_is_refused(layers):
    assert len(estimate_plots(AddressLayers(layers.addresses[:1]))) == 1
    with pytest.raises(InputError, match="neither"):
        estimate_plots(AddressLayers())


def test_a_pool_links_to_the_plot_that_it_lies_on(layers):
    pools = placed([Point(50, 38), Point(50, 50)])
    links = link_pools(pools, as_parcels(layers, estimate_plots(layers)))
    assert list(links["number"] + " " + links["street"]) == ["6 Ash Road", "5 Elm Road"]


def test_most_real_lots_are_found_from_houses_and_gates(real_data):
    town = real_data / "san_roman" / "town.gpkg"
    parcels = gpd.read_file(town, layer="parcels")
    with_address = parcels["parcel_id"].isin(
        gpd.read_file(town, layer="addresses")["true_parcel_id"]
    )
    plots = estimate_plots(load_address_layers(addresses=town, buildings=town))
    assert compare_polygons(plots[plots["address_id"] != ""], parcels[with_address]).score.f1 > 0.5
