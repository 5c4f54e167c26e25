"""One flight of imagery over an area, and the pools that are known on it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
import pandas as pd
import shapely

from pool_assets.detector.scan import Scan
from pool_assets.imagery import Imagery
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Floats
from pool_assets.seasons.pictures import PIXEL_M, Pictures, decode_pictures
from pool_assets.seasons.places import is_well_inside, places_of

MARK_COLUMNS = ["lon", "lat", "score", "size_m", "condition_confidence", "type", "condition"]

DatedParts = list[tuple[str, shapely.Geometry]]
"""The parts of a mosaic that has several dates. Where they overlap, the first counts."""


@dataclass(frozen=True)
class Flight:
    marks: pd.DataFrame
    """`MARK_COLUMNS` and `is_pool`. The marks that are not pools are the scan's faint ones."""
    covered: shapely.Geometry
    pictures: Callable[[Floats, int], Pictures]
    """From places, and a side in pixels."""
    date: str
    dated_parts: DatedParts

    @classmethod
    def of(cls, marks: pd.DataFrame, covered: shapely.Geometry, imagery: Imagery) -> Self:
        def pictures(where: Floats, side_px: int) -> Pictures:
            return imagery.crops(where[:, 0], where[:, 1], side_px, PIXEL_M, draft=True)

        return cls(marks, covered, pictures, imagery.date or "", _dated_parts(imagery))

    @classmethod
    def of_scan(cls, found: Scan, imagery: Imagery) -> Self:
        marks = pd.DataFrame({name: getattr(found.candidates, name) for name in MARK_COLUMNS})
        marks["is_pool"] = marks["score"] >= found.threshold
        return cls.of(marks, found.coverage.covered, imagery)

    @property
    def marked_pools(self) -> Floats:
        """The places of the pools that this flight's own scan found."""
        return places_of(self.marks[self.marks["is_pool"] & self.marks.get("is_marked", True)])

    def dates_at(self, where: Floats) -> np.ndarray:
        dates = np.full(len(where), self.date, object)
        for date, part in reversed(self.dated_parts):
            shapely.prepare(part)
            dates[shapely.intersects_xy(part, *where.T)] = date
        return dates

    def shows(self, where: Floats) -> np.ndarray:
        """Whether the ground at each place was imaged, and free of cloud."""
        # The judge looks at the picture, so half a pool is enough.
        return is_well_inside(self.covered, where, by_m=1.0)


def with_last_seen(pictures: Pictures, pools: pd.DataFrame) -> Pictures:
    """A pool that its flight's scan missed has the `picture` in which it was last seen."""
    stored = decode_pictures(pools.get("picture", [b""] * len(pools)))
    return np.where(stored.any(axis=(1, 2, 3), keepdims=True), stored, pictures)


def _dated_parts(imagery: Imagery) -> DatedParts:
    runs = groupby(imagery.rasters, lambda raster: raster.date or imagery.date or "")
    parts = [(date, [raster.footprint for raster in rasters]) for date, rasters in runs]
    return [(date, shapely.union_all(footprints)) for date, footprints in parts if len(parts) > 1]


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
