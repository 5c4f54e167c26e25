"""Where the address data is missing."""

import geopandas as gpd
import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.plane import (
    Places,
    Plane,
    Shapes,
    as_columns,
    box_centres,
    centres,
    place_tree,
    zones,
)
from pool_assets.project.ground import WGS84, Floats, reproject

GAP_RADIUS_M = 25.0
HOUSE_AREA_M2 = 70.0
UNADDRESSED_HOUSE_M = 60.0
LEAST_HOUSES = 3
SURROUNDINGS_M = 300.0


def address_gaps(links: gpd.GeoDataFrame, layers: AddressLayers) -> gpd.GeoDataFrame:
    """Polygons round pools with no address, and round groups of houses far from any address.

    Each has the number of such `pools` and `houses` in it, and its `area_m2`.
    """
    points = links[["lon", "lat"]].to_numpy(float)
    missing = (links["link_status"] == "no_address").to_numpy()
    shapes: list[shapely.Geometry] = []
    figures = [np.zeros((0, 3), int)]
    for rows in zones(points):
        plane = Plane.around(points[rows])
        pools = plane.places(points[rows][missing[rows]])
        houses = _unaddressed_houses(points[rows], layers, plane)
        patches, counts = _patches(pools, houses)
        shapes.extend(reproject(patches, plane.crs, WGS84))
        figures.append(np.column_stack([counts, shapely.area(patches).astype(int)]))
    return gpd.GeoDataFrame(
        np.concatenate(figures),
        columns=["pools", "houses", "area_m2"],
        geometry=gpd.GeoSeries(shapes, crs=WGS84),
    )


def _unaddressed_houses(pools: Floats, layers: AddressLayers, plane: Plane) -> Places:
    footprints = layers.footprints()
    if not len(footprints) or layers.addresses.empty:
        return np.zeros(0, complex)
    houses = plane.places(box_centres(footprints))
    addresses = plane.places(centres(layers.addresses.geometry.to_numpy()))
    far = ~_within(houses, addresses, UNADDRESSED_HOUSE_M)
    rows = np.flatnonzero(far & _within(houses, plane.places(pools), SURROUNDINGS_M))
    return houses[rows[shapely.area(plane.shapes(footprints[rows])) >= HOUSE_AREA_M2]]


def _within(places: Places, others: Places, reach_m: float) -> np.ndarray:
    distance_m = place_tree(others).query(as_columns(places), distance_upper_bound=reach_m)[0]
    return np.isfinite(distance_m)


def _patches(pools: Places, houses: Places) -> tuple[Shapes, np.ndarray]:
    """One shape for each group of touching discs, with its counts of pools and houses."""
    places = np.concatenate([pools, houses])
    touching = place_tree(places).query_pairs(1.9 * GAP_RADIUS_M, output_type="ndarray").T
    graph = coo_array((np.ones(touching.shape[1]), tuple(touching)), shape=(len(places),) * 2)
    groups, group = connected_components(graph, directed=False)
    counts = np.column_stack(
        [np.bincount(part, minlength=groups) for part in np.split(group, [len(pools)])]
    )
    order = np.argsort(group, kind="stable")
    clusters = shapely.multipoints(shapely.points(as_columns(places[order])), indices=group[order])
    kept = (counts[:, 0] > 0) | (counts[:, 1] >= LEAST_HOUSES)
    return shapely.buffer(clusters[kept], GAP_RADIUS_M, quad_segs=4), counts[kept]
