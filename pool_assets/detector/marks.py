"""Turns the networks' cells into marks: possible pools, in pixels of `PIXEL_M`."""

import numpy as np
from numpy.typing import NDArray

PIXEL_M = 0.3
CELL_PX = 16
CROP_PX = 64
POOL_TYPES = ("in_ground", "above_ground", "spa")
CONDITIONS = ("clear", "green", "empty", "covered")
CLASSES = {"type": POOL_TYPES, "condition": CONDITIONS}
CLASS_OUTPUTS = {"type": slice(4, 7), "condition": slice(7, 11)}
"""Where the marker network gives the classes' logits, after a cell's first four outputs."""

_JUDGED = ("marker_score", "type", "condition", "type_confidence", "condition_confidence")
MARK = np.dtype([(name, float) for name in ("x", "y", "size_m", "score", "screen_score", *_JUDGED)])
"""`type` and `condition` are numbers in `CLASSES`. What no network has said is NaN."""
Marks = NDArray[np.void]
NO_MARKS = np.zeros(0, MARK)


def sigmoid(logits: NDArray) -> NDArray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def logit(chance: NDArray | float) -> NDArray:
    clipped = np.clip(chance, 1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))


def marks_of_cells(cells: NDArray, rows: NDArray, columns: NDArray) -> Marks:
    """One mark for each row of network outputs, given the cells that they came from."""
    marks = np.zeros(len(cells), MARK)
    marks["x"] = (columns + 0.5 + cells[:, 1]) * CELL_PX
    marks["y"] = (rows + 0.5 + cells[:, 2]) * CELL_PX
    marks["size_m"] = np.exp(np.clip(cells[:, 3], -2, 3)) * CELL_PX * PIXEL_M
    marks["score"] = marks["screen_score"] = sigmoid(cells[:, 0])
    marks[list(_JUDGED)] = np.nan
    return marks


def marks_above(grid: NDArray, least_score: float) -> Marks:
    """The marks of a 4 × rows × columns network output that reach a score."""
    rows, columns = np.nonzero(grid[0] >= logit(least_score))
    return marks_of_cells(grid[:, rows, columns].T, rows, columns)
