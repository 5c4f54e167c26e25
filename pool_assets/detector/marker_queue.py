"""Gathers the crops of many tiles into full batches for the marker network."""

import threading

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.cascade import Band, judge
from pool_assets.detector.engine import Engine
from pool_assets.detector.marks import NO_MARKS, Marks


class MarkerQueue:
    """The thread that fills a batch judges it, so crops never pile up."""

    def __init__(self, engine: Engine, band: Band) -> None:
        self._engine, self._band, self._lock = engine, band, threading.Lock()
        side_px = len(engine.screener.layout.crop_offsets_px)
        self._marks, self._crops = NO_MARKS, np.empty((0, side_px, side_px, 3), np.uint8)
        self._settled = [NO_MARKS]

    def add(self, marks: Marks, crops: NDArray[np.uint8]) -> None:
        """`crops` are those of the marks that are to be judged."""
        is_judged = self._band.is_judged(marks)
        self._settled.append(marks[~is_judged])
        with self._lock:
            marks = np.concatenate([self._marks, marks[is_judged]])
            crops = np.concatenate([self._crops, crops])
            full = len(marks) - len(marks) % self._engine.crops_at_once
            self._marks, self._crops = marks[full:], crops[full:]
        self._judge(marks[:full], crops[:full])

    def finish(self) -> Marks:
        """Every mark, in an order that does not depend on the threads."""
        self._judge(self._marks, self._crops)
        marks = np.concatenate(self._settled)
        return marks[np.lexsort((marks["x"], marks["y"]))]

    def _judge(self, marks: Marks, crops: NDArray[np.uint8]) -> None:
        if count := len(marks):
            engine, size = self._engine, self._engine.crops_at_once
            if count < size:
                crops = np.resize(crops, (size, *crops.shape[1:]))
            grids = [engine.marker(crops[first : first + size]) for first in range(0, count, size)]
            self._settled.append(judge(marks, np.concatenate(grids)[:count], self._band))
