"""Rectangles of whole pixels."""

import numpy as np
from rasterio.windows import Window

from pool_assets.project.ground import Floats


def overlap(first: Window, second: Window) -> Window | None:
    """The pixels that two windows share. Several times faster than rasterio's own."""
    left, top = max(first.col_off, second.col_off), max(first.row_off, second.row_off)
    right = min(first.col_off + first.width, second.col_off + second.width)
    bottom = min(first.row_off + first.height, second.row_off + second.height)
    return Window(left, top, right - left, bottom - top) if right > left and bottom > top else None


def moved(window: Window, cols: int, rows: int) -> Window:
    return Window(window.col_off + cols, window.row_off + rows, window.width, window.height)


def slices_of(part: Window, whole: Window) -> tuple[slice, slice]:
    """The rows and columns that `part` takes up in an array of `whole`."""
    top, left = part.row_off - whole.row_off, part.col_off - whole.col_off
    return slice(top, top + part.height), slice(left, left + part.width)


def cells_of(window: Window, cell_shape: tuple[int, int]) -> list[Window]:
    """The whole cells, of a grid that starts at pixel 0, that a window touches, row by row."""
    height, width = cell_shape
    return [
        Window(left, top, width, height)
        for top in range(window.row_off // height * height, window.row_off + window.height, height)
        for left in range(window.col_off // width * width, window.col_off + window.width, width)
    ]


def split(window: Window, cell_shape: tuple[int, int]) -> list[Window]:
    """A window cut along such a grid."""
    return [part for cell in cells_of(window, cell_shape) if (part := overlap(cell, window))]


def enclosing_window(cols: Floats, rows: Floats, margin_px: int = 1) -> Window:
    left, top = int(np.floor(cols.min())) - margin_px, int(np.floor(rows.min())) - margin_px
    right, bottom = int(np.ceil(cols.max())) + margin_px, int(np.ceil(rows.max())) + margin_px
    return Window(left, top, right - left, bottom - top)


def spread_windows(width: int, height: int, across: int, side_px: int = 256) -> list[Window]:
    """Small windows spread evenly over a raster, the most central first."""
    shares = (np.arange(across) + 0.5) / across
    corners = {
        (int(x * width) // side_px * side_px, int(y * height) // side_px * side_px)
        for x in shares
        for y in shares
    }
    return [
        Window(left, top, min(side_px, width - left), min(side_px, height - top))
        for left, top in sorted(
            corners, key=lambda at: (np.hypot(at[0] / width - 0.5, at[1] / height - 0.5), at)
        )
    ]


def top_down(windows: list[Window]) -> list[Window]:
    """PNG and JPEG can be decoded only in this order."""
    return sorted(windows, key=lambda window: window.row_off)
