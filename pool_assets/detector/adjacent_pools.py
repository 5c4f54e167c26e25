"""Tells two pools side by side from one.

Pools across a lot line share a cell or two, and the networks then often mark the middle.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import CROP_PX, PIXEL_M, Marks

_LEAST_BLUENESS = 25
_LEAST_WATER_M2 = 12
# A spa is much smaller than its pool, and a pool cut by a shadow is ragged or hardly parted.
_LEAST_AREA_RATIO = 0.45
_LEAST_SOLIDITY = 0.9
_BRIDGED_GAP_PX = 3
_REACH_M = 6.5


def split_adjacent(marks: Marks, crops: NDArray[np.uint8]) -> Marks:
    """Replace each mark whose crop shows two like bodies of water with a mark on each."""
    if not len(marks):
        return marks
    water = _water(crops)
    # Tracing outlines costs a tenth of labelling, and most crops have one large body at most.
    outlines = cv2.findContours(water, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    _, top, width, height = np.array([*map(cv2.boundingRect, outlines)], int).reshape(-1, 4).T
    is_large = width * height * PIXEL_M**2 >= _LEAST_WATER_M2
    several = np.bincount(top[is_large] // CROP_PX, minlength=len(marks)) > 1
    if not several.any():
        return marks
    water = water.reshape(-1, CROP_PX, CROP_PX)[several].reshape(-1, CROP_PX)
    return np.concatenate([marks[~several], _split(marks[several], water)])


def _split(marks: Marks, water: NDArray) -> Marks:
    # The crops stand in one column, so that one pass labels them all.
    _, bodies, stats, centres = cv2.connectedComponentsWithStats(water, connectivity=4)
    areas_m2 = stats[:, cv2.CC_STAT_AREA] * PIXEL_M**2
    owners = (centres[:, 1] // CROP_PX).astype(int)
    offsets_px = centres % CROP_PX + 0.5 - CROP_PX / 2
    is_near = (areas_m2 >= _LEAST_WATER_M2) & (np.hypot(*offsets_px.T) * PIXEL_M < _REACH_M)
    near = np.flatnonzero(is_near[1:]) + 1
    single, pairs = np.ones(len(marks), bool), []
    for owner in np.flatnonzero(np.bincount(owners[near]) == 2):
        pair, crop = near[owners[near] == owner], bodies[owner * CROP_PX : (owner + 1) * CROP_PX]
        alike = areas_m2[pair].min() / areas_m2[pair].max() >= _LEAST_AREA_RATIO
        if alike and all(_solidity(crop == body) >= _LEAST_SOLIDITY for body in pair):
            single[owner] = False
            both = marks[[owner, owner]]
            both["x"] += offsets_px[pair, 0]
            both["y"] += offsets_px[pair, 1]
            both["size_m"] = np.sqrt(areas_m2[pair])
            pairs.append(both)
    return np.concatenate([marks[single], *pairs])


def _water(crops: NDArray[np.uint8]) -> NDArray:
    red, green, blue = cv2.split(crops.reshape(-1, CROP_PX, 3))
    blueness = cv2.subtract(cv2.min(green, blue), red).reshape(len(crops), CROP_PX, CROP_PX)
    least = np.maximum(blueness.max(axis=(1, 2), keepdims=True) // 3, _LEAST_BLUENESS)
    water = blueness > least
    water[:, : _BRIDGED_GAP_PX + 1] = False
    bridge = np.ones((_BRIDGED_GAP_PX,) * 2, np.uint8)
    return cv2.morphologyEx(water.reshape(-1, CROP_PX).view(np.uint8), cv2.MORPH_CLOSE, bridge)


def _solidity(body: NDArray[np.bool_]) -> float:
    hull = cv2.convexHull(cv2.findNonZero(body.view(np.uint8)))
    return body.sum() / (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1)
