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
from pool_assets.imagery.pixels import assemble, overlap
from pool_assets.imagery.warp import draw

# A small pool is fainter in a draft, so the screening network's floor is lowered.
_FLOOR_SHARE = 0.6
_DOUBTFUL_SCORES = (0.2, 0.95)
_SURE_CLASS = 0.6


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


def doubtful_marks(engine: Engine, picture: Any, scale: NDArray) -> Marks:
    """A draft's marks that may or may not be pools, or that seem not to be plain, clear ones."""
    band = engine.screener.band
    floor = band.floor * _FLOOR_SHARE
    screener = replace(engine.screener, band=replace(band, floor=floor, low=floor))
    queue, marks = MarkerQueue(engine, screener.band), screener.marks(picture, scale)
    queue.add(marks, screener.crops(marks, picture, scale))
    marks = queue.finish()
    is_plain = [(marks[n] == 0) & (marks[f"{n}_confidence"] >= _SURE_CLASS) for n in CLASSES]
    is_sure = np.all(is_plain, axis=0) & (marks["score"] > _DOUBTFUL_SCORES[1])
    return marks[(marks["score"] >= _DOUBTFUL_SCORES[0]) & ~is_sure]
