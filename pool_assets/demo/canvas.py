"""A picture of the ground that knows how tall things are, and so casts their shadows."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pool_assets.project.ground import Floats

Colour = tuple[float, float, float] | Floats
TOWARDS_SUN = np.array([-0.45, 0.89])  # x is east and y is south, as in the picture
HEIGHT_STEP_M = 0.1
_SUBPIXEL_BITS = 4
_SHADOW_LENGTH_PER_HEIGHT = 0.9
_LONGEST_SHADOW_M = 9.0
_SHADE = (0.33, 0.41, 0.46)


@dataclass(frozen=True)
class Frame:
    """A place and a heading, so that a thing can be drawn square and land turned."""

    x_m: float
    y_m: float
    angle_rad: float = 0.0

    def place(self, points_m: ArrayLike) -> Floats:
        cos, sin = np.cos(self.angle_rad), np.sin(self.angle_rad)
        return np.asarray(points_m, float) @ [[cos, sin], [-sin, cos]] + (self.x_m, self.y_m)

    def at(self, x_m: float, y_m: float, turn_rad: float = 0.0) -> Frame:
        x, y = self.place((x_m, y_m))
        return Frame(x, y, self.angle_rad + turn_rad)

    def box(self, width_m: float, depth_m: float) -> Floats:
        """The corners of a rectangle centred here."""
        x, y = width_m / 2, depth_m / 2
        return self.place([(-x, -y), (x, -y), (x, y), (-x, y)])


class Canvas:
    """Takes shapes in metres from the top left corner."""

    def __init__(self, height_px: int, width_px: int, pixel_m: float, seed: int) -> None:
        self.pixel_m = pixel_m
        self.random = np.random.default_rng(seed)
        self.shape = (height_px, width_px)
        self.heights = np.zeros(self.shape, np.uint8)
        dryness = np.clip(128 + 75 * self.noise(14) + 35 * self.noise(3), 0, 255).astype(np.uint8)
        lawn_to_earth = np.linspace((66, 84, 50), (138, 126, 94), 256).astype(np.uint8)
        self.colours = cv2.applyColorMap(dryness, lawn_to_earth[:, None])

    def noise(self, grain_m: float, shape: tuple[int, int] | None = None) -> NDArray[np.float32]:
        """Smooth noise of about unit spread."""
        height_px, width_px = shape or self.shape
        cells = min(self.pixel_m / grain_m, 1)
        coarse = self.random.standard_normal(
            (int(height_px * cells) + 2, int(width_px * cells) + 2), np.float32
        )
        smooth = cv2.resize(coarse, (width_px, height_px), interpolation=cv2.INTER_CUBIC)
        return np.asarray(smooth, np.float32)

    def fill(self, outline_m: Floats, colour: Colour, height_m: float | None = None) -> None:
        """Paint a polygon. With no height, it keeps that of what it lies on."""
        points = [self._fixed_point(outline_m)]
        cv2.fillPoly(self.colours, points, _scalar(colour), cv2.LINE_AA, _SUBPIXEL_BITS)
        if height_m is not None:
            cv2.fillPoly(self.heights, points, (height_m / HEIGHT_STEP_M,), shift=_SUBPIXEL_BITS)

    def stroke(self, line_m: Floats, colour: Colour, width_m: float, height_m: float = 0) -> None:
        points, width_px = [self._fixed_point(line_m)], max(round(width_m / self.pixel_m), 1)
        for layer, value, smoothing in (
            (self.colours, _scalar(colour), cv2.LINE_AA),
            (self.heights, (height_m / HEIGHT_STEP_M,), cv2.LINE_8),
        ):
            cv2.polylines(layer, points, False, value, width_px, smoothing, _SUBPIXEL_BITS)

    def window(self, low_m: Floats, high_m: Floats) -> tuple[tuple[slice, slice], Floats, Floats]:
        """The pixels between two corners, with the x and the y of each in metres."""
        limits = self.shape[::-1]
        left, top = np.clip(np.floor(low_m / self.pixel_m), 0, limits).astype(int)
        right, bottom = np.clip(np.ceil(high_m / self.pixel_m), 0, limits).astype(int)
        x_m = (np.arange(left, right)[None, :] + 0.5) * self.pixel_m
        y_m = (np.arange(top, bottom)[:, None] + 0.5) * self.pixel_m
        return (slice(top, bottom), slice(left, right)), x_m, y_m

    def photograph(self) -> NDArray[np.uint8]:
        """The picture with shadows, weathering, a lens's blur and a sensor's grain."""
        sunlit = cv2.GaussianBlur(self._sunlit(), (0, 0), 0.25 / self.pixel_m)
        light = np.linspace(np.multiply(_SHADE, 255), (255, 255, 255), 256).astype(np.uint8)
        lit = cv2.multiply(self.colours, cv2.applyColorMap(sunlit, light[:, None]), scale=1 / 255)
        grain = 1 + 0.022 * self.noise(2.5) + 0.03 * self.noise(0.5)
        texture = cv2.merge([cv2.convertScaleAbs(grain, alpha=128)] * 3)
        picture = cv2.GaussianBlur(cv2.multiply(lit, texture, scale=1 / 128), (3, 3), 0.5)
        return np.asarray(cv2.add(picture, (6, 7, 6, 0)), np.uint8)  # haze

    def _sunlit(self) -> NDArray[np.uint8]:
        reach_px = int(_LONGEST_SHADOW_M / self.pixel_m) + 1
        padded = np.pad(self.heights, reach_px)
        shadow_top = np.zeros_like(self.heights)
        for distance_px in range(1, reach_px):
            left, top = np.rint(reach_px + TOWARDS_SUN * distance_px).astype(int)
            caster = padded[top : top + self.shape[0], left : left + self.shape[1]]
            drop = distance_px * self.pixel_m / _SHADOW_LENGTH_PER_HEIGHT / HEIGHT_STEP_M
            np.maximum(
                shadow_top, cv2.subtract(caster, np.array([drop, 0, 0, 0], float)), out=shadow_top
            )
        return (shadow_top <= self.heights).astype(np.uint8) * np.uint8(255)

    def _fixed_point(self, points_m: Floats) -> NDArray[np.int32]:
        return np.rint((points_m / self.pixel_m - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def _scalar(colour: Colour) -> tuple[float, ...]:
    return tuple(map(float, colour))
