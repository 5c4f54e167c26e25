"""Finding no-data by its value, whether or not the file declares one.

Mosaics often have a plain black, white or magenta collar and no tag to say so. Deep shadows and
burnt-out roofs have the same values, so an undeclared patch must also be large or reach an edge.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.imagery.obscured import may_be_obscured
from pool_assets.imagery.pixels import SAMPLE_STEP_PX, Mask, interleaved

_SPECK_M2 = 25
_LARGEST_SHADOW_M2 = 1_000
_LARGEST_ROOF_M2 = 50_000
# Lossy compression leaves a collar a little off black or white.
_JPEG_NOISE = 2
# Exports mark no data with -999, -9999 or their type's extreme, and often fail to say so.
_LOWEST_VALUE = -999


@dataclass(frozen=True)
class Fill:
    """Values that, in every colour band, mean no data. NaN is written as `low` and `high` NaN."""

    low: float
    high: float
    smallest_inland_m2: float
    lacks_green: bool = False
    """The green band has the opposite values, which turns white into magenta."""

    def matches(self, values: NDArray[Any]) -> Mask:
        if self.lacks_green:
            return (values[::2].min(axis=0) >= self.low) & (values[1] <= self.high - self.low)
        if np.isnan(self.low):
            return np.isnan(values).any(axis=0)
        if values.dtype == np.uint8 and values.strides[0] == 1 and len(values) == 3:
            # NumPy is slow to reduce along the bands when they are interleaved.
            return cv2.inRange(interleaved(values), (self.low,) * 3, (self.high,) * 3) > 0
        low, high = values.dtype.type(self.low), values.dtype.type(self.high)
        return (values.min(axis=0) >= low) & (values.max(axis=0) <= high)


def fills_of(dtype: str, nodata: float | None) -> tuple[Fill, ...]:
    noise = _JPEG_NOISE if dtype == "uint8" else 0
    fills = [Fill(0, noise, _LARGEST_SHADOW_M2)]
    if np.issubdtype(dtype, np.integer):
        white = np.iinfo(dtype).max
        fills.append(Fill(white - noise, white, _LARGEST_ROOF_M2))
        if (lowest := np.iinfo(dtype).min) < _LOWEST_VALUE:
            fills.append(Fill(lowest, _LOWEST_VALUE, 0))
    else:
        fills += [Fill(np.nan, np.nan, 0), Fill(-np.inf, _LOWEST_VALUE, 0), Fill(1e9, np.inf, 0)]
    if dtype == "uint8":
        fills.append(Fill(255 - noise, 255, _LARGEST_SHADOW_M2, lacks_green=True))
    if nodata is not None and not np.isnan(nodata):
        fills.append(Fill(nodata, nodata, 0))
    return tuple(fills)


def find_fill(
    values: NDArray[Any],
    fills: tuple[Fill, ...],
    pixel_m2: float,
    at_edge: tuple[bool, bool, bool, bool],
) -> Mask | None:
    """The pixels that hold no data, or None. Ordinary ground costs one look at a sparse sample.

    `at_edge` tells whether the window's left, top, right and bottom are the raster's own.
    """
    height, width = values.shape[1:]
    rows, cols = _sample_positions(height), _sample_positions(width)
    sample = values[:, rows[:, None], cols]
    found = None
    for fill in fills:
        hits = fill.matches(sample)
        if not hits.any():
            continue
        seeds = _fill_patches(hits, fill, pixel_m2 * height * width / hits.size, at_edge)
        if not seeds.any():
            continue
        matches = fill.matches(values)
        if not matches.all():
            count, patches = cv2.connectedComponents(matches.view(np.uint8), connectivity=4)
            labels = np.asarray(patches, np.int32)
            chosen = np.zeros(count, bool)
            chosen[labels[np.ix_(rows, cols)][seeds]] = True
            matches = chosen.take(labels)
        found = matches if found is None else found | matches
    return found


def may_hold_fill(
    sample: NDArray[Any],
    fills: tuple[Fill, ...],
    pixel_m2: float,
    at_edge: tuple[bool, bool, bool, bool],
) -> bool:
    """Whether a reader might find any gap in a window, given one pixel in `SAMPLE_STEP_PX`."""
    if may_be_obscured(sample, pixel_m2):
        return True
    sample_m2 = pixel_m2 * SAMPLE_STEP_PX**2
    matches = ((fill.matches(sample), fill) for fill in fills)
    return any(h.any() and _fill_patches(h, fill, sample_m2, at_edge).any() for h, fill in matches)


def _sample_positions(length: int) -> NDArray[np.int64]:
    return np.append(np.arange(0, length - 1, SAMPLE_STEP_PX), length - 1)


def _fill_patches(
    hits: Mask, fill: Fill, sample_m2: float, at_edge: tuple[bool, bool, bool, bool]
) -> Mask:
    # A collar that reaches into an inner window cuts off a corner of it, or crosses it. So may
    # one roof, if the window is small.
    is_wide = hits.size * sample_m2 >= fill.smallest_inland_m2
    if hits.all() and (is_wide or any(at_edge)):
        return hits
    _, patches, stats, _ = cv2.connectedComponentsWithStats(hits.view(np.uint8), connectivity=4)
    left, top, width, height, samples = stats.T
    sides = np.array(
        [left == 0, top == 0, left + width == hits.shape[1], top + height == hits.shape[0]]
    )
    from_outside = sides[list(at_edge)].any(axis=0) | (is_wide & (sides.sum(axis=0) >= 2))
    area_m2 = samples * sample_m2
    is_fill = (samples >= 3) & (area_m2 >= _SPECK_M2)
    is_fill &= from_outside | (area_m2 >= fill.smallest_inland_m2)
    return is_fill[patches] & hits
