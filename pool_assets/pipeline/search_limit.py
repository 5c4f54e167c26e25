"""Searching only near known addresses, buildings and streets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.imagery.mosaic import CONTEXT_M
from pool_assets.imagery.tiles import Tile
from pool_assets.project.ground import METRES_PER_DEGREE


@dataclass(frozen=True)
class SearchLimit:
    """All ground is searched that lies within `reach_m` of these layers' shapes, in EPSG:4326."""

    places: list[np.ndarray]
    reach_m: float

    @classmethod
    def of(cls, layers: AddressLayers, reach_m: float) -> Self:
        frames = (layers.addresses, layers.buildings, layers.streets)
        shapes = [frame.geometry.to_numpy() for frame in frames if frame is not None]
        return cls(shapes, reach_m)

    def split(self, tiles: Sequence[Tile]) -> tuple[list[Tile], list[shapely.Geometry]]:
        """The tiles to read, and the ground of each of the others."""
        ground = np.array([tile.footprint if tile.owned is None else tile.owned for tile in tiles])
        west, south, east, north = shapely.bounds(ground).T
        lat_deg = (self.reach_m + CONTEXT_M) / METRES_PER_DEGREE
        lon_deg = lat_deg / np.cos(np.radians(south))
        reach = shapely.box(west - lon_deg, south - lat_deg, east + lon_deg, north + lat_deg)
        is_near = np.zeros(len(tiles), bool)
        for shapes in self.places:
            far = np.flatnonzero(~is_near)
            is_near[far[shapely.STRtree(reach[far]).query(shapes, "intersects")[1]]] = True
        return list(compress(tiles, is_near)), list(ground[~is_near])
