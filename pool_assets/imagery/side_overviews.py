"""Overviews kept in a file beside the image, which outlive the image that they were made from."""

from pathlib import Path

import cv2
import numpy as np
from rasterio.windows import Window

from pool_assets.imagery.bands import spread_windows
from pool_assets.imagery.raster import Raster

_SUFFIXES = (".ovr", ".rrd", ".aux")
_COMPARED_PX = 16
_LEAST_LIKENESS = 0.8


def side_overviews(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in _SUFFIXES]


def is_older_than_its_image(overview: Path, files: list[Path]) -> bool:
    """A copy can keep its modification time, but not the time of its last change of status."""
    made = overview.stat()
    images = (file.stat() for file in files if file.name == overview.stem)
    return any(one.st_mtime > made.st_mtime or one.st_ctime > made.st_ctime for one in images)


def shows_other_pixels(raster: Raster) -> bool:
    """Whether the first overview is unlike the image, as that of another flight is."""
    level = raster.overviews[0]
    step = round(level.pixel_size_m[0] / raster.pixel_size_m[0])
    windows = spread_windows(level.width, level.height, across=2, side_px=128)
    likeness = []
    with raster.open() as full, level.open() as reduced:
        for window in sorted(windows, key=lambda window: window.row_off):
            whole = Window(*(step * number for number in window.flatten()))
            one, other = (
                cv2.resize(
                    pixels.values[1].astype(np.float32),
                    (_COMPARED_PX, _COMPARED_PX),
                    interpolation=cv2.INTER_AREA,
                ).ravel()
                for pixels in (full.read_own(whole, False), reduced.read_own(window, False))
            )
            if max(one.std(), other.std()) > 4:
                likeness.append(1 - np.mean((one - other) ** 2) / (one.var() + other.var()))
    return bool(likeness) and bool(np.mean(likeness) < _LEAST_LIKENESS)
