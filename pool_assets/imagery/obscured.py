"""Ground hidden by cloud or snow, or left out behind a server's "no imagery" picture.

It is found in a sparse sample. Cloud and snow are white and smooth, and so is a warehouse's roof;
but a roof has sharp, square edges, and a limit to its size.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.imagery.pixels import SAMPLE_STEP_PX, Mask, Pixels

_BRIGHT = 212
_SMALLEST_M2 = 10_000
_LARGEST_ROOF_M2 = 100_000
_SERVER_TILE_SAMPLES = 256 // SAMPLE_STEP_PX
# A patch that a window's edge cuts is looked at again, as far as this, if so much of it is cut.
_SECOND_LOOK_M = 700
_LONG_CUT_M = 80
_THIN_CLOUD_M = 20
_POOL_STEP_PX = 4
_SAMPLED = np.s_[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX]
_SQUARE = np.ones((3, 3), np.uint8)

Sample = NDArray[np.uint8]


@dataclass(frozen=True)
class _Patch:
    """Adjoining samples that are all white, or all of one flat grey. `box` bounds them."""

    mask: Mask
    box: Window
    is_flat: bool


def may_be_obscured(sample: Sample, pixel_m2: float) -> bool:
    """Whether `without_obscured` might hide any of a window, given its sparse sample."""
    spacing_m = math.sqrt(pixel_m2) * SAMPLE_STEP_PX
    missing = np.zeros(sample.shape[1:], bool)
    return any(
        _hides_ground(patch, sample, missing, spacing_m) or _is_cut(patch, spacing_m)
        for patch in _patches(sample, ~missing, spacing_m)
    )


def without_obscured(pixels: Pixels, pixel_m2: float, read: Callable[[Window], Pixels]) -> Pixels:
    """The same values, with obscured ground invalid. `read` gives the ground around them."""
    spacing_m = math.sqrt(pixel_m2) * SAMPLE_STEP_PX
    sample, missing = _sample_of(pixels)
    hidden = np.zeros_like(missing)
    for patch in _patches(sample, ~missing, spacing_m):
        if pixels.valid is not None and pixels.valid[_SAMPLED][patch.mask].mean() < 0.03:
            # A white collar, whose edge is known exactly.
            continue
        if _hides_ground(patch, sample, missing, spacing_m, pixels.window) or (
            _is_cut(patch, spacing_m) and _goes_on(patch, pixels.window, spacing_m, read)
        ):
            hidden |= _with_fringe(patch, sample, spacing_m)
    if not hidden.any():
        return pixels
    shown = ~_enlarged(hidden, SAMPLE_STEP_PX, pixels.window)
    red, green, blue = pixels.values[:3, ::_POOL_STEP_PX, ::_POOL_STEP_PX].astype(np.int16)
    # A pool that shows through, in a gap too small for the sample, is still found.
    if (is_cyan := np.minimum(green + 10, blue) - red > 35).any():
        shown |= _enlarged(_grown(is_cyan, 3), _POOL_STEP_PX, pixels.window)
    return replace(pixels, valid=shown if pixels.valid is None else shown & pixels.valid)


def _sample_of(pixels: Pixels) -> tuple[Sample, Mask]:
    """The sample, and where it has no data. A cloud's burnt-out middle passes for a collar."""
    sample = np.ascontiguousarray(pixels.values[:3, *_SAMPLED])
    if pixels.valid is None:
        return sample, np.zeros(sample.shape[1:], bool)
    return sample, ~pixels.valid[_SAMPLED] & (sample.min(axis=0) < 250)


