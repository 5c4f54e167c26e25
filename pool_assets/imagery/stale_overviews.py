"""Overviews that outlive the pixels they were made from, mostly in a file beside the image."""

from pathlib import Path

import cv2
import numpy as np

from pool_assets.imagery.pixels import Pixels
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.warp import draw
from pool_assets.imagery.windows import spread_windows, top_down

_SUFFIXES = (".ovr", ".rrd", ".aux")


def side_overviews(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in _SUFFIXES]


def is_older_than_its_image(overview: Path, files: list[Path]) -> bool:
    """A copy can keep its modification time, but not the time of its last change of status."""
    made = overview.stat()
    images = (file.stat() for file in files if file.name == overview.stem)
    return any(one.st_mtime > made.st_mtime or one.st_ctime > made.st_ctime for one in images)


def overview_likeness(raster: Raster, compared_px: int) -> float:
    """1 if the first overview shows the image's pixels, and less if it is of another flight.

    A few squares of 256 px are compared, each shrunk to `compared_px`.
    """
    level, likeness = raster.overviews[0], []
    with raster.open() as full, level.open() as reduced:
        for window in top_down(spread_windows(raster.width, raster.height, across=2)):
            drawn = draw(window, raster, level, lambda part: reduced.read_own(part, False))
            one, other = (
                cv2.resize(
                    pixels.values[1].astype(np.float32),
                    (compared_px, compared_px),
                    interpolation=cv2.INTER_AREA,
                )
                for pixels in (full.read_own(window, False), drawn or Pixels.blank(window, 3))
            )
            if max(one.std(), other.std()) > 4:
                likeness.append(1 - np.mean((one - other) ** 2) / (one.var() + other.var()))
    return float(np.mean(likeness or 1))
