"""The cascade: screen every pixel, then judge small crops around the doubtful marks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.adjacent_pools import split_twins
from pool_assets.detector.marks import (
    CELL_PX,
    CROP_PX,
    Marks,
    logit,
    marks_above,
    marks_of_cells,
    sigmoid,
)
from pool_assets.detector.nms import suppress_marks
from pool_assets.networks.runtime import Network

_SURE_SCORE = 0.88
PADDING_PX = CROP_PX // 2
"""The cascade takes pictures with this much border, so that every mark has a whole crop."""


@dataclass(frozen=True)
class Band:
    """Which screening scores count as doubtful, and how much the marker network's say weighs."""

    floor: float = 0.1
    """Marks from here up to `low` are not judged, and are kept only for reviewers."""
    low: float = 0.2
    high: float = _SURE_SCORE
    marker_weight: float = 0.6

    def doubtful(self, marks: Marks) -> NDArray[np.bool_]:
        return (marks["screen_score"] >= self.low) & (marks["screen_score"] < self.high)


def crop_corners(marks: Marks, picture: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The top and left of each mark's crop, kept inside the picture."""
    height_px, width_px = picture.shape[:2]
    tops = np.clip(np.rint(marks["y"]) - CROP_PX // 2, 0, height_px - CROP_PX)
    lefts = np.clip(np.rint(marks["x"]) - CROP_PX // 2, 0, width_px - CROP_PX)
    return tops.astype(np.intp), lefts.astype(np.intp)


def cut_crops(marks: Marks, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    windows = np.lib.stride_tricks.sliding_window_view(picture, (CROP_PX, CROP_PX, 3))
    return windows[(*crop_corners(marks, picture), 0)]


def screen(
    network: Network, picture: Any, band: Band, cut: Callable[[Marks, Any], NDArray] = cut_crops
) -> Marks:
    """The candidates in an H × W × 3 picture. `cut` fetches crops from wherever it is held."""
    marks = suppress_marks(marks_above(network(picture[None])[0], band.floor))
    tops, lefts = crop_corners(marks, picture)
    centred = np.hypot(marks["x"] - lefts - CROP_PX / 2, marks["y"] - tops - CROP_PX / 2) < 1
    sure = centred & (marks["score"] >= _SURE_SCORE)
    parted = split_twins(marks[sure], cut(marks[sure], picture))
    return suppress_marks(np.concatenate([parted, marks[~sure]]))


def judge(marks: Marks, grids: NDArray, band: Band) -> Marks:
    """Weigh in the marker network's outputs for the crops of these marks."""
    first = CROP_PX // CELL_PX // 2 - 1
    middle = grids[:, :, first : first + 2, first : first + 2].reshape(len(marks), 4, 4)
    best = middle[:, 0].argmax(axis=1)
    seen = marks_of_cells(middle[np.arange(len(marks)), :, best], best // 2 - 1, best % 2 - 1)
    judged = marks.copy()
    judged["marker_score"] = seen["score"]
    judged["score"] = sigmoid(
        band.marker_weight * logit(seen["score"])
        + (1 - band.marker_weight) * logit(marks["screen_score"])
    )
    # A mark beside a pool moves onto it, and is then suppressed as a repeat.
    found = seen["score"] > 0.5
    for axis in ("x", "y"):
        judged[axis][found] += seen[axis][found]
    return judged
