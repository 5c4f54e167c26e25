"""Cutting an area's imagery into the windows that are scanned."""

from dataclasses import dataclass, field

import numpy as np
import shapely
from rasterio.windows import Window

from pool_assets.imagery.mosaic import SEAM_DEG, Imagery, merge_footprints
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.windows import cells_of, enclosing_window, overlap
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.files import fingerprint

MAX_TILES = 500_000
_WIDEST_TILE_PX = 65_536


@dataclass(frozen=True)
class Tile:
    """A window of a raster. `owned` is its part that no better raster covers; None means all."""

    tile_id: str
    raster: Raster = field(repr=False)
    window: Window
    footprint: shapely.Polygon = field(repr=False)
    owned: shapely.Geometry | None = field(repr=False)


def plan_tiles(
    imagery: Imagery, boundary: shapely.Geometry | None, *, pixel_m: float, side_px: int = 2048
) -> list[Tile]:
    """The tiles that touch the boundary, raster by raster and row by row.

    A tile keeps its window and ID whatever the boundary is, so its results can be reused.
    """
    footprints = np.array([raster.footprint for raster in imagery.rasters])
    tree = shapely.STRtree(footprints)
    shapely.prepare(boundary)
    tiles: list[Tile] = []
    for rank, source in enumerate(imagery.rasters):
        if boundary is not None and not boundary.intersects(source.footprint):
            continue
        raster = source.at_resolution(pixel_m)
        shape = _tile_shape(raster, side_px)
        wanted = _window_around(raster, boundary)
        if len(tiles) + (wanted.height / shape[0]) * (wanted.width / shape[1]) > MAX_TILES:
            raise LimitError(
                f"{imagery.label} needs more than the limit of {MAX_TILES:,} tiles. "
                "Split it into several areas, each with a boundary."
            )
        # Files that merely adjoin this one take nothing from it.
        near = tree.query(source.footprint.buffer(-SEAM_DEG, join_style="mitre"), "intersects")
        better = merge_footprints(footprints[near[near < rank]])
        tiles += _tiles_of(raster, cells_of(wanted, shape), boundary, better)
    if not tiles:
        raise InputError(
            f"The area lies wholly outside {imagery.label}. "
            "Check the boundary's CRS, and that longitude comes before latitude."
        )
    return tiles


def _tile_shape(raster: Raster, side_px: int) -> tuple[int, int]:
    """Whole blocks. A strip is decoded across its full width, so striped files get wide tiles."""
    rows, cols = raster.block_shape
    width = _whole_blocks(side_px, cols)
    if cols >= raster.width:
        width = -(-raster.width // -(-raster.width // _WIDEST_TILE_PX))
    height = side_px
    if width > side_px:
        # Not so low that the context above and below outweighs it, if memory allows.
        same_area_px = side_px**2 // width
        height = max(same_area_px, min(side_px // 4, 4 * same_area_px), 64) // 64 * 64
    return _whole_blocks(height, rows), width


def _whole_blocks(length_px: int, block_px: int) -> int:
    return length_px if block_px > 2 * length_px else max(1, length_px // block_px) * block_px


def _window_around(raster: Raster, boundary: shapely.Geometry | None) -> Window:
    if boundary is None:
        return raster.window
    near = shapely.envelope(boundary).intersection(raster.footprint)
    edge = shapely.get_coordinates(shapely.segmentize(near, 0.01))
    window = enclosing_window(*raster.to_pixels(*edge.T), margin_px=2)
    return overlap(window, raster.window) or Window(0, 0, 0, 0)


def _tiles_of(
    raster: Raster, cells: list[Window], boundary: shapely.Geometry | None, better: shapely.Geometry
) -> list[Tile]:
    windows = [window for cell in cells if (window := overlap(cell, raster.window))]
    left, top, width, height = np.array([window.flatten() for window in windows]).reshape(-1, 4).T
    boxes = shapely.box(left, top, left + width, top + height)
    footprints = raster.to_ground(shapely.segmentize(boxes, 2048))
    shapely.prepare(better)
    is_shared = shapely.intersects(better, footprints)
    ground = footprints.copy()
    ground[is_shared] = shapely.difference(footprints[is_shared], better)
    keep = shapely.area(ground) > SEAM_DEG * shapely.length(ground) / 2
    if boundary is not None:
        keep &= shapely.intersects(boundary, ground)
    prefix = fingerprint(raster.label, raster.transform)[:8]
    return [
        Tile(
            f"{prefix}-{top[index]}-{left[index]}",
            raster,
            windows[index],
            footprints[index],
            ground[index] if is_shared[index] else None,
        )
        for index in np.flatnonzero(keep)
    ]
