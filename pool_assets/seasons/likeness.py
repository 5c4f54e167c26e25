"""Measures how alike two pictures of one place are, where the first shows a pool."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import sigmoid

PIXEL_M = 0.6
SIDE_PX = 64
SEARCH_PX = 14
"""The other picture is this much wider on every side, so that it can be aligned."""
POOL_MEASURES = ("water_area", "pool_blue", "pool_light", "pool_green", "pool_texture")
GROUND_MEASURES = (
    "ground_blue", "ground_light", "ground_green", "ground_texture", "bluest", "warmth", "shade",
    "shade_around", "leaves_around",
)  # fmt: skip
PAIR_MEASURES = (
    "alike_around", "alike_beside", "alike_over", "alike_blue", "same_edges", "same_outline",
    "darkened_around",
)  # fmt: skip
MEASURES = (*POOL_MEASURES, *GROUND_MEASURES, *PAIR_MEASURES)

Picture = NDArray[np.uint8]
_RADIUS_PX = np.hypot(*(np.mgrid[:SIDE_PX, :SIDE_PX] - (SIDE_PX - 1) / 2))
_SEARCHED_M = np.hypot(*np.mgrid[-SEARCH_PX : SEARCH_PX + 1, -SEARCH_PX : SEARCH_PX + 1]) * PIXEL_M
_MIDDLE = _RADIUS_PX < 3
_GROW = np.ones((3, 3), np.uint8)


def shows_middle(picture: Picture) -> bool:
    """False where the imagery had no data, which is black."""
    half_px = len(picture) // 2
    return picture[half_px - 3 : half_px + 3, half_px - 3 : half_px + 3].any(axis=2).mean() > 0.5


def best_shift_px(picture: Picture, wider: Picture, is_aligned: bool) -> tuple[int, int]:
    """How far right and down of its middle `wider` shows the middle of `picture`."""
    match = cv2.matchTemplate(_detail(wider), _detail(picture), cv2.TM_CCORR_NORMED)
    # Roofs lean and shadows turn between flights, so a far match must be much the better.
    match = np.nan_to_num(match) - _SEARCHED_M**2 * (0.02 if is_aligned else 0.001)
    down, right = np.unravel_index(match.argmax(), match.shape)
    return int(right) - SEARCH_PX, int(down) - SEARCH_PX


def water_mask(picture: Picture) -> NDArray[np.bool_]:
    """The body of like colour in the middle, or a disc where there is none."""
    colours = cv2.GaussianBlur(_channels(picture), (0, 0), 0.7) * np.array([0.4, 1, 1], np.float32)
    water = np.median(colours[_MIDDLE], axis=0)
    contrast = np.linalg.norm(water - np.median(colours[_RADIUS_PX < 20], axis=0))
    alike = (np.linalg.norm(colours - water, axis=2) < 0.6 * contrast) & (_RADIUS_PX < 14)
    _, bodies = cv2.connectedComponents(alike.view(np.uint8), connectivity=4)
    mask = alike & np.isin(bodies, bodies[_MIDDLE & alike])
    return mask if mask.sum() >= 8 else _MIDDLE


def measure(pool: Picture, other: Picture) -> NDArray[np.float64]:
    """The `MEASURES` of two aligned pictures. Those that need a missing picture are NaN."""
    found: dict[str, float] = {}
    has_pool, has_other = shows_middle(pool), shows_middle(other)
    water = water_mask(pool) if has_pool else _RADIUS_PX < 4
    first, second = _channels(pool), _channels(other)
    if has_pool:
        values = np.log(water.sum()), *_look(first, water, _has_data(pool))
        found |= zip(POOL_MEASURES, values, strict=True)
    if has_other:
        seen = _has_data(other)
        blue = cv2.GaussianBlur(second[..., 1], (0, 0), 1)
        bluest = np.arcsinh((blue[_grown(water, 2)].max() - np.median(blue[seen])) / 8)
        values = *_look(second, water, seen), bluest, *_cover(second, water, seen)
        found |= zip(GROUND_MEASURES, values, strict=True)
    if has_pool and has_other:
        seen &= _has_data(pool)
        over, outline = _grown(water, 3) & seen, _grown(water, 1) & _grown(~water, 1) & seen
        beside = _grown(water, 9) & ~over & seen
        details = _detail(pool), _detail(other)
        edges = _edges(first), _edges(second)
        lights = first[..., 0], second[..., 0]
        values = (
            *(_correlation(*details, part) for part in (seen & ~over, beside, over)),
            _correlation(first[..., 1], second[..., 1], over),
            *(_edge_agreement(*edges, part) for part in (over, outline)),
            np.diff([_rank(light, beside | over, seen) for light in lights])[0],
        )
        found |= zip(PAIR_MEASURES, values, strict=True)
    return np.array([found.get(name, np.nan) for name in MEASURES])


def _has_data(picture: Picture) -> NDArray[np.bool_]:
    return np.asarray(picture.any(axis=2))


def _channels(picture: Picture) -> NDArray:
    """Lightness, the blue of water, and the green of leaves."""
    mixes = np.array([[0.33, 0.34, 0.33], [-1, 0.4, 0.6], [0, 1, -1]], np.float32)
    return cv2.transform(picture.astype(np.float32), mixes)


def _detail(picture: Picture) -> NDArray[np.float32]:
    """Fine light and shade, evened out so that one bright roof does not decide a match."""
    light = np.log(picture.sum(axis=2, dtype=np.float32) + 60)
    detail = cv2.GaussianBlur(light, (0, 0), 0.8) - cv2.GaussianBlur(light, (0, 0), 3)
    inside = cv2.erode(_has_data(picture).view(np.uint8), _GROW, iterations=4)
    return np.tanh(detail * 8) * inside


def _edges(channels: NDArray) -> NDArray[np.complex64]:
    """Each edge's strength and doubled angle, which is the same whichever side is the brighter."""
    smooth = cv2.GaussianBlur(channels, (0, 0), 0.7)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    doubled = ((across + 1j * down) ** 2).sum(axis=2)
    return doubled / np.sqrt(np.abs(doubled) + 1)


