import geopandas as gpd
import numpy as np
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.map_evidence import weigh_by_map


def placed(shapes, **columns):
    moved = shapely.transform(np.array(shapes), lambda xy: xy + np.array([480_000, 3_770_000]))
    return gpd.GeoDataFrame(columns, geometry=moved, crs=32611).to_crs(4326)


LAYERS = AddressLayers(
    streets=placed(
        [shapely.LineString([(0, y), (900, y)]) for y in (0, 100)], kind=["residential", "footway"]
    ),
    buildings=placed([shapely.box(0, 20, 900, 40)]),
)


def test_a_mark_in_the_carriageway_or_on_a_roof_falls_and_others_stay():
    places = {"road": 1, "roof": 30, "verge": 6, "eaves": 39, "garden": 50, "path": 100}
    marks = placed(shapely.points(10, list(places.values())), score=[0.9] * len(places))
    scores = dict(zip(places, weigh_by_map(marks, LAYERS)["score"], strict=True))
    assert scores.pop("road") < 0.2
    assert scores.pop("roof") < 0.65
    assert set(scores.values()) == {0.9}


def test_roofs_count_for_nothing_in_a_town_of_rooftop_pools():
    marks = placed(shapely.points(np.arange(10, 810, 20), 30), score=[0.8] + [0.99] * 39)
    assert weigh_by_map(marks, LAYERS)["score"].iloc[0] == 0.8


def test_no_marks_and_no_layers_change_nothing():
    marks = placed(shapely.points([10], [0]), score=[0.9])
    assert weigh_by_map(marks, AddressLayers())["score"].tolist() == [0.9]
    assert weigh_by_map(marks[:0], LAYERS).empty
