"""The steps of a scan that differ between a CPU and a GPU. Pictures are H × W × 3 bytes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.detector.cascade import Band, cut_crops
from pool_assets.detector.marks import CROP_PX, Marks
from pool_assets.detector.model import Model
from pool_assets.imagery.pixels import Pixels, interleaved
from pool_assets.imagery.reader import Reader
from pool_assets.networks.runtime import Network


@dataclass(frozen=True)
class Read:
    picture: Any | None
    """None where there is no data at all."""
    pixels: Pixels | None
    """What the reader said of gaps, or None if there are none."""


class Engine(Protocol):
    band: Band
    screener: Network
    marker: Network
    crops_at_once: int
    """The marker network's batch. Runtimes plan a network anew for each size, so it is fixed."""

    def read(self, reader: Reader, window: Window) -> Read: ...

    def black(self, height_px: int, width_px: int) -> Any: ...

    def copy(self, picture: Any) -> Any: ...

    def resize(self, picture: Any, scale_x: float, scale_y: float) -> Any: ...

    def crops(self, marks: Marks, picture: Any) -> NDArray[np.uint8]: ...


def read_picture(reader: Reader, window: Window) -> Read:
    pixels = reader.read(window)
    if pixels.valid is not None and not pixels.valid.any():
        return Read(None, pixels)
    return Read(interleaved(pixels.values), None if pixels.valid is None else pixels)


class CpuEngine:
    crops_at_once = 8

    def __init__(self, model: Model) -> None:
        self.band = model.band
        self.screener = model.network("screen", "cpu")
        # It takes most of a second to compile, so that overlaps the screening.
        shape = (self.crops_at_once, CROP_PX, CROP_PX, 3)
        compiling = ThreadPoolExecutor(1).submit(model.network, "marker", "cpu", shape)
        self.marker: Network = lambda crops: compiling.result()(crops)

    def read(self, reader: Reader, window: Window) -> Read:
        return read_picture(reader, window)

    def black(self, height_px: int, width_px: int) -> NDArray:
        return np.zeros((height_px, width_px, 3), np.uint8)

    def copy(self, picture: NDArray) -> NDArray:
        return picture.copy()

    def resize(self, picture: NDArray, scale_x: float, scale_y: float) -> NDArray:
        return cv2.resize(picture, None, fx=scale_x, fy=scale_y, interpolation=cv2.INTER_LINEAR)

    def crops(self, marks: Marks, picture: NDArray) -> NDArray:
        return cut_crops(marks, picture)


_loading = threading.Lock()
_loaded: dict[tuple[str, str], Engine] = {}


def load_engine(model: Model, device: str) -> Engine:
    """The engine of a model. A process keeps the last one, since loading takes about a second."""
    with _loading:
        if (model.hash, device) not in _loaded:
            _loaded.clear()
            if device == "cuda":
                from pool_assets.detector.gpu_engine import GpuEngine

                _loaded[model.hash, device] = GpuEngine(model)
            else:
                _loaded[model.hash, device] = CpuEngine(model)
        return _loaded[model.hash, device]
