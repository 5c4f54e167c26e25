"""The steps of a scan that differ between a CPU and a GPU. Pictures are H × W × 3 bytes."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.detector.cascade import Screener
from pool_assets.detector.model import Model
from pool_assets.imagery import Reader
from pool_assets.imagery.pixels import Pixels, interleaved
from pool_assets.networks.runtime import Network

_USES_WORTH_COMPILING = 40


@dataclass(frozen=True)
class Read:
    picture: Any | None
    """None where there is no data at all."""
    pixels: Pixels | None
    """What the reader said of gaps, or None if there are none."""


class Engine(Protocol):
    screener: Screener
    marker: Network
    crops_at_once: int
    """The marker network's batch. Runtimes plan a network anew for each size, so it is fixed."""

    def read(self, reader: Reader, window: Window) -> Read: ...

    def empty(self, height_px: int, width_px: int) -> Any: ...

    def copy(self, picture: Any) -> Any: ...


def read_picture(reader: Reader, window: Window) -> Read:
    pixels = reader.read(window)
    if pixels.valid is not None and not pixels.valid.any():
        return Read(None, pixels)
    return Read(interleaved(pixels.values), None if pixels.valid is None else pixels)


class _CpuScreen:
    """The screening network, which is a sixth faster once compiled for the usual tile's shape."""

    def __init__(self, model: Model) -> None:
        self._model, self._uses = model, Counter[tuple[int, ...]]()
        self._of_any_shape = model.network("screen", "cpu")
        self._of_shape: dict[tuple[int, ...], Network] = {}

    def __call__(self, pixels: NDArray) -> NDArray:
        self._uses[pixels.shape] += 1
        if self._uses[pixels.shape] == _USES_WORTH_COMPILING and not self._of_shape:
            self._of_shape[pixels.shape] = self._model.network("screen", "cpu", pixels.shape)
        return self._of_shape.get(pixels.shape, self._of_any_shape)(pixels)


class CpuEngine:
    crops_at_once = 32

    def __init__(self, model: Model) -> None:
        self.screener = Screener(_CpuScreen(model), model.band, model.layout)
        # It takes most of a second to compile, so that overlaps the screening.
        shape = (self.crops_at_once, model.layout.crop_px, model.layout.crop_px, 3)
        compiling = ThreadPoolExecutor(1).submit(model.network, "marker", "cpu", shape)
        self.marker: Network = lambda crops: compiling.result()(crops)

    def read(self, reader: Reader, window: Window) -> Read:
        return read_picture(reader, window)

    def empty(self, height_px: int, width_px: int) -> NDArray:
        return np.empty((height_px, width_px, 3), np.uint8)

    def copy(self, picture: NDArray) -> NDArray:
        return picture.copy()
