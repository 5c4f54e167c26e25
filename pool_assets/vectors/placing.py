"""Putting each row on the ground, and saying why when a row or a whole file cannot be put there."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from pool_assets.project.errors import InputError
from pool_assets.project.ground import WGS84, Floats, reproject, transformer
from pool_assets.vectors.coordinates import parse_numbers, parse_shapes, position_columns
from pool_assets.vectors.roles import POINTS, SHAPE_NAMES, role_named
from pool_assets.vectors.shapes import Shapes, repair
from pool_assets.vectors.streams import OUTSIDE, Stream

NO_POSITION = "missing or unreadable coordinates"
IMPOSSIBLE = "coordinates that are not on Earth"
NO_AREA = "a polygon with no area"
Mask = NDArray[np.bool_]


class Placer:
    """Takes a stream's batches in turn, and keeps the shapes of the rows that it accepts."""

    def __init__(
        self,
        stream: Stream,
        label: str,
        role: str,
        columns: Mapping[str, str],
        within: shapely.Geometry | None,
        left_out: Counter[str],
    ) -> None:
        self.label, self.role, self.within, self.left_out = label, role, within, left_out
        self.repaired = 0
        self._dimensions = role_named(role).dimensions
        self._columns, in_degrees = (
            ((stream.geometry_column,), False)
            if stream.geometry_column
            else position_columns(stream.header, columns, label)
        )
        self.shape_column = self._columns[0] if len(self._columns) == 1 else None
        stated = CRS(stream.crs) if stream.crs else None
        # A GeoPackage with no CRS says so with a placeholder.
        self._stated_crs = None if stated is None or "Undefined" in stated.name else stated
        self._given_crs = columns.get("crs")
        if in_degrees and self._stated_crs and self._stated_crs.is_projected:
            self._stated_crs, self._given_crs = None, self._stated_crs
        self._kept: list[NDArray] = []
        self._impossible_example = (0.0, 0.0)
        if within is not None:
            shapely.prepare(within)

    def place(self, batch: pa.Table) -> Mask:
        """Which of the batch's rows are kept."""
        keep = np.ones(len(batch), bool)
        if self.shape_column:
            self._kept.append(self._place_shapes(parse_shapes(batch[self.shape_column]), keep))
        else:
            x, y = (parse_numbers(batch[name]) for name in self._columns)
            self._kept.append(self._place_points(x, y, keep))
        return keep

    def shapes(self) -> Shapes:
        if not self._kept:
            return np.empty(0, object)
        kept = np.concatenate(self._kept)
        return kept if self.shape_column else shapely.points(kept)

    def _place_points(self, x: Floats, y: Floats, keep: Mask) -> Floats:
        """Points stay numbers to the end: a state's worth of geometries would be slow to make."""
        self._drop(keep, ~np.isfinite(x + y) | ((x == 0) & (y == 0)), NO_POSITION)
        if POINTS not in self._dimensions:
            self._drop(keep, keep, self._wrong_shape(POINTS))
        if crs := self._crs(x[keep], y[keep]):
            x, y = transformer(crs, WGS84).transform(x, y)
        self._drop_distant(keep, np.column_stack([x, y, x, y]))
        if self.within is not None:
            outside = np.zeros_like(keep)
            outside[keep] = ~shapely.intersects_xy(self.within, x[keep], y[keep])
            self._drop(keep, outside, OUTSIDE)
        return np.column_stack([x[keep], y[keep]])

    def _place_shapes(self, shapes: Shapes, keep: Mask) -> Shapes:
        bounds = shapely.bounds(shapes)
        self._drop(keep, np.isnan(bounds[:, 0]) | ~bounds.any(axis=1), NO_POSITION)
        if crs := self._crs(bounds[keep, 0], bounds[keep, 1]):
            shapes = reproject(shapes, crs, WGS84)
            bounds = shapely.bounds(shapes)
        self._drop_distant(keep, bounds)
        shapes[~keep] = None
        mended = repair(shapes, self._dimensions)
        self._drop(keep, shapely.is_empty(shapes), NO_AREA)
        dimensions = shapely.get_dimensions(shapes)
        for unfit in {0, 1, 2} - set(self._dimensions):
            self._drop(keep, dimensions == unfit, self._wrong_shape(unfit))
        if self.within is not None:
            self._drop(keep, ~shapely.intersects(self.within, shapes), OUTSIDE)
        self.repaired += int(mended[keep].sum())
        return shapes[keep]

    def _crs(self, x: Floats, y: Floats) -> CRS | str | None:
        """What to reproject from. The settings' CRS is for files that are plainly not degrees."""
        if self._stated_crs:
            is_wgs84 = self._stated_crs.equals(WGS84, ignore_axis_order=True)
            return None if is_wgs84 else self._stated_crs
        projected = len(x) and np.median(np.maximum(np.abs(x), np.abs(y))) > 360
        return self._given_crs if projected else None

    def _drop_distant(self, keep: Mask, bounds: Floats) -> None:
        impossible = keep & ~(np.abs(bounds) <= (180, 90, 180, 90)).all(axis=1)
        if impossible.any():
            self._impossible_example = tuple(bounds[impossible.argmax(), :2])
        self._drop(keep, impossible, IMPOSSIBLE)
        if self.within is not None:
            west, south, east, north = self.within.bounds
            near = (bounds[:, :2] <= (east, north)) & (bounds[:, 2:] >= (west, south))
            self._drop(keep, ~(near[:, 0] & near[:, 1]), OUTSIDE)

    def _drop(self, keep: Mask, unwanted: Mask, reason: str) -> None:
        self.left_out[reason] += int((keep & unwanted).sum())
        keep &= ~unwanted

    def _wrong_shape(self, dimension: int) -> str:
        needed = " or ".join(SHAPE_NAMES[each] for each in self._dimensions)
        return f"{SHAPE_NAMES[dimension]} where {needed} are needed"

    def check_mostly_possible(self, rows_kept: int) -> None:
        """A few impossible rows are typing errors, but many mean that the file is misread."""
        if self.left_out[IMPOSSIBLE] <= rows_kept + self.left_out[OUTSIDE]:
            return
        x, y = self._impossible_example
        if abs(x) <= 90 and abs(y) <= 180:
            raise self.swapped()
        raise InputError(
            f"{self.label} has coordinates such as {x:.10g}, {y:.10g}, which are not degrees, and "
            "no CRS that fits them. Export it with its CRS (for a CSV or Shapefile, a .prj file "
            'beside it), or name the CRS in the area\'s settings: columns = { crs = "EPSG:2229" }'
        )

    def swapped(self) -> InputError:
        fix = (
            "Export it again with longitude first."
            if self.shape_column
            else "Exchange the headings '{}' and '{}'.".format(*self._columns)
        )
        return InputError(f"{self.label} has latitude and longitude swapped. {fix}")

    def nothing_usable(self) -> InputError:
        reasons = "; ".join(f"{count:,} with {why}" for why, count in (+self.left_out).items())
        return InputError(
            f"{self.label} has no row that can serve as {self.role}: {reasons}. "
            "Check that it is the right file and layer."
        )

    def outside(self, example: shapely.Geometry, area: shapely.Geometry) -> InputError:
        there, here = example.centroid, area.centroid
        return InputError(
            f"{self.label} lies wholly outside the area: it starts at longitude {there.x:.3f}, "
            f"latitude {there.y:.3f}, and the area is at {here.x:.3f}, {here.y:.3f}. "
            "Check that it is the right file, and that its CRS and signs are right."
        )
