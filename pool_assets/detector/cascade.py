"""The cascade: screen every pixel, then judge a crop round each mark."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.adjacent_pools import split_adjacent
from pool_assets.detector.layout import FIRST, LAYOUTS, Layout
from pool_assets.detector.marks import (
    CLASS_OUTPUTS,
    Marks,
    logit,
    marks_above,
    marks_of_cells,
    sigmoid,
)
from pool_assets.detector.nms import suppress_marks
from pool_assets.detector.resampling import CpuResampler, Resampler
from pool_assets.networks.runtime import Network

_SURE_SCORE = 0.88
_DOUBTFUL_SCORES = (0.25, 0.85)
_SURE_CONDITION = 0.75
# Any smaller, and bilinear resizing would skip most of the pixels. Halving averages them all.
_LEAST_BILINEAR_SCALE = 0.35
PADDING_PX = max(layout.crop_reach_px for layout in LAYOUTS.values())
"""The cascade takes pictures with this much border, so that every mark has a whole crop."""
UNSCALED = np.ones(2)


@dataclass(frozen=True)
class Band:
    """Which screening scores are judged, and how the two networks' logits make a chance."""

    floor: float = 0.05
    """Marks from here up to `low` are not judged, and are kept only for reviewers."""
    low: float = 0.05
    high: float = 1.0
    """Marks above this are not judged."""
    marker_weight: float = 0.7
    gain: float = 1.0
    bias: float = 0.0
    looks_twice: bool = False
    """Whether a doubtful mark's crop is judged again in a mirror, and the answers averaged."""

    def is_judged(self, marks: Marks) -> NDArray[np.bool_]:
        return (marks["screen_score"] >= self.low) & (marks["screen_score"] <= self.high)

    def chance(self, marks: Marks) -> NDArray:
        screen, marker = logit(marks["screen_score"]), logit(marks["marker_score"])
        return sigmoid(self.gain * (screen + self.marker_weight * (marker - screen)) + self.bias)


@dataclass(frozen=True)
class Screener:
    """Finds marks and their crops. `scale` is a picture's pixel size over `PIXEL_M`, in x and y."""

    network: Network
    band: Band
    layout: Layout
    resampler: Resampler = field(default_factory=CpuResampler)

    def marks(self, picture: Any, scale: NDArray = UNSCALED) -> Marks:
        seen, factors = picture, scale / self.layout.screen_step_px
        while factors[0] < _LEAST_BILINEAR_SCALE:
            seen, factors = self.resampler.resize(seen, 0.5, 0.5), 2 * factors
        if (factors != 1).any():
            seen = self.resampler.resize(seen, *factors)
        marks = suppress_marks(marks_above(self.network(seen[None])[0], self.band.floor))
        sure = marks["score"] >= _SURE_SCORE
        parted = split_adjacent(marks[sure], self._cut(marks[sure], picture, scale, FIRST))
        return suppress_marks(np.concatenate([parted, marks[~sure]]))

    def crops(self, marks: Marks, picture: Any, scale: NDArray = UNSCALED) -> NDArray[np.uint8]:
        """The crops of those marks that are to be judged."""
        return self._cut(marks[self.band.is_judged(marks)], picture, scale, self.layout)

    def _cut(self, marks: Marks, picture: Any, scale: NDArray, layout: Layout) -> NDArray:
        columns = (marks["x"][:, None] + layout.crop_offsets_px) / scale[0]
        rows = (marks["y"][:, None] + layout.crop_offsets_px) / scale[1]
        return self.resampler.crops(picture, columns, rows)


def middle_cells(grids: Any) -> Any:
    """The one or four cells at the mark, of the marker network's N × outputs × side × side."""
    side = grids.shape[-1]
    middle = slice((side - 1) // 2, side // 2 + 1)
    return grids[:, :, middle, middle]


def judge(marks: Marks, crops: NDArray[np.uint8], marker: Network, band: Band) -> Marks:
    """The marks, scored and named from their crops by a marker network that takes any number."""
    grids = marker(crops)
    judged = weigh_in(marks, grids, band)
    if (again := needs_second_look(judged, band)).any():
        judged[again] = look_again(marks[again], crops[again], grids[again], marker, band)
    return judged


def needs_second_look(judged: Marks, band: Band) -> NDArray[np.bool_]:
    least, most = _DOUBTFUL_SCORES
    is_unsure = (judged["score"] < most) | (judged["condition_confidence"] < _SURE_CONDITION)
    return band.looks_twice & (judged["score"] > least) & is_unsure


def look_again(marks: Marks, crops: NDArray, grids: NDArray, marker: Network, band: Band) -> Marks:
    """Weigh in the mean of the first look's outputs and those for the crops in a mirror."""
    mirrored = marker(crops.swapaxes(1, 2)).swapaxes(2, 3)
    # The mirror has swapped the x and y offsets too.
    mirrored[:, [1, 2]] = mirrored[:, [2, 1]]
    return weigh_in(marks, (grids + mirrored) / 2, band)


def weigh_in(marks: Marks, grids: NDArray, band: Band) -> Marks:
    """Weigh in the marker network's outputs for the crops of these marks."""
    side = middle_cells(grids).shape[-1]
    middle = middle_cells(grids).reshape(len(marks), -1, side**2)
    best = middle[:, 0].argmax(axis=1)
    outputs = middle[np.arange(len(marks)), :, best]
    seen = marks_of_cells(outputs, best // side - side / 2, best % side - side / 2)
    judged = marks.copy()
    judged["marker_score"] = seen["score"]
    judged["score"] = band.chance(judged)
    # A mark beside a pool moves onto it, and is then suppressed as a repeat.
    found = (seen["score"] > 0.5) & (marks["screen_score"] < _SURE_SCORE)
    for axis in ("x", "y"):
        judged[axis][found] += seen[axis][found]
    for name, channels in CLASS_OUTPUTS.items():
        if (logits := outputs[:, channels]).size:
            judged[name] = logits.argmax(axis=1)
            judged[f"{name}_confidence"] = 1 / np.exp(logits.T - logits.max(axis=1)).sum(axis=0)
    return judged
