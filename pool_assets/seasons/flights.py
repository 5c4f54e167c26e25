"""One flight of imagery over an area, and the pools that are known on it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import pandas as pd
import shapely
import simplejpeg

from pool_assets.detector.scan import Scan
from pool_assets.imagery import Imagery
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Floats
from pool_assets.seasons.alignment import moved, places
from pool_assets.seasons.likeness import PIXEL_M, SIDE_PX, Picture

MARK_COLUMNS = ["lon", "lat", "score", "size_m", "type", "condition"]
# A pool this near the edge of the imagery may have been cut in half.
_EDGE_M = 3.0
_JPEG_QUALITY = 88


@dataclass(frozen=True)
class Flight:
    """`marks` has `MARK_COLUMNS` and `is_pool`. The others are the scan's faint marks.

    Once its `imagery` is gone, a flight has only the JPEGs in the marks' `picture`, if any.
    """

    marks: pd.DataFrame
    covered: shapely.Geometry
    imagery: Imagery | None
    model_hash: str
    date: str = ""

    @classmethod
    def of_scan(cls, found: Scan, imagery: Imagery, model_hash: str) -> Self:
        points = found.candidates
        marks = pd.DataFrame({name: getattr(points, name) for name in MARK_COLUMNS})
        marks["is_pool"] = marks["score"] >= found.threshold
        return cls(marks, found.coverage.covered, imagery, model_hash, imagery.date or "")

    @property
    def marked_pools(self) -> Floats:
        """The places of the pools that this flight's own scan found."""
        return places_of(self.marks[self.marks["is_pool"] & self.marks.get("is_marked", True)])

    def dates_at(self, where: Floats) -> np.ndarray:
        """When each place was flown, which can differ between the files of a mosaic."""
        rasters = self.imagery.rasters if self.imagery else ()
        ranks, inside = shapely.STRtree(shapely.points(where)).query(
            np.array([raster.footprint for raster in rasters], object), "intersects"
        )
        best = np.full(len(where), len(rasters))
        np.minimum.at(best, inside, ranks)
        return np.array([*(raster.date or self.date for raster in rasters), self.date])[best]

    def shows(self, where: Floats) -> np.ndarray:
        """Whether the ground at each place was imaged, and free of cloud."""
        shapely.prepare(self.covered)
        around = (moved(where, _EDGE_M * step) for step in np.r_[np.eye(2), -np.eye(2)])
        return np.all([shapely.intersects_xy(self.covered, *at.T) for at in around], axis=0)

    def pictures(self, where: Floats, side_px: int = SIDE_PX) -> Picture:
        if self.imagery is None or not len(where):
            return np.zeros((len(where), side_px, side_px, 3), np.uint8)
        return self.imagery.crops(where[:, 0], where[:, 1], side_px, PIXEL_M)

    def pool_pictures(self, pools: pd.DataFrame) -> Picture:
        if "picture" in pools:
            return decode_pictures(pools["picture"])
        return self.pictures(places_of(pools))


def places_of(marks: pd.DataFrame) -> Floats:
    return places(marks["lon"], marks["lat"])


def encode_pictures(pictures: Picture) -> list[bytes]:
    """A JPEG of each, or no bytes for one that is all black."""
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return [
        cv2.imencode(".jpg", picture[..., ::-1], options)[1].tobytes() if picture.any() else b""
        for picture in pictures
    ]


def decode_pictures(jpegs: pd.Series) -> Picture:
    pictures = np.zeros((len(jpegs), SIDE_PX, SIDE_PX, 3), np.uint8)
    for row, jpeg in enumerate(jpegs):
        if isinstance(jpeg, bytes) and jpeg:
            pictures[row] = simplejpeg.decode_jpeg(jpeg)
    return pictures


def is_before(date: str, other: str) -> bool:
    """True only if both dates are known, and precise enough to tell: 2026 is not before 2026-05."""
    return date[: len(other)] < other[: len(date)]


def check_order(earlier: Imagery, later: Imagery) -> None:
    if is_before(later.date or "", earlier.date or ""):
        raise InputError(
            f"{earlier.label} is given as the earlier flight, but is dated {earlier.date}, and "
            f"{later.label} is dated {later.date}. Swap them, or correct the dates."
        )
    if not earlier.footprint.intersects(later.footprint):
        raise InputError(f"{earlier.label} and {later.label} show none of the same ground.")
