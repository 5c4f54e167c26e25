"""Marks and verdicts laid out in metres east and north of one place, far from the equator."""

import geopandas as gpd
import numpy as np
import shapely

from pool_assets.project.ground import WGS84, local_crs, reproject, transformer
from pool_assets.review.entries import Mark

PLANE = local_crs(5, 52)
THRESHOLD = 0.5


def place(east_m, north_m=0):
    return transformer(PLANE, WGS84).transform(east_m, north_m)


def square(side_m, east_m=0):
    half = side_m / 2
    return reproject(shapely.box(east_m - half, -half, east_m + half, half), PLANE, WGS84)


def candidates(scores):
    """`scores` maps metres east to the model's score there."""
    lon, lat = place(np.array(list(scores), float), np.zeros(len(scores)))
    columns = {"score": np.array(list(scores.values()), float), "size_m": 8.0}
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(lon, lat), crs=WGS84)


def mark(east_m, verdict, reason=""):
    return Mark(*place(east_m), verdict, reason)


def eastings(frame):
    return sorted(frame.to_crs(PLANE).geometry.x.round(1))
