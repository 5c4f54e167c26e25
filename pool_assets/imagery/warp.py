"""Drawing one grid's pixels onto another.

Over a few hundred pixels a change of CRS is affine to well under a pixel, and OpenCV's affine
warp costs a small fraction of GDAL's general one.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.imagery.grid import Grid
from pool_assets.imagery.pixels import Mask, Pixels
from pool_assets.imagery.windows import enclosing_window, moved, overlap, slices_of, split
from pool_assets.project.ground import Floats

_PIECE_SHAPE = (512, 512)
# Beyond this, bilinear sampling skips source pixels, so they are averaged first.
_ALIASING_RATIO = 1.7


def paint(
    canvas: Pixels,
    grid: Grid,
    raster: Grid,
    footprint: shapely.Polygon,
    read: Callable[[Window], Pixels],
) -> Pixels:
    """Fill a canvas's invalid pixels, in place, from a raster. The canvas is a window of `grid`."""
    valid = canvas.valid
    extent = enclosing_window(*grid.to_pixels(*shapely.get_coordinates(footprint).T))
    reach = overlap(extent, canvas.window)
    if valid is None or reach is None:
        return canvas
    values = np.require(canvas.values, requirements="W")
    failed, error = canvas.failed, canvas.error
    shift = grid.shift_to(raster)
    for piece in [reach] if shift else split(reach, _PIECE_SHAPE):
        missing = ~valid[slices_of(piece, canvas.window)]
        left, top, width, height = cv2.boundingRect(missing.view(np.uint8))
        if not width:
            continue
        target = Window(piece.col_off + left, piece.row_off + top, width, height)
        drawn = _copy(target, shift, raster, read) if shift else draw(target, grid, raster, read)
        if drawn is None:
            continue
        place = slices_of(drawn.window, canvas.window)
        fresh = ~valid[place] if drawn.valid is None else ~valid[place] & drawn.valid
        np.copyto(values[:, *place], drawn.values, where=bool(fresh.all()) or fresh)
        valid[place] |= fresh
        if drawn.failed is not None:
            failed = np.zeros_like(valid) if failed is None else failed
            failed[place] |= drawn.failed
            error = error or drawn.error
    if failed is not None and not (failed := failed & ~valid).any():
        failed, error = None, ""
    return Pixels(values, None if valid.all() else valid, failed, error, canvas.window)


def resample(image: NDArray[Any], matrix: Floats, size: tuple[int, int]) -> NDArray[Any]:
    """Warp by the 2 × 3 matrix that takes the result's pixel coordinates to the image's."""
    # Halving takes a twentieth of the time of averaging by any other factor.
    while (is_halved := _would_alias(image, matrix)).any():
        scales = np.where(is_halved, 0.5, 1)
        image = cv2.resize(image, None, fx=scales[0], fy=scales[1])
        matrix = matrix * scales[:, None]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        image, _between_centres(matrix), size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def _would_alias(image: NDArray[Any], matrix: Floats) -> Mask:
    """Across and down."""
    return (np.hypot(matrix[:, 0], matrix[:, 1]) > _ALIASING_RATIO) & (min(image.shape[:2]) > 1)


def _copy(
    target: Window, shift: tuple[int, int], raster: Grid, read: Callable[[Window], Pixels]
) -> Pixels | None:
    window = overlap(moved(target, *shift), raster.window)
    return window and replace(read(window), window=moved(window, -shift[0], -shift[1]))


def draw(
    target: Window, grid: Grid, raster: Grid, read: Callable[[Window], Pixels]
) -> Pixels | None:
    """A window of `grid` by one affine warp of a raster. None if it lies outside the raster."""
    size = target.width, target.height
    corners = np.array([[0, 0], [size[0], 0], [0, size[1]], size], float)
    ground = grid.to_crs(corners[:, 0] + target.col_off, corners[:, 1] + target.row_off, raster.crs)
    cols, rows = raster.to_pixels(*ground, raster.crs)
    window = overlap(enclosing_window(cols, rows), raster.window)
    if window is None:
        return None
    source = read(window)
    in_window = np.column_stack([cols - window.col_off, rows - window.row_off])
    matrix = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), in_window)[0].T
    valid = np.ones(source.values.shape[1:], bool) if source.valid is None else source.valid
    valid = _resample_mask(valid, matrix, size)
    return Pixels(
        np.stack([resample(band, matrix, size) for band in source.values]),
        None if valid.all() else valid,
        None if source.failed is None else _resample_mask(source.failed, matrix, size),
        source.error,
        target,
    )


def _resample_mask(mask: Mask, matrix: Floats, size: tuple[int, int]) -> Mask:
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(mask.view(np.uint8), _between_centres(matrix), size, flags=flags) > 0


def _between_centres(matrix: Floats) -> Floats:
    """OpenCV counts from the first pixel's centre, GDAL from its corner."""
    shifted = matrix.copy()
    shifted[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2
    return shifted
