"""What a read gives, and what gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.imagery.windows import overlap, slices_of

Mask = NDArray[np.bool_]
# Gaps are looked for at one pixel in so many, across and down.
SAMPLE_STEP_PX = 16


@dataclass(frozen=True)
class Pixels:
    """The pixels of `window`, band first.

    `valid` is None when every pixel shows ground. `failed` marks those of the invalid pixels
    that could not be read, and `error` then says why and names the source.
    """

    values: NDArray[Any]
    valid: Mask | None
    failed: Mask | None
    error: str
    window: Window

    @classmethod
    def blank(cls, window: Window, band_count: int, dtype: Any = np.uint8) -> Self:
        """No data at all. The values take up no memory, and so are read-only."""
        shape = (window.height, window.width)
        values = np.broadcast_to(np.zeros((), dtype), (band_count, *shape))
        return cls(values, np.zeros(shape, bool), None, "", window)


class Decoder(Protocol):
    """An open file or service. Windows lie inside its grid."""

    def read(self, window: Window, all_bands: bool) -> Pixels: ...

    def prefetch(self, windows: Sequence[Window]) -> None:
        """Start to fetch windows that will soon be read, without waiting for them."""

    def close(self) -> None: ...


class PixelSource(Protocol):
    """A picklable recipe for a `Decoder`."""

    def connect(self) -> Decoder: ...

    def describe(self) -> dict[str, Any]: ...


def interleaved(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Band-first values as H × W × bands, copied only if they do not lie so in memory already."""
    picture = values.transpose(1, 2, 0)
    return picture if picture.flags.c_contiguous else np.asarray(cv2.merge(list(values)))


def assemble(window: Window, parts: list[Pixels], band_count: int) -> Pixels:
    """One window's pixels from parts that may overhang it or leave some of it without data."""
    first = parts[0]
    if first.valid is None and overlap(first.window, window) == window:
        return Pixels(first.values[:, *slices_of(window, first.window)], None, None, "", window)
    # Laid out in memory as the parts are, since copying between layouts is several times slower.
    values = np.zeros_like(first.values, shape=(band_count, window.height, window.width))
    places = []
    for part in parts:
        shared = overlap(part.window, window)
        here, there = slices_of(shared, window), slices_of(shared, part.window)
        values[:, *here] = part.values[:, *there]
        places.append((part, here, there))
    area_px = sum(values[0][here].size for _, here, _ in places)
    if area_px == values[0].size and all(part.valid is None for part in parts):
        return Pixels(values, None, None, "", window)
    valid, failed = np.zeros((2, *values.shape[1:]), bool)
    for part, here, there in places:
        valid[here] = True if part.valid is None else part.valid[there]
        if part.failed is not None:
            failed[here] = part.failed[there]
    error = next((part.error for part in parts if part.error), "")
    return Pixels(values, None if valid.all() else valid, failed if error else None, error, window)


def unreadable(window: Window, band_count: int, error: str, dtype: Any = np.uint8) -> Pixels:
    blank = Pixels.blank(window, band_count, dtype)
    return Pixels(blank.values, blank.valid, np.ones(blank.values.shape[1:], bool), error, window)
