"""Cuts an area's layers into scenes small enough for the ranker."""

import math
from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.matches import ranks
from pool_assets.addresses.linking.plane import (
    Places,
    Plane,
    Rows,
    Shapes,
    as_columns,
    box_centres,
    nearest,
)
from pool_assets.addresses.linking.scene import REACH_M, AddressPoints, Scene, Streets, Structures
from pool_assets.project.ground import WGS84, reproject

POOLS_A_BATCH = 2000
STREETS_REACH_M = 250.0
NEIGHBOURS_A_POOL = 16
BUILDINGS_A_POOL = 12
ADDRESSES_A_POOL = 24
LEAST_BUILDING_M2 = 4.0


class SceneBuilder:
    """An area's layers on one plane, from which the scene round any pools can be cut."""

    def __init__(self, layers: AddressLayers, places: Places, plane: Plane) -> None:
        self.plane = plane
        self.records = layers.addresses
        self.point_record, self.records_a_point = _distinct_places(places, self.records)
        chosen = self.records[["street", "number"]].iloc[self.point_record]
        self.addresses = AddressPoints.of(
            places[self.point_record], chosen["street"], chosen["number"]
        )

        self.footprints = layers.footprints()
        self.building_places = plane.places(box_centres(self.footprints))
        self.streets = shapely.STRtree(layers.street_lines())

    def scene(self, pools: Places, outlines: Shapes) -> tuple[Scene, Rows, Rows]:
        """The scene, and the rows of the addresses and buildings that it holds."""
        point_rows = _near_any(self.addresses.places, pools, ADDRESSES_A_POOL)
        if not len(point_rows):  # Any address will do: it is out of reach.
            point_rows = np.zeros(1, np.intp)
        buildings = _near_any(self.building_places, pools, BUILDINGS_A_POOL)
        footprints = self.plane.shapes(self.footprints[buildings])
        kept = shapely.area(footprints) >= LEAST_BUILDING_M2
        corners = as_columns(pools) - STREETS_REACH_M, as_columns(pools) + STREETS_REACH_M
        squares = reproject(shapely.box(*np.hstack(corners).T), self.plane.crs, WGS84)
        lines = self.streets.geometries[np.unique(self.streets.query(squares)[1])]
        scene = Scene.of(
            Structures.of(pools, outlines, footprints[kept]),
            self.addresses.take(point_rows),
            Streets(self.plane.shapes(lines)),
        )
        return scene, point_rows, buildings[kept]


def batches(pools: Places, rows: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Compact groups of these rows, each with the rows in and round it. Memory stays flat."""
    if len(rows) <= POOLS_A_BATCH:
        context = np.union1d(rows, _near_any(pools, pools[rows], NEIGHBOURS_A_POOL))
        if len(context) <= 2 * POOLS_A_BATCH + NEIGHBOURS_A_POOL:
            yield rows, context
            return
    across = max(pools[rows].real, pools[rows].imag, key=np.ptp)
    # Full batches have the least ground round them that must be ranked twice.
    count = max(math.ceil(len(rows) / POOLS_A_BATCH), 2)
    for part in np.split(rows[np.argsort(across)], [len(rows) * (count // 2) // count]):
        yield from batches(pools, part)


def _distinct_places(places: Places, records: gpd.GeoDataFrame) -> tuple[Rows, Rows]:
    """For each distinct place, the record that stands for it and how many records it has."""
    address = pd.factorize(places)[0]
    counts = np.bincount(address)
    chosen = np.empty(len(counts), np.intp)
    chosen[address] = np.arange(len(address))
    stacked = np.flatnonzero(counts[address] > 1)
    has_unit = (records["unit"].iloc[stacked] != "").to_numpy()
    by_id = pd.factorize(records["address_id"].iloc[stacked], sort=True)[0]
    first = stacked[ranks(address[stacked], has_unit, by_id) == 0]
    chosen[address[first]] = first
    return chosen, counts


def _near_any(places: Places, pools: Places, count: int) -> Rows:
    """The rows that are among the nearest to any pool."""
    east, north = places.real, places.imag
    rows = np.flatnonzero(
        (east > pools.real.min() - REACH_M)
        & (east < pools.real.max() + REACH_M)
        & (north > pools.imag.min() - REACH_M)
        & (north < pools.imag.max() + REACH_M)
    )
    near, real = nearest(places[rows], pools, count, REACH_M)
    return rows[np.unique(near[real])]
