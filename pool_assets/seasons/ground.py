"""A flight's ground as a grid of small JPEGs, from which pictures can be cut once it is deleted."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from pool_assets.imagery import Imagery
from pool_assets.project.ground import Floats
from pool_assets.seasons.batches import batches, thread_count
from pool_assets.seasons.pictures import PIXEL_M, Pictures, encode_pictures
from pool_assets.seasons.places import moved, places, steps_m

CELL_PX = 192
# A little under a cell at any latitude, so that neighbours overlap and leave no gap.
_STEP_DEG = (CELL_PX - 2) * PIXEL_M / 111_700
_COLUMNS = 1_000_000
_CELLS_AT_ONCE = 400
_JPEG_QUALITY = 72
_CORNERS = np.array([[-1, 1], [1, 1], [-1, -1], [1, -1]])

Cells = NDArray[np.int64]
"""Each is a row of the grid times `_COLUMNS`, plus a column."""


def cells_round(where: Floats, side_px: int = CELL_PX) -> Cells:
    """N × 4: the cells at the corners of a picture of each place."""
    corners = np.stack([moved(where, step * side_px * PIXEL_M / 2) for step in _CORNERS], axis=1)
    rows = (corners[..., 1] + 90) // _STEP_DEG
    return (rows * _COLUMNS + (corners[..., 0] + 180) // _width_deg(rows)).astype(np.int64)


def cut_cells(imagery: Imagery, cells: Cells) -> Iterator[dict[int, bytes]]:
    """Their JPEGs, some at a time."""

    def cut(part: Cells) -> dict[int, bytes]:
        lon, lat = _middles(part).T
        jpegs = encode_pictures(
            imagery.crops(lon, lat, CELL_PX, PIXEL_M, draft=True), _JPEG_QUALITY
        )
        return {cell: jpeg for cell, jpeg in zip(part.tolist(), jpegs, strict=True) if jpeg}

    parts = (cells[rows] for rows in batches(_middles(cells), _CELLS_AT_ONCE))
    with ThreadPoolExecutor(thread_count()) as threads:
        yield from threads.map(cut, parts)


def assemble(jpegs: Mapping[int, bytes], where: Floats, side_px: int) -> Pictures:
    """A picture of each place. It is black where `jpegs` lack a cell."""
    pictures = np.zeros((len(where), side_px, side_px, 3), np.uint8)
    cells = cells_round(where, side_px).ravel()
    uses = np.unique(np.column_stack([cells, np.arange(len(cells)) // len(_CORNERS)]), axis=0)
    uses = uses[np.isin(uses[:, 0], [*jpegs])]
    steps_px = steps_m(where[uses[:, 1]], _middles(uses[:, 0])) / [PIXEL_M, -PIXEL_M]
    corners_px = np.rint(steps_px + (side_px - CELL_PX) / 2).astype(int)
    decoded = None
    for (cell, row), (left, top) in zip(uses.tolist(), corners_px.tolist(), strict=True):
        if cell != decoded:
            decoded, pixels = cell, simplejpeg.decode_jpeg(jpegs[cell])
        part = pixels[max(-top, 0) : max(side_px - top, 0), max(-left, 0) : max(side_px - left, 0)]
        pictures[row, max(top, 0) :, max(left, 0) :][: len(part), : part.shape[1]] = part
    return pictures


def _width_deg(rows: NDArray) -> Floats:
    return _STEP_DEG / np.cos(np.radians((rows + 0.5) * _STEP_DEG - 90))


def _middles(cells: Cells) -> Floats:
    rows, columns = np.divmod(cells, _COLUMNS)
    return places((columns + 0.5) * _width_deg(rows) - 180, (rows + 0.5) * _STEP_DEG - 90)
