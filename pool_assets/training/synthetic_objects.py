"""Painted things that labelled imagery has too few of: small pools and their look-alikes.

Both kinds are painted, so that looking painted tells a network nothing.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pool_assets.detector.marks import PIXEL_M, POOL_TYPES

OBJECT_PX = 64
_FINE = 2


class _Canvas:
    """Shapes in metres around the centre, with colour premultiplied by opacity."""

    def __init__(self, random: Generator) -> None:
        self.random = random
        self.rgba = np.zeros((OBJECT_PX * _FINE, OBJECT_PX * _FINE, 4), np.float32)
        self.angle = random.uniform(0, 2 * np.pi)
        self.pools_m: list[tuple[float, float, float, float]] = []
        y_m, x_m = (
            np.indices(self.rgba.shape[:2]) + 0.5
        ) / _FINE * PIXEL_M - OBJECT_PX * PIXEL_M / 2
        self.along_m = x_m * np.cos(self.angle) + y_m * np.sin(self.angle)
        self.across_m = y_m * np.cos(self.angle) - x_m * np.sin(self.angle)

    def shape(
        self, length_m: float, width_m: float, power: float, along_m: float = 0, across_m: float = 0
    ) -> NDArray:
        """A superellipse: round at power 2, nearly a rectangle at 10."""
        along = np.abs(self.along_m - along_m) * 2 / length_m
        across = np.abs(self.across_m - across_m) * 2 / width_m
        return along**power + across**power < 1

    def noise(self, cells: int) -> NDArray:
        coarse = self.random.normal(size=(cells, cells))
        return cv2.resize(coarse, self.rgba.shape[:2], interpolation=cv2.INTER_CUBIC)

    def colour(self, hue_deg: tuple, saturation: tuple, value: tuple) -> NDArray:
        hsv = [self.random.uniform(*limits) for limits in (hue_deg, saturation, value)]
        return cv2.cvtColor(np.array([[hsv]], np.float32), cv2.COLOR_HSV2RGB)[0, 0] * 255

    def fill(self, where: NDArray, colour: NDArray, light: NDArray | None = None) -> None:
        self.rgba[where, :3] = colour if light is None else colour * light[where, None]
        self.rgba[where, 3] = 1

    def shade(self, where: NDArray, height_m: float) -> None:
        shift = np.rint(self.random.uniform(-1, 1, 2) * height_m / PIXEL_M * _FINE).astype(int)
        self.rgba[np.roll(where, shift, (0, 1)) & (self.rgba[..., 3] == 0), 3] = 0.55


def _pool(canvas: _Canvas, length_m: float, width_m: float, across_m: float = 0) -> None:
    random = canvas.random
    power = 2 if length_m == width_m else int(random.choice([2, 3, 10, 10]))
    raised = not across_m
    rim_m = random.uniform(0.2, 0.7 if raised else 1.8)
    rim = canvas.shape(length_m + rim_m, width_m + rim_m, power, 0, across_m)
    wall = canvas.colour((30, 50), (0, 0.15), (0.65, 0.98))
    if raised:
        canvas.shade(rim, 0.8)
        wall = wall if random.random() < 0.7 else canvas.colour((200, 225), (0, 0.8), (0.4, 0.9))
    canvas.fill(rim, wall)
    depth = canvas.along_m / length_m * random.uniform(0, 0.25)
    water = canvas.colour((172, 208), (0.22, 0.75), (0.6, 0.97))
    light = 1 + depth + canvas.noise(14) * random.uniform(0, 0.04)
    canvas.fill(canvas.shape(length_m, width_m, power, 0, across_m), water, light)
    x_m, y_m = -across_m * np.sin(canvas.angle), across_m * np.cos(canvas.angle)
    pool_type = POOL_TYPES.index("above_ground") if raised else np.nan
    canvas.pools_m.append((x_m, y_m, np.sqrt(length_m * width_m) * 1.25, pool_type))


def _above_ground_pool(canvas: _Canvas) -> None:
    length_m = canvas.random.uniform(2.4, 5.9)
    _pool(canvas, length_m, max(2, length_m * canvas.random.choice([1, 1, 0.6])))


def _neighbouring_pools(canvas: _Canvas) -> None:
    for side in (-1, 1):
        width_m = canvas.random.uniform(3, 5)
        across_m = side * (width_m / 2 + canvas.random.uniform(0.8, 1.8))
        _pool(canvas, canvas.random.uniform(width_m, 10), width_m, across_m)


def _tarpaulin(canvas: _Canvas) -> None:
    random = canvas.random
    canvas.along_m = canvas.along_m + canvas.noise(12) * 0.35
    canvas.across_m = canvas.across_m + canvas.noise(12) * 0.35
    sheet = canvas.shape(random.uniform(2.5, 8), random.uniform(2, 5), 5)
    canvas.shade(sheet, 0.8)
    folds = 1.1 - np.abs(canvas.noise(22)) * random.uniform(0.12, 0.3)
    canvas.fill(sheet, canvas.colour((203, 228), (0.45, 0.9), (0.55, 0.95)), folds)


def _car(canvas: _Canvas) -> None:
    length_m = canvas.random.uniform(3.8, 5.6)
    body = canvas.shape(length_m, 1.9, 5)
    canvas.shade(body, 1)
    canvas.fill(body, canvas.colour((180, 228), (0.35, 0.9), (0.45, 0.9)))
    for along_m in (0.18 * length_m, -0.3 * length_m):
        canvas.fill(
            canvas.shape(0.8, 1.6, 5, along_m), canvas.colour((210, 220), (0, 0.5), (0, 0.3))
        )


def _bins(canvas: _Canvas) -> None:
    colour = canvas.colour((185, 225), (0.4, 0.9), (0.5, 0.95))
    for place in range(canvas.random.integers(1, 4)):
        length_m, width_m = canvas.random.uniform(0.7, 1.5, 2)
        lid = canvas.shape(length_m, width_m, 3, place * 1.4)
        canvas.shade(lid, 0.8)
        canvas.fill(lid, colour)


def _trampoline(canvas: _Canvas) -> None:
    width_m = canvas.random.uniform(3, 4.8)
    pad = canvas.shape(width_m, width_m, 2)
    canvas.shade(pad, 0.8)
    canvas.fill(pad, canvas.colour((170, 225), (0.4, 0.9), (0.5, 0.9)))
    mat = canvas.shape(width_m - 0.8, width_m - 0.8, 2)
    canvas.fill(mat, canvas.colour((200, 240), (0, 0.25), (0.1, 0.35)))


def _blue_roof(canvas: _Canvas) -> None:
    random = canvas.random
    roof = canvas.shape(random.uniform(5, 14), random.uniform(4, 9), 20)
    canvas.shade(roof, 2.2)
    ribs = np.sin(canvas.along_m * random.uniform(4, 9)) * random.uniform(0, 0.07)
    slopes = np.sign(canvas.across_m) * random.uniform(0.06, 0.2)
    canvas.fill(roof, canvas.colour((190, 225), (0.3, 0.8), (0.5, 0.85)), 1 + ribs + slopes)


_PAINTERS: tuple[Callable[[_Canvas], None], ...] = (
    _above_ground_pool,
    _above_ground_pool,
    _neighbouring_pools,
    _tarpaulin,
    _tarpaulin,
    _car,
    _bins,
    _trampoline,
    _blue_roof,
)


def paint_objects(count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Pictures (count × 4 × side × side), and up to two pools in each (x, y, size and type).

    Positions are in pixels from the picture's centre, and are infinite where there is no pool.
    """
    random = np.random.default_rng(seed)
    pictures = np.zeros((count, OBJECT_PX, OBJECT_PX, 4), np.float32)
    pools = np.full((count, 2, 4), np.inf, np.float32)
    for number in range(count):
        canvas = _Canvas(random)
        _PAINTERS[number % len(_PAINTERS)](canvas)
        soft = cv2.GaussianBlur(canvas.rgba, (0, 0), random.uniform(0.5, 2))
        pictures[number] = cv2.resize(soft, (OBJECT_PX, OBJECT_PX), interpolation=cv2.INTER_AREA)
        pools[number, : len(canvas.pools_m)] = np.reshape(canvas.pools_m, (-1, 4))
    pools[..., :3] /= PIXEL_M
    return pictures.transpose(0, 3, 1, 2), pools