def _patches(sample: Sample, usable: Mask, spacing_m: float) -> Iterator[_Patch]:
    red, green, blue = sample.astype(np.int16)
    darkest = sample.min(axis=0)
    # Sand, salt and concrete are warm. Cloud is neutral, and snow neutral or bluish.
    is_cool = (red - blue <= np.where(darkest > 238, 12, 6)) & (blue - red <= 30)
    is_white = usable & is_cool & (darkest >= 185) & (np.abs(2 * green - red - blue) <= 14)
    is_grey = usable & (darkest >= 60) & (sample.max(axis=0) - darkest <= 14)
    # JPEG keeps a flat picture exactly flat, and ground never is. Closing takes in its lettering.
    is_flat = is_grey & (cv2.morphologyEx(sample[1], cv2.MORPH_GRADIENT, _SQUARE) == 0)
    least = _LONG_CUT_M / spacing_m * 2
    if is_flat.sum() >= least:
        for level in np.flatnonzero(np.bincount(green[is_flat]) >= least).tolist():
            even = cv2.morphologyEx(
                (is_grey & (green == level)).view(np.uint8), cv2.MORPH_OPEN, _SQUARE
            )
            lettered = cv2.morphologyEx(even, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
            yield from _components(np.asarray(lettered > 0), least, is_flat=True)
    mostly_white = cv2.medianBlur(is_white.view(np.uint8), 5) > 0
    for patch in _components(mostly_white, least, is_flat=False):
        across = patch.mask[:, 1:] & patch.mask[:, :-1]
        steps = np.abs(np.diff(green, axis=1))[across]
        if np.mean(green[patch.mask] >= _BRIGHT) >= 0.3 and (steps <= 14).sum() >= 0.6 * steps.size:
            yield patch


def _components(mask: Mask, least: float, is_flat: bool) -> Iterator[_Patch]:
    if mask.sum() >= least:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
        for label in (np.flatnonzero(stats[1:, 4] >= least) + 1).tolist():
            yield _Patch(labels == label, Window(*stats[label, :4].tolist()), is_flat)


def _hides_ground(
    patch: _Patch, sample: Sample, missing: Mask, spacing_m: float, window: Window | None = None
) -> bool:
    area_m2 = patch.mask.sum() * spacing_m**2
    if patch.is_flat and _fills_server_tiles(patch, window):
        return True
    if area_m2 < _SMALLEST_M2:
        return False
    if area_m2 >= _LARGEST_ROOF_M2 or (patch.is_flat and sample[1][patch.mask].mean() < 232):
        return True
    rim = _grown(patch.mask, 1) & ~patch.mask
    if rim.sum() * spacing_m < _LONG_CUT_M:
        return False
    if _grown(missing, 1)[rim].mean() >= 0.45:
        # No roof is so much of the imagery's edge.
        return True
    bright = (_grown(patch.mask, 1) & (sample[1] >= _BRIGHT)).view(np.uint8)
    outlines = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    solid = cv2.drawContours(np.zeros_like(bright), outlines, -1, 1, cv2.FILLED) > 0
    edge = solid & _grown(~solid, 1) & ~_grown(missing, 1)
    steps = cv2.morphologyEx(sample[1], cv2.MORPH_GRADIENT, _SQUARE)[edge]
    is_soft = (steps < 25).sum() > 0.6 * steps.size
    return bool(is_soft or _squareness(solid) < 0.45)


def _fills_server_tiles(patch: _Patch, window: Window | None) -> bool:
    (height, width), box = patch.mask.shape, patch.box
    origin = (0, 0) if window is None else (window.col_off, window.row_off)
    return int(patch.mask.sum()) >= 0.8 * _SERVER_TILE_SAMPLES**2 and all(
        side in (0, length) or (offset // SAMPLE_STEP_PX + side) % _SERVER_TILE_SAMPLES == 0
        for offset, start, extent, length in zip(
            origin,
            (box.col_off, box.row_off),
            (box.width, box.height),
            (width, height),
            strict=True,
        )
        for side in (start, start + extent)
    )


def _squareness(mask: Mask) -> float:
    """Near 1 if the outline runs in two directions at right angles, and near 0 if it curves."""
    smooth = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8)
    slope = cv2.Scharr(smooth, -1, 1, 0) + 1j * cv2.Scharr(smooth, -1, 0, 1)
    strength = np.abs(slope) ** 2
    return float(np.abs((strength * np.exp(4j * np.angle(slope))).sum()) / (strength.sum() + 1e-9))


def _cuts(patch: _Patch) -> NDArray[np.int64]:
    """How many of its samples lie on the window's left, top, right and bottom."""
    mask = patch.mask
    return np.array([side.sum() for side in (mask[:, 0], mask[0], mask[:, -1], mask[-1])])


def _is_cut(patch: _Patch, spacing_m: float) -> bool:
    return bool(_cuts(patch).sum() * spacing_m >= _LONG_CUT_M)


def _goes_on(
    patch: _Patch, window: Window, spacing_m: float, read: Callable[[Window], Pixels]
) -> bool:
    """Whether a cut patch proves to hide ground, when seen with what lies beyond the cut."""
    box = patch.box
    sizes = np.tile([box.width, box.height], 2)
    beyond = np.maximum(round(_SECOND_LOOK_M / spacing_m) - sizes, 4)
    left, top, right, bottom = np.where(_cuts(patch) > 0, beyond, 4).tolist()
    wider = Window(
        window.col_off + (box.col_off - left) * SAMPLE_STEP_PX,
        window.row_off + (box.row_off - top) * SAMPLE_STEP_PX,
        (left + box.width + right) * SAMPLE_STEP_PX,
        (top + box.height + bottom) * SAMPLE_STEP_PX,
    )
    sample, missing = _sample_of(read(wider))
    known = patch.mask[box.toslices()]
    place = Window(left, top, box.width, box.height).toslices()
    return any(
        (whole.mask[place] & known).any()
        and _hides_ground(whole, sample, missing, spacing_m, wider)
        for whole in _patches(sample, ~missing, spacing_m)
    )


def _with_fringe(patch: _Patch, sample: Sample, spacing_m: float) -> Mask:
    if patch.is_flat:
        return patch.mask
    is_pale = sample.min(axis=0) >= 150
    return _grown(patch.mask, 1) | (_grown(patch.mask, round(_THIN_CLOUD_M / spacing_m)) & is_pale)


def _grown(mask: Mask, samples: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), _SQUARE, iterations=samples) > 0)


def _enlarged(mask: Mask, step_px: int, window: Window) -> Mask:
    return mask.repeat(step_px, axis=1).repeat(step_px, axis=0)[: window.height, : window.width]
