"""The steps of a scan that differ between a CPU and a GPU. Pictures are H × W × 3 bytes."""

from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.detector.cascade import Screener
from pool_assets.detector.model import Model
from pool_assets.imagery import Reader
from pool_assets.imagery.pixels import Pixels, interleaved
from pool_assets.networks.runtime import Network, in_batches

_USES_WORTH_COMPILING = 40
_PADDING_WORTH_COMPILING = 300
_SMALL_BATCH = 4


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
    """The marker network takes any number of crops, but pads what is no multiple of this."""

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


class _CpuMarker:
    """The marker network. Small files leave its batches part empty, and earn it a smaller one."""

    def __init__(self, model: Model, batch_size: int) -> None:
        self._model, self._size, self._padding = model, batch_size, 0
        self._compiler = ThreadPoolExecutor(1)
        # It takes most of a second to compile, so that overlaps the screening.
        self._of_size = {batch_size: self._compile(batch_size)}

    def __call__(self, crops: NDArray) -> NDArray:
        size = self._size
        if padding := -len(crops) % size:
            self._padding += padding
            size = _SMALL_BATCH if self._padding > _PADDING_WORTH_COMPILING else size
        if size not in self._of_size:
            self._of_size[size] = self._compile(size)
        return in_batches(self._of_size[size].result(), crops, size)

    def _compile(self, batch_size: int) -> Future[Network]:
        shape = (batch_size, self._model.layout.crop_px, self._model.layout.crop_px, 3)
        return self._compiler.submit(self._model.network, "marker", "cpu", shape)


class CpuEngine:
    crops_at_once = 32

    def __init__(self, model: Model) -> None:
        self.screener = Screener(_CpuScreen(model), model.band, model.layout)
        self.marker: Network = _CpuMarker(model, self.crops_at_once)

    def read(self, reader: Reader, window: Window) -> Read:
        return read_picture(reader, window)

    def empty(self, height_px: int, width_px: int) -> NDArray:
        return np.empty((height_px, width_px, 3), np.uint8)

    def copy(self, picture: NDArray) -> NDArray:
        return picture.copy()
