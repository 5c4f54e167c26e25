"""Scanning a tile service from a coarser zoom, which takes a quarter of the requests.

The cascade runs on that draft first. Fine tiles are fetched only where its answer is in doubt.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.detector.engine import Engine
from pool_assets.detector.marker_queue import MarkerQueue
from pool_assets.detector.marks import CLASSES, Marks
from pool_assets.imagery import Pixels, Raster, Reader
from pool_assets.imagery.pixels import assemble
from pool_assets.imagery.warp import draw
from pool_assets.imagery.windows import cells_of, overlap

# A small pool is fainter in a draft, so the screening network's floor is lowered.
_FLOOR_SHARE = 0.6
_DOUBTFUL_SCORES = (0.2, 0.95)
_SURE_CLASS = 0.6
# A doubtful mark gets fine pixels in a square this wide.
_SHARP_PX = 20


class DraftReader(Reader):
    """Reads a raster's windows from its draft, enlarged."""

    def __init__(self, raster: Raster, draft: Raster) -> None:
        super().__init__(raster)
        self._draft = draft.open()

    def close(self) -> None:
        self._draft.close()
        super().close()

    def read(self, window: Window, *, all_bands: bool = False) -> Pixels:
        inside = overlap(window, self.raster.window)
        drawn = inside and draw(inside, self.raster, self._draft.raster, self._draft.read)
        if drawn is None or drawn.error:
            return super().read(window)
        return drawn if inside == window else assemble(window, [drawn], 3)


def draft_marks(engine: Engine, picture: Any, scale: NDArray) -> Marks:
    """A draft's marks, judged, down to fainter ones than a scan keeps."""
    band = engine.screener.band
    floor = band.floor * _FLOOR_SHARE
    screener = replace(engine.screener, band=replace(band, floor=floor, low=floor))
    queue, marks = MarkerQueue(engine, screener.band), screener.marks(picture, scale)
    queue.add(marks, screener.crops(marks, picture, scale))
    return queue.finish()


def doubtful_cells(marks: Marks, window: Window, scale: NDArray, raster: Raster) -> set[Window]:
    """The server's fine tiles under marks that may be no pool, or not a plain, clear one."""
    is_plain = [(marks[n] == 0) & (marks[f"{n}_confidence"] >= _SURE_CLASS) for n in CLASSES]
    is_sure = np.all(is_plain, axis=0) & (marks["score"] > _DOUBTFUL_SCORES[1])
    marks = marks[(marks["score"] >= _DOUBTFUL_SCORES[0]) & ~is_sure]
    side_px = round(_SHARP_PX / scale.min())
    corners = np.column_stack([marks["x"], marks["y"]]) / scale - side_px / 2
    boxes = (
        overlap(Window(left, top, side_px, side_px), raster.window)
        for left, top in (corners + window.flatten()[:2]).astype(int).tolist()
    )
    return {cell for box in boxes if box for cell in cells_of(box, raster.block_shape)}
