"""Whether three bands look like red, green and blue.

Sunlit ground is warmer than shade, which only the sky lights; plants and soil are yellowish; and
pools are cyan. With red and blue exchanged, each of these is the other way round.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np
from numpy.typing import NDArray

SAMPLE_SIDE_M = 77
_PIXEL_M = 1.2
_SURROUNDINGS_PX = 9
_LEAST_CONTRAST = 0.015
_FULL_CONTRAST = 0.06
_ENOUGH_SAMPLES = 4
_CLEAR = 1.5
_ODD = 0.1


class Verdict(Enum):
    NATURAL = "natural"
    UNKNOWN = "unknown"
    MAYBE_BLUE_FIRST = "maybe blue first"
    BLUE_FIRST = "blue first"
    INFRARED = "infrared"
    RED_SECOND = "red second"


@dataclass(frozen=True)
class Evidence:
    """Means over samples, of which a flat one, such as calm water, counts for little or nothing."""

    samples: float = 0
    red_first: float = 0
    crimson_share: float = 0
    green_share: float = 0
    first_band_apart: float = 0
    second_band_apart: float = 0
    magenta_over_cyan: float = 0

    @property
    def verdict(self) -> Verdict:
        if self.samples < 0.25:
            return Verdict.UNKNOWN
        # Infrared shows plants as crimson, and has little in common with the visible bands.
        has_crimson_plants = self.crimson_share > max(0.04, 4 * self.green_share)
        if has_crimson_plants and self.first_band_apart > 0.5 + 0.4 / self.samples:
            return Verdict.INFRARED
        # Green lies between red and blue, and is like both. With red there, pools are magenta.
        if self.second_band_apart > _ODD + 2.5 / self.samples and self.magenta_over_cyan > 0.1:
            return Verdict.RED_SECOND
        # A wrong correction is worse than a refusal, so it takes several hectares.
        if self.red_first < -_CLEAR - 16 / self.samples:
            return Verdict.BLUE_FIRST
        if self.red_first < -0.8 - 4.7 / self.samples:
            return Verdict.MAYBE_BLUE_FIRST
        is_natural = self.red_first > _CLEAR and self.second_band_apart < _ODD
        return Verdict.NATURAL if is_natural else Verdict.UNKNOWN


def weigh_colours(samples: Iterable[NDArray[np.uint8]], pixel_m: float) -> Evidence:
    """From band-first squares of ground. It stops taking them once they are clearly natural."""
    evidence, weights, cues = Evidence(), [], []
    for values in samples:
        size = [round(side * min(1, pixel_m / _PIXEL_M)) for side in values.shape[:0:-1]]
        if min(size) < 2 * _SURROUNDINGS_PX:
            continue
        bands = [cv2.resize(band, size, interpolation=cv2.INTER_AREA) for band in values[:3]]
        picture = np.array(bands, np.float32)
        contrast = np.median(np.abs(_detail(np.log(picture + 10)).mean(axis=0)))
        if contrast > _LEAST_CONTRAST:
            weights.append(min(1, contrast / _FULL_CONTRAST) ** 2 * min(1, np.prod(size) / 50**2))
            cues.append((_red_first(picture), *_infrared_cues(picture), *_red_second_cues(picture)))
            evidence = Evidence(sum(weights), *np.average(cues, axis=0, weights=weights))
        if evidence.samples >= _ENOUGH_SAMPLES and evidence.verdict == Verdict.NATURAL:
            break
    return evidence


def _red_first(picture: NDArray[np.float32]) -> float:
    """About 4 for a town in true colour, and exactly the negative with red and blue exchanged."""
    detail, ratios = _detail(picture), _detail(np.log(picture + 10))
    light = picture.mean(axis=0)
    warmth = (picture[0] - picture[2]) / (light + 25)
    shade_warmth = warmth[light <= np.percentile(light, 3)].mean()
    shading = ratios.mean(axis=0)
    yellowness, greenness = (
        hue - shading * (hue * shading).sum() / (shading**2).sum()
        for hue in (ratios[0] - ratios[2], ratios[1] - (ratios[0] + ratios[2]) / 2)
    )
    red, green, blue = picture - np.median(picture, axis=(1, 2), keepdims=True)
    cyan, amber = (
        np.mean((green > 0) & (np.minimum(green, strong) - weak > 30))
        for strong, weak in ((blue, red), (red, blue))
    )
    return float(
        4.5 * np.tanh(3.6 * (warmth.mean() - shade_warmth))
        + 3.5 * _correlation(detail[0] - detail[2], 2, detail.mean(axis=0), 8)
        + 2.5 * np.tanh(5.5 * warmth.mean())
        + 1.7 * _correlation(yellowness, 0.02, greenness, 0.01)
        + (cyan - amber) / (cyan + amber + 0.002)
    )


def _infrared_cues(picture: NDArray[np.float32]) -> tuple[float, float, float]:
    red, green, blue = picture
    crimson = (red > 1.15 * green + 5) & (blue >= green - 0.15 * (red - green))
    # Plants absorb red light, which infrared pictures show as green. Red roofs are brighter.
    crimson &= green < picture[1:].mean()
    verdant = green > 1.1 * np.maximum(red, blue) + 5
    first, second, third = _detail(np.log(picture + 10))
    apart = np.log(((first - second).std() + 0.005) / ((second - third).std() + 0.005))
    return crimson.mean(), verdant.mean(), apart


def _red_second_cues(picture: NDArray[np.float32]) -> tuple[float, float]:
    first, second, third = _detail(np.log(picture + 10))
    inner = min((first - second).std(), (second - third).std())
    apart = np.log((inner + 0.005) / ((first - third).std() + 0.005))
    red, green, blue = picture - np.median(picture, axis=(1, 2), keepdims=True)
    cyan, magenta = (
        np.mean((lesser > 0) & (lesser - weak > 30))
        for lesser, weak in ((np.minimum(green, blue), red), (np.minimum(red, blue), green))
    )
    return apart, (magenta - cyan) / (magenta + cyan + 0.001)


def _detail(picture: NDArray[np.float32]) -> NDArray[np.float32]:
    return picture - np.array([cv2.blur(band, (_SURROUNDINGS_PX,) * 2) for band in picture])


def _correlation(
    one: NDArray[np.float32], one_noise: float, other: NDArray[np.float32], other_noise: float
) -> float:
    """It falls to nothing as either varies less than its noise."""
    spreads = (np.mean(one**2) + one_noise**2) * (np.mean(other**2) + other_noise**2)
    return float(np.mean(one * other) / np.sqrt(spreads))
