"""Crops around points, and map views."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS
from rasterio.transform import from_bounds
from rasterio.windows import Window

from pool_assets.imagery.decoding import FileSource
from pool_assets.imagery.grid import Grid
from pool_assets.imagery.inspection import stepped
from pool_assets.imagery.pixels import Pixels, assemble, interleaved
from pool_assets.imagery.raster import Raster, Reader
from pool_assets.imagery.warp import resample
from pool_assets.imagery.windows import cells_of, overlap
from pool_assets.project.errors import InputError
from pool_assets.project.ground import ELLIPSOID, Bounds, Floats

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
    bounds: Bounds,
    width_px: int,
    height_px: int,
    all_bands: bool,
    strict: bool,
) -> NDArray[np.uint8]:
    name = crs if isinstance(crs, str) else CRS(crs).srs
    grid = Grid(name, from_bounds(*bounds, width_px, height_px), width_px, height_px)
    pixel_m = min(grid.measure_pixel_m())
    canvas = Pixels.blank(grid.window, rasters[0].band_count if all_bands else 3)
    in_view = shapely.intersects([raster.footprint for raster in rasters], grid.outline())
    for rank in np.flatnonzero(in_view).tolist():
        if canvas.valid is None:
            break
        if (level := _level_for_view(rasters[rank], pixel_m)) is not None:
            with level.open() as reader:
                canvas = reader.paint(canvas, grid, all_bands)
    if strict and canvas.error:
        raise InputError(
            f"Part of the imagery could not be read: {canvas.error}. Repair it and run again."
        )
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
    size_px = crops.shape[1]
    corners = matrices @ np.array([[0, size_px, 0, size_px], [0, 0, size_px, size_px], [1] * 4])
    starts = np.floor(corners.min(axis=2)).astype(int) - 1
    sizes = np.ceil(corners.max(axis=2)).astype(int) + 1 - starts
    matrices[:, :, 2] -= starts
    with _TopDownReader(raster) as reader:
        for index in np.argsort(starts[:, 1], kind="stable").tolist():
            patch = reader.read_filled(Window(*starts[index].tolist(), *sizes[index].tolist()))
            picture = patch.values.transpose(1, 2, 0)
            crops[slots[index]] = resample(picture, matrices[index], (size_px, size_px))


class _TopDownReader(Reader):
    """Decodes each block once, for windows that come from the top down."""

    def __init__(self, raster: Raster) -> None:
        super().__init__(raster)
        rows, cols = (min(max(side, 128), 1024) for side in raster.block_shape)
        self._block_shape = rows, cols
        self._rows: defaultdict[int, dict[int, Pixels]] = defaultdict(dict)

    def read_own(self, window: Window, all_bands: bool) -> Pixels:
        for top in [top for top in self._rows if top + self._block_shape[0] <= window.row_off]:
            del self._rows[top]
        if (inside := overlap(window, self.raster.window)) is None:
            return Pixels.blank(window, 3)
        return assemble(window, list(map(self._block, cells_of(inside, self._block_shape))), 3)

    def _block(self, cell: Window) -> Pixels:
        row = self._rows[cell.row_off]
        if cell.col_off not in row:
            block = super().read_own(overlap(cell, self.raster.window), all_bands=False)
            row[cell.col_off] = replace(block, values=interleaved(block.values).transpose(2, 0, 1))
        return row[cell.col_off]
