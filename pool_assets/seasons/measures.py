"""Plain measures of aligned pairs of pictures, of which the first has a pool in its middle."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import sigmoid
from pool_assets.project.ground import Floats
from pool_assets.seasons.pictures import Pictures

Masks = NDArray[np.bool_]
# Lightness, the blue of water, and the green of leaves.
_MIXES = np.array([[0.13, 0.14, 0.13], [-1, 0.4, 0.6], [0, 1, -1]], np.float32)


def water_masks(pictures: Pictures) -> Masks:
    """The body of like colour in the middle of each picture."""
    side_px = pictures.shape[1]
    radius_px = np.hypot(*(np.mgrid[:side_px, :side_px] - (side_px - 1) / 2))
    colours, middle = _smooth_colours(pictures), radius_px < 2.5
    water, around = (np.median(colours[:, radius_px < px], axis=1) for px in (2.5, 20))
    limits = (0.65**2 * ((water - around) ** 2).sum(axis=1))[:, None, None]
    apart = colours - water[:, None, None]
    alike = (np.einsum("nyxc,nyxc->nyx", apart, apart) < limits) & (radius_px < 14)
    bodies = cv2.connectedComponents(_column(alike).view(np.uint8), connectivity=4)[1]
    bodies = bodies.reshape(alike.shape)
    return (alike & np.isin(bodies, bodies[middle & alike])) | middle


def measure(pools: Pictures, grounds: Pictures) -> dict[str, Floats]:
    """What lies where the pool is, in the second picture. Each measure spans a few units."""
    water = water_masks(pools)
    first, second = _smooth_colours(pools), _smooth_colours(grounds)
    light, blue = second[..., 0], second[..., 1]
    # Ground with no data is neither shade nor an edge that both pictures share.
    shown, shown_first = (~_grown(each[..., 0] < 2, 2) for each in (second, first))
    on_water, around = water & shown, _grown(water, 4) & shown
    outline = _grown(water, 1) & _grown(~water, 1) & shown & shown_first
    lit = 0.2 * light.max(axis=(1, 2), keepdims=True) + 40
    pool_blue = _mean(first[..., 1], water) - _mean(first[..., 1], shown_first)
    return {
        "pool_blue": np.arcsinh(pool_blue / 8),
        "warmth": np.arcsinh(-10 * _mean(blue, on_water) / (2.5 * _mean(light, on_water) + 20)),
        "shade_around": 3 * _mean(sigmoid((0.35 - light / lit) * 20), around),
        "same_outline": 3 * _agreement(_edges(first), _edges(second), outline),
    }


def _column(stack: NDArray) -> NDArray:
    """The pictures one above another, so that OpenCV takes them all in one call."""
    return stack.reshape(-1, *stack.shape[2:])


def _smooth_colours(pictures: Pictures) -> NDArray:
    colours = cv2.transform(_column(pictures).astype(np.float32), _MIXES)
    return cv2.GaussianBlur(colours, (0, 0), 0.7).reshape(pictures.shape)


def _grown(masks: Masks, by_px: int) -> Masks:
    square = np.ones((2 * by_px + 1,) * 2, np.uint8)
    return cv2.dilate(_column(masks).view(np.uint8), square).view(bool).reshape(masks.shape)


def _mean(values: NDArray, part: Masks) -> Floats:
    return (values * part).sum(axis=(1, 2)) / np.maximum(np.count_nonzero(part, axis=(1, 2)), 1)


def _edges(colours: NDArray) -> NDArray[np.complex64]:
    """Each edge's strength and doubled angle, which is the same whichever side is the brighter."""
    across, down = (cv2.Sobel(_column(colours), cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    weights = np.array([6, 1, 1], np.float32)
    doubled: NDArray = (across**2 - down**2) @ weights + 2j * ((across * down) @ weights)
    return (doubled / np.sqrt(np.abs(doubled) + 1)).reshape(colours.shape[:3])


def _agreement(first: NDArray, second: NDArray, part: Masks) -> Floats:
    pairs = (first, second), (first, first), (second, second)
    both, *each = (_mean((one * other.conj()).real, part) for one, other in pairs)
    return both / (np.sqrt(each[0] * each[1]) + 1e-6)
