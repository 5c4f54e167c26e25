"""Gathers the crops of many tiles into full batches for the marker network."""

import threading
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.cascade import Band, judge
from pool_assets.detector.engine import Engine
from pool_assets.detector.marks import NO_MARKS, Marks
from pool_assets.networks.runtime import in_batches

# Enough that the doubtful ones among them about fill a batch of their own.
_LEAST_CROPS = 80


class MarkerQueue:
    """The thread that fills a batch judges it, so crops never pile up."""

    def __init__(self, engine: Engine, band: Band) -> None:
        self._band, self._lock = band, threading.Lock()
        self._marker = partial(in_batches, engine.marker, size=engine.crops_at_once)
        self._at_once = max(engine.crops_at_once, _LEAST_CROPS)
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
            full = len(marks) - len(marks) % self._at_once
            self._marks, self._crops = marks[full:], crops[full:]
        self._judge(marks[:full], crops[:full])

    def finish(self) -> Marks:
        """Every mark, in an order that does not depend on the threads."""
        self._judge(self._marks, self._crops)
        marks = np.concatenate(self._settled)
        return marks[np.lexsort((marks["x"], marks["y"]))]

    def _judge(self, marks: Marks, crops: NDArray[np.uint8]) -> None:
        if len(marks):
            self._settled.append(judge(marks, crops, self._marker, self._band))
