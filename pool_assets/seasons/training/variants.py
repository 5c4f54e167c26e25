"""Harder copies of real pairs: poorer pictures, and pools that are hidden, changed or filled in."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pool_assets.seasons.likeness import SEARCH_PX, Picture, water_mask

# Green, drained and covered, each between two colours.
_LOOKS = (
    ((35, 60, 40), (125, 160, 95)),
    ((150, 145, 135), (235, 235, 228)),
    ((30, 35, 45), (125, 132, 148)),
)


def degraded(picture: Picture, random: Generator) -> Picture:
    """As a hazier, softer or duller flight would show it."""
    pixels = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), random.uniform(0.2, 0.9))
    grey = pixels.mean(axis=2, keepdims=True)
    pixels = grey + (pixels - grey) * random.uniform(0.55, 1.15)
    pixels = 255 * (pixels.clip(0) / 255) ** (random.uniform(0.75, 1.4) + random.normal(0, 0.04, 3))
    pixels += random.uniform(0, 0.25) * (170 - pixels) + random.normal(0, 2, grey.shape)
    return pixels.clip(1, 255).astype(np.uint8) * picture.any(axis=2, keepdims=True)


def disguised(wide: Picture, random: Generator) -> Picture:
    """With the pool in its middle shaded, green, drained or covered."""
    look = random.integers(len(_LOOKS) + 1)
    if look == len(_LOOKS):
        shade, kept = _water(wide, random.integers(1, 14)), random.uniform(0.1, 0.5)
        return _blend(wide, wide * kept + random.uniform(0, 40), shade)
    first, second = np.array(_LOOKS[look])
    water = _water(wide, random.integers(0, 2))
    light = wide.mean(axis=2, keepdims=True)
    relief = (light / light[water > 0.5].mean()) ** random.uniform(0, 1)
    return _blend(wide, (first + random.random() * (second - first)) * relief, water)


def filled_in(wide: Picture, random: Generator) -> Picture:
    """With nearby ground in place of the pool in its middle and of its deck."""
    ground = np.roll(wide, random.choice([-1, 1], 2) * random.integers(14, 30, 2), axis=(0, 1))
    patch = _water(wide, random.integers(3, 7))
    if random.random() < 0.5:
        beside = _water(wide, 10) > patch + 0.5
        grain = random.normal(0, random.uniform(0, 6), (*patch.shape, 1))
        ground = np.median(wide[beside], axis=0) + random.normal(0, 8, 3) + grain
    return _blend(wide, ground, patch)


def _water(wide: Picture, grown_px: int | np.integer) -> NDArray[np.float32]:
    water = water_mask(wide[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX])
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(grown_px) + 1,) * 2)
    grown = cv2.dilate(np.pad(water, SEARCH_PX).astype(np.float32), disc)
    return np.minimum(1.3 * cv2.GaussianBlur(grown, (0, 0), 0.6), 1)


def _blend(picture: Picture, paint: NDArray, share: NDArray) -> Picture:
    return (picture + (paint - picture.astype(float)) * share[..., None]).clip(0, 255).astype("u1")
