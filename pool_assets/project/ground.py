"""Distances and areas in ground metres, whatever the CRS of the data."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS, Geod, Transformer

WGS84 = "EPSG:4326"
ELLIPSOID = Geod(ellps="WGS84")
METRES_PER_DEGREE = 111_320
WEB_MERCATOR = "EPSG:3857"
HALF_WORLD_M = np.pi * ELLIPSOID.a
SAME_POOL_M = 3.0
"""The centres of two pools are further apart than this, even across a fence."""
FLIGHT_OFFSET_M = 6.0
"""How far apart two flights may show one pool."""
Floats = NDArray[np.float64]
Bounds = tuple[float, float, float, float]
"""West, south, east and north."""


@lru_cache(maxsize=64)
def transformer(source_crs: Any, target_crs: Any) -> Transformer:
    """A cached transformer that takes and gives x (or longitude) first."""
    return Transformer.from_crs(source_crs, target_crs, always_xy=True)


def reproject(geometry: Any, source_crs: Any, target_crs: Any) -> Any:
    """A shapely geometry, or an array of them, in another CRS."""
    return shapely.transform(
        geometry, transformer(source_crs, target_crs).transform, interleaved=False
    )


def local_crs(lon: float, lat: float) -> CRS:
    """A CRS in metres, true to 0.1% within 280 km of the given place."""
    return CRS.from_proj4(f"+proj=tmerc +lon_0={lon:.2f} +lat_0={lat:.2f} +datum=WGS84 +units=m")


def earth_centred_m(lon: ArrayLike, lat: ArrayLike) -> Floats:
    """N × 3 coordinates whose straight distances are ground metres, anywhere on Earth.

    Made for k-d trees: there are no zones, seams or date line.
    """
    lon_rad, lat_rad = np.radians(np.asarray(lon, float)), np.radians(np.asarray(lat, float))
    normal_m = ELLIPSOID.a / np.sqrt(1 - ELLIPSOID.es * np.sin(lat_rad) ** 2)
    axis_m = normal_m * np.cos(lat_rad)
    north_m = normal_m * (1 - ELLIPSOID.es) * np.sin(lat_rad)
    return np.column_stack([axis_m * np.cos(lon_rad), axis_m * np.sin(lon_rad), north_m])


def area_km2(geometry: shapely.Geometry) -> float:
    """The ground area of polygons in EPSG:4326."""
    return abs(ELLIPSOID.geometry_area_perimeter(shapely.orient_polygons(geometry))[0]) / 1e6