def _edge_agreement(first: NDArray, second: NDArray, part: NDArray) -> float:
    first, second = first[part], second[part]
    return np.vdot(first, second).real / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6)


def _look(channels: NDArray, water: NDArray, seen: NDArray) -> tuple[float, ...]:
    """Against the rest of the picture, since flights differ in colour."""
    light = channels[..., 0]
    _, blue, green = np.median(channels[water], axis=0) - np.median(channels[seen], axis=0)
    texture = np.log((light[water].std() + 2) / (light[seen].std() + 2))
    return np.arcsinh(blue / 8), _rank(light, water, seen), np.arcsinh(green / 8), texture


def _cover(channels: NDArray, water: NDArray, seen: NDArray) -> tuple[float, ...]:
    """Whether the place is bare earth or paving, or is in shade or under leaves."""
    light, blue, green = np.moveaxis(channels, 2, 0)
    around = (_grown(water, 4) & seen) | water
    lit = 0.5 * np.percentile(light[seen], 95) + 100
    is_leaf = (2 * green + blue > 0.2 * light) & (green > 0)
    return (
        np.arcsinh(-np.median(blue[water] / (light[water] + 20)) * 10),
        float(sigmoid((0.35 - np.median(light[water]) / lit) * 20)),
        sigmoid((0.35 - light[around] / lit) * 20).mean(),
        is_leaf[around].mean(),
    )


def _rank(light: NDArray, part: NDArray, seen: NDArray) -> float:
    """The share of the picture that is darker than this part."""
    return (light[seen] < np.median(light[part])).mean() if part.any() else 0.5


def _correlation(first: NDArray, second: NDArray, part: NDArray) -> float:
    if not part.any():
        return 0.0
    return _edge_agreement(first - first[part].mean(), second - second[part].mean(), part)


def _grown(mask: NDArray, by_px: int) -> NDArray[np.bool_]:
    return cv2.dilate(mask.view(np.uint8), _GROW, iterations=by_px).view(bool)
