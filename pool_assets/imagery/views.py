"""Crops around points, and map views."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS
from rasterio.transform import from_bounds

from pool_assets.imagery.decoding import FileSource
from pool_assets.imagery.inspection import stepped
from pool_assets.imagery.pixels import Pixels
from pool_assets.imagery.raster import Grid, Raster
from pool_assets.imagery.warp import enclosing_window, paint, resample
from pool_assets.project.ground import ELLIPSOID, Floats

_GROUP_SIDE_PX = 512
# Past this many source pixels to one of the view, reading them all would only cost memory.
_MOST_OVERSAMPLING = 4


def cut_crops(
    rasters: Sequence[Raster], lon: ArrayLike, lat: ArrayLike, size_px: int, pixel_m: float
) -> NDArray[np.uint8]:
    lon, lat = np.atleast_1d(np.asarray(lon, float)), np.atleast_1d(np.asarray(lat, float))
    crops = np.zeros((len(lon), size_px, size_px, 3), np.uint8)
    best = _best_raster(rasters, shapely.points(lon, lat))
    for rank in np.unique(best[best < len(rasters)]):
        raster = rasters[rank].at_resolution(pixel_m)
        chosen = np.flatnonzero(best == rank)
        matrices = _crop_matrices(raster, lon[chosen], lat[chosen], size_px, pixel_m)
        _cut(raster, matrices, crops, chosen)
    return crops


def render_view(
    rasters: Sequence[Raster],
    crs: Any,
    bounds: tuple[float, float, float, float],
    width_px: int,
    height_px: int,
    all_bands: bool,
) -> NDArray[np.uint8]:
    name = crs if isinstance(crs, str) else CRS(crs).srs
    grid = Grid(name, from_bounds(*bounds, width_px, height_px), width_px, height_px)
    pixel_m = min(grid.measure_pixel_m())
    canvas = Pixels.blank(grid.window, rasters[0].band_count if all_bands else 3)
    in_view = shapely.intersects([raster.footprint for raster in rasters], grid.outline())
    for rank in np.flatnonzero(in_view):
        if canvas.valid is None:
            break
        if (level := _level_for_view(rasters[rank], pixel_m)) is not None:
            with level.open() as reader:
                canvas = paint(canvas, grid, reader, all_bands)
    shown = np.ones((height_px, width_px), bool) if canvas.valid is None else canvas.valid
    return np.dstack([*canvas.values, shown * np.uint8(255)])


def _level_for_view(raster: Raster, pixel_m: float) -> Raster | None:
    level = raster.at_resolution(pixel_m)
    oversampling = pixel_m / max(level.pixel_size_m)
    if oversampling > max(level.width, level.height):
        return None
    if oversampling > _MOST_OVERSAMPLING and isinstance(level.source, FileSource):
        return stepped(level, min(math.floor(oversampling / 2), level.width, level.height))
    return level


def _best_raster(rasters: Sequence[Raster], points: NDArray[Any]) -> NDArray[np.int64]:
    """For each point, the first raster that holds it, else the nearest within about 100 m."""
    footprints = [raster.footprint for raster in rasters]
    best = np.full(len(points), len(rasters))
    ranks, inside = shapely.STRtree(points).query(footprints, "intersects")
    np.minimum.at(best, inside, ranks)
    outside = np.flatnonzero(best == len(rasters))
    near, ranks = shapely.STRtree(footprints).query_nearest(points[outside], max_distance=0.001)
    best[outside[near]] = ranks
    return best


def _crop_matrices(
    raster: Raster, lon: Floats, lat: Floats, size_px: int, pixel_m: float
) -> Floats:
    """N × 2 × 3: from each crop's pixel coordinates to the raster's."""
    centre = np.column_stack(raster.to_pixels(lon, lat))
    step_m = np.full(len(lon), pixel_m)
    east, south = (
        np.column_stack(
            raster.to_pixels(*ELLIPSOID.fwd(lon, lat, step_m * 0 + azimuth, step_m)[:2])
        )
        - centre
        for azimuth in (90, 180)
    )
    return np.stack([east, south, centre - (east + south) * size_px / 2], axis=2)


def _cut(
    raster: Raster, matrices: Floats, crops: NDArray[np.uint8], slots: NDArray[np.int64]
) -> None:
    """Crops that lie close share a read, and reads go row by row to suit the block cache."""
    size_px = crops.shape[1]
    corners = (
        matrices @ np.array([[0, 0, 1], [size_px, 0, 1], [0, size_px, 1], [size_px, size_px, 1]]).T
    )
    starts = np.floor(corners.min(axis=2)).astype(int) - 1
    stops = np.ceil(corners.max(axis=2)).astype(int) + 1
    _, groups = np.unique(starts[:, ::-1] // _GROUP_SIDE_PX, axis=0, return_inverse=True)
    order = np.argsort(groups, kind="stable")
    matrices[:, :, 2] -= starts
    with raster.open() as reader:
        for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            window = enclosing_window(*np.vstack([starts[members], stops[members]]).T, margin_px=0)
            pixels = reader.read(window)
            values = pixels.values if pixels.valid is None else pixels.values * pixels.valid
            image = cv2.merge(list(values))
            origin = (window.col_off, window.row_off)
            for member in members:
                (left, top), (right, bottom) = starts[member] - origin, stops[member] - origin
                patch = image[top:bottom, left:right]
                crops[slots[member]] = resample(patch, matrices[member], (size_px, size_px))
