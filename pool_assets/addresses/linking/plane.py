"""Flat ground in metres. A place on it is the complex number east + north·i."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pool_assets.project.ground import (
    METRES_PER_DEGREE,
    WGS84,
    Floats,
    local_crs,
    reproject,
    transformer,
)

Places = NDArray[np.complexfloating]
Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]
Shapes = NDArray[Any]

ZONE_DEGREES = 6.0


@dataclass(frozen=True)
class Plane:
    crs: str

    @classmethod
    def around(cls, lon_lat: Floats) -> Self:
        return cls(local_crs(*(lon_lat.min(axis=0) + lon_lat.max(axis=0)) / 2).srs)

    def places(self, lon_lat: Floats) -> Places:
        east_m, north_m = transformer(WGS84, self.crs).transform(*lon_lat.T)
        return np.asarray(east_m) + 1j * np.asarray(north_m)

    def shapes(self, geometries: Shapes) -> Shapes:
        return reproject(geometries, WGS84, self.crs)


def zones(lon_lat: Floats) -> list[Rows]:
    """Groups of rows, each narrow enough for one plane."""
    zone = (lon_lat[:, 0] - lon_lat[:, 0].min(initial=180)) // ZONE_DEGREES
    return [np.flatnonzero(zone == number) for number in np.unique(zone)]


def centres(geometries: Shapes) -> Floats:
    """N × 2 coordinates of points, or of the centroids of other shapes."""
    if (shapely.get_type_id(geometries) != shapely.GeometryType.POINT).any():
        geometries = shapely.centroid(geometries)
    return shapely.get_coordinates(geometries)


def box_centres(geometries: Shapes) -> Floats:
    """Much quicker than `centres`, for shapes whose place may be rough."""
    bounds = shapely.bounds(geometries)
    return (bounds[:, :2] + bounds[:, 2:]) / 2


def rough_areas_m2(shapes: Shapes) -> Floats:
    """Of shapes in degrees, without projecting them."""
    stretch = np.cos(np.radians(shapely.bounds(shapes)[:, 1])) * METRES_PER_DEGREE**2
    return shapely.area(shapes) * stretch


def grown_bounds(bounds: Floats, margin_m: float) -> Floats:
    """N × 4 bounds in degrees, grown by at least this much on every side."""
    north = 1.01 * margin_m / METRES_PER_DEGREE
    east = north / np.cos(np.radians(np.minimum(np.abs(bounds[:, 1::2]).max(axis=1), 89)))
    return bounds + np.column_stack(np.broadcast_arrays(-east, -north, east, north))


def boxes_around(lon_lat: Floats, margin_m: float) -> Shapes:
    return shapely.box(*grown_bounds(np.tile(lon_lat, 2), margin_m).T)


def as_columns(places: Places) -> Floats:
    return np.stack([places.real, places.imag], axis=-1)


def place_tree(places: Places) -> KDTree:
    return KDTree(as_columns(places), balanced_tree=False, compact_nodes=False)


def nearest(
    places: Places, to: Places, count: int, reach_m: float = np.inf
) -> tuple[NDArray[np.intp], Flags]:
    """For each of `to`, the rows of its nearest places, and which of those rows are not padding."""
    rows = place_tree(places).query(as_columns(to), count, distance_upper_bound=reach_m)[1]
    # Tables indexed by these keep the order, in which NumPy works on short rows much faster.
    rows = np.asfortranarray(rows.reshape(len(to), count))
    real = rows < len(places)
    return np.where(real, rows, rows[:, :1] % max(len(places), 1)), real


def unit(vectors: Places) -> Places:
    return vectors * (1 / (np.abs(vectors) + 1e-6))


def square_to(direction: Places, axis: Places) -> Places:
    """The axis, turned by the right angles that bring it nearest to this direction."""
    turned = direction * axis.conj()
    is_along = np.abs(turned.real) >= np.abs(turned.imag)
    return np.where(is_along, np.sign(turned.real), 1j * np.sign(turned.imag)) * axis
