"""Turning stored values into the 8-bit colour that the networks were trained on."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

# Whites that pictures are commonly saved with: 0 to 1, and 8 to 16 bits.
_USUAL_WHITES = (1, 255, 1023, 2047, 4095, 10_000, 16_383, 32_767, 65_535)
_STRETCH_PERCENTILES = (0.3, 50, 99.7)
_MID_GREY = 0.45
_LEVELS = 4095


@dataclass(frozen=True)
class Scaling:
    """`255 × ((value − black) / (white − black)) ** gamma`, for each band, colours first."""

    black: tuple[float, ...]
    white: tuple[float, ...]
    gamma: float = 1.0

    @classmethod
    def between(cls, black: float, white: float, band_count: int) -> Self:
        return cls((black,) * band_count, (white,) * band_count)

    @classmethod
    def fit(cls, sample: NDArray[Any]) -> Self:
        """The scaling for a source, from its valid pixels as bands × pixels.

        A finished picture that is merely stored in more bits keeps its tones. Sensor values
        are dark, hazy and tinted, so each band is stretched and brightened.
        """
        low, middle, high = np.percentile(sample, _STRETCH_PERCENTILES, axis=1)
        brightest = sample[:3].max()
        white = next((white for white in _USUAL_WHITES if white * 1.01 >= brightest), np.inf)
        fills_the_range = middle[:3].mean() >= 0.25 * white and high[:3].min() >= 0.6 * white
        has_no_cast = np.ptp(high[:3]) <= 0.15 * white and np.ptp(low[:3]) <= 0.15 * white
        has_shadows = low[:3].min() <= 0.3 * white
        is_bytes = white == 255 and sample.dtype.kind != "f" and low.min() >= 0
        if is_bytes or (fills_the_range and has_shadows and has_no_cast):
            return cls.between(0, white, len(sample))
        high = np.where(high > low, high, low + 1)
        grey = np.clip(((middle - low) / (high - low))[:3].mean(), 0.01, 0.99)
        gamma = np.clip(np.log(_MID_GREY) / np.log(grey), 0.45, 1)
        return cls(_rounded(low), _rounded(high), round(float(gamma), 2))

    @property
    def keeps_tones(self) -> bool:
        return self == self.between(0, self.white[0], len(self.white))

    def apply(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        scaled = np.empty(values.shape, np.uint8)
        for band, black, white, out in zip(values, self.black, self.white, scaled, strict=False):
            if band.dtype in (np.uint8, np.uint16):
                _tone_table(black, white, self.gamma, 2**16).take(band, out=out, mode="clip")
                continue
            # fmax and fmin also turn NaN into black.
            levels = np.fmin(np.fmax(band, np.float32(black)), np.float32(white))
            levels -= np.float32(black)
            levels *= np.float32(_LEVELS / (white - black))
            table = _tone_table(0, _LEVELS, self.gamma, _LEVELS + 1)
            table.take(levels.astype(np.uint16), out=out, mode="clip")
        return scaled


@lru_cache(maxsize=64)
def _tone_table(black: float, white: float, gamma: float, length: int) -> NDArray[np.uint8]:
    share = np.clip((np.arange(length) - black) / (white - black), 0, 1)
    return np.rint(255 * share**gamma).astype(np.uint8)


def _rounded(values: NDArray[Any]) -> tuple[float, ...]:
    return tuple(float(f"{value:.6g}") for value in values)
