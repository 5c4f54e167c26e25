"""Gathers the crops of many tiles into full batches for the marker network."""

import threading

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.cascade import Band, look_again, needs_second_look, weigh_in
from pool_assets.detector.engine import Engine
from pool_assets.detector.marks import NO_MARKS, Marks


class MarkerQueue:
    """The thread that fills a batch judges it, so crops never pile up."""

    def __init__(self, engine: Engine, band: Band) -> None:
        self._band, self._marker, size = band, engine.marker, engine.crops_at_once
        self._first_looks, self._second_looks = _Backlog(size), _Backlog(size)
        self._settled = [NO_MARKS]

    def add(self, marks: Marks, crops: NDArray[np.uint8]) -> None:
        """`crops` are those of the marks that are to be judged."""
        is_judged = self._band.is_judged(marks)
        self._settled.append(marks[~is_judged])
        if batches := self._first_looks.fill(marks[is_judged], crops):
            self._look(*batches)

    def finish(self) -> Marks:
        """Every mark, in an order that does not depend on the threads."""
        if rest := self._first_looks.rest():
            self._look(*rest)
        if rest := self._second_looks.rest():
            self._look_again(*rest)
        marks = np.concatenate(self._settled)
        return marks[np.lexsort((marks["x"], marks["y"]))]

    def _look(self, marks: Marks, crops: NDArray) -> None:
        grids = self._marker(crops)
        judged = weigh_in(marks, grids, self._band)
        again = needs_second_look(judged, self._band)
        self._settled.append(judged[~again])
        if batches := self._second_looks.fill(marks[again], crops[again], grids[again]):
            self._look_again(*batches)

    def _look_again(self, marks: Marks, crops: NDArray, grids: NDArray) -> None:
        self._settled.append(look_again(marks, crops, grids, self._marker, self._band))


class _Backlog:
    """Rows of several arrays, which wait until they fill a batch."""

    def __init__(self, batch_size: int) -> None:
        self._size, self._lock = batch_size, threading.Lock()
        self._waiting: list[NDArray] = []

    def fill(self, *added: NDArray) -> list[NDArray]:
        """The arrays' rows that now make whole batches, or nothing."""
        with self._lock:
            pairs = zip(self._waiting or [rows[:0] for rows in added], added, strict=True)
            arrays = [np.concatenate(pair) for pair in pairs]
            full = len(arrays[0]) // self._size * self._size
            self._waiting = [rows[full:] for rows in arrays]
        return [rows[:full] for rows in arrays if full]

    def rest(self) -> list[NDArray]:
        return [rows for rows in self._waiting if len(rows)]
