"""Resizes pictures and cuts crops out of them on a CPU. Pictures are H × W × 3 bytes."""

from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV remaps fewer than 32,767 rows at a time.
_CROPS_AT_ONCE = 256


class Resampler(Protocol):
    def resize(self, picture: Any, scale_x: float, scale_y: float) -> Any: ...

    def crops(self, picture: Any, columns: NDArray, rows: NDArray) -> NDArray[np.uint8]:
        """A crop for each row of `columns` and `rows`, which are N × side places in the picture."""


class CpuResampler:
    def resize(self, picture: NDArray, scale_x: float, scale_y: float) -> NDArray:
        return cv2.resize(picture, None, fx=scale_x, fy=scale_y)

    def crops(self, picture: NDArray, columns: NDArray, rows: NDArray) -> NDArray[np.uint8]:
        count, side_px = columns.shape
        crops = np.empty((count, side_px, side_px, 3), np.uint8)
        for first in range(0, count, _CROPS_AT_ONCE):
            part = slice(first, first + _CROPS_AT_ONCE)
            x, y = ((axis[part] - 0.5).astype(np.float32) for axis in (columns, rows))
            x, y = x.repeat(side_px, axis=0), y.reshape(-1, 1).repeat(side_px, axis=1)
            cv2.remap(picture, x, y, cv2.INTER_LINEAR, crops[part].reshape(-1, side_px, 3))
        return crops
