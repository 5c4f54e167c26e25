"""Places as N × 2 arrays of longitude and latitude, and the distances between them."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pool_assets.project.ground import ELLIPSOID, Floats, earth_centred_m
from pool_assets.project.pairing import Indexes


def places(lon: Any, lat: Any) -> Floats:
    return np.column_stack([np.asarray(lon, float), np.asarray(lat, float)])


def places_of(rows: pd.DataFrame) -> Floats:
    return places(rows["lon"], rows["lat"])


def in_metres(where: Floats | pd.DataFrame) -> Floats:
    """Places, or rows with `lon` and `lat`, as points whose distances are metres."""
    return earth_centred_m(*(places_of(where) if isinstance(where, pd.DataFrame) else where).T)


def apart_by_key(rows: pd.DataFrame, keys: pd.Series, reach_m: float) -> Floats:
    """As `in_metres`, with a fourth axis that sets rows with different keys out of reach."""
    return np.column_stack([in_metres(rows), pd.factorize(keys)[0] * 2 * reach_m])


def nearest(asked_m: Floats, others_m: Floats, reach_m: float) -> Indexes:
    """For each point, the position of the nearest of the others within reach, or -1."""
    distances_m, found = KDTree(others_m).query(asked_m, distance_upper_bound=reach_m)
    return np.where(np.isfinite(distances_m), found, -1)


def is_near(
    where: Floats | pd.DataFrame, others: Floats | pd.DataFrame, reach_m: float
) -> NDArray[np.bool_]:
    return nearest(in_metres(where), in_metres(others), reach_m) >= 0


def is_well_inside(ground: shapely.Geometry, where: Floats, by_m: float = 3.0) -> NDArray[np.bool_]:
    """A scan may miss a pool that the imagery's edge cuts in half."""
    shapely.prepare(ground)
    around = (moved(where, by_m * step) for step in np.r_[np.eye(2), -np.eye(2), [[0, 0]]])
    return np.all([shapely.intersects_xy(ground, *at.T) for at in around], axis=0)


def moved(where: Floats, by_m: Floats) -> Floats:
    """Places, each moved east and north."""
    east_m, north_m = np.broadcast_to(by_m, where.shape).T
    bearings = np.degrees(np.arctan2(east_m, north_m))
    return places(*ELLIPSOID.fwd(where[:, 0], where[:, 1], bearings, np.hypot(east_m, north_m))[:2])


def steps_m(starts: Floats, ends: Floats) -> Floats:
    """Metres east and north from each start to its end."""
    bearings, _, lengths_m = ELLIPSOID.inv(*np.broadcast_to(starts, ends.shape).T, *ends.T)
    return (np.array([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))]) * lengths_m).T
