"""Several rasters as one source of imagery."""

import math
import posixpath
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS

from pool_assets.imagery.flight_dates import dated_by_name, same_ground
from pool_assets.imagery.raster import SCANNED_PIXEL_M, Raster
from pool_assets.imagery.views import cut_crops, render_view
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import METRES_PER_DEGREE, Bounds, area_km2

# Ground just outside an area is read too, so that a pool on its edge is seen whole.
CONTEXT_M = 30
# Edges that coincide in their own CRS differ by about this much in degrees.
SEAM_DEG = 1e-6
# Coarser pixels miss many pools, so they are used only where there is nothing finer.
_SHOWS_POOLS_M = 0.65
_MOST_OVERLAP_NOTES = 3


@dataclass(frozen=True)
class Imagery:
    """Rasters, best first: later flights win, then finer pixels.

    `signature` changes whenever the pixels may have, and so decides what is scanned again.
    `identity` also survives a copy or a move of local files, so people's work is tied to it.
    """

    label: str
    kind: str
    rasters: tuple[Raster, ...] = field(repr=False)
    footprint: shapely.Geometry = field(repr=False)
    signature: str
    identity: str
    notes: tuple[str, ...] = ()

    @property
    def pixel_size_m(self) -> float:
        """The ground size of the best raster's pixels."""
        return math.sqrt(math.prod(self.rasters[0].pixel_size_m))

    @property
    def date(self) -> str | None:
        """The latest day, month or year in which any of it was taken, where that is known."""
        return max((raster.date for raster in self.rasters if raster.date), default=None)

    def dated(self, date: str | None) -> Self:
        """With a date given outright, if there is one. Its scanned shards are still of use."""
        rasters = tuple(replace(raster, date=date or raster.date) for raster in self.rasters)
        signature = fingerprint(self.signature, [raster.date for raster in rasters])
        return replace(self, rasters=rasters, signature=signature)

    def describe(self) -> dict[str, Any]:
        """What was understood, as JSON. Where rasters differ, a value is a list of each."""
        facts: dict[str, list[Any]] = {}
        for raster in self.rasters:
            own = {"crs": raster.crs, **raster.source.describe()}
            for name, value in own.items():
                if value not in facts.setdefault(name, []):
                    facts[name].append(value)
        facts["crs"] = [crs if crs.startswith("EPSG") else CRS(crs).name for crs in facts["crs"]]
        return {
            "source": self.label,
            "kind": self.kind,
            "rasters": len(self.rasters),
            "area_km2": round(area_km2(self.footprint), 3),
            "pixel_size_m": round(self.pixel_size_m, 3),
            "date": self.date,
            **{name: values[0] if len(values) == 1 else values for name, values in facts.items()},
            "notes": list(self.notes),
        }

    def crops(
        self, lon: ArrayLike, lat: ArrayLike, size_px: int, pixel_m: float, *, draft: bool = False
    ) -> NDArray[np.uint8]:
        """North-up squares centred on points, as N × size × size × 3. No data is black.

        With `draft`, a server gives only the level that its scan has fetched already.
        """
        rasters = self.rasters
        if draft and self.kind != "files":
            levels = (one.draft or one.at_resolution(SCANNED_PIXEL_M) for one in rasters)
            rasters = tuple(replace(level, overviews=()) for level in levels)
        return cut_crops(rasters, lon, lat, size_px, pixel_m)

    def render(
        self,
        crs: Any,
        bounds: Bounds,
        width_px: int,
        height_px: int,
        *,
        all_bands: bool = False,
        strict: bool = False,
    ) -> NDArray[np.uint8]:
        """A view in any CRS, as height × width × RGBA. No data is transparent.

        With `all_bands`, the other bands come between blue and alpha. Unreadable ground is
        transparent too, unless `strict` makes it an error.
        """
        return render_view(self.rasters, crs, bounds, width_px, height_px, all_bands, strict)


def build_mosaic(
    label: str, kind: str, rasters: list[Raster], bounds: Bounds | None, notes: list[str]
) -> Imagery:
    """Rank the rasters near `bounds`, and introduce each to its neighbours."""
    rasters = dated_by_name(rasters)
    if bounds is not None:
        rasters = _near(rasters, bounds, label)
    # Sizes within a quarter of each other count as equal, so that such files keep their order.
    finest_m = min(max(raster.pixel_size_m) for raster in rasters)
    rasters = sorted(rasters, key=lambda one: int(math.log(max(one.pixel_size_m) / finest_m, 1.25)))
    rasters.sort(
        key=lambda one: (max(one.pixel_size_m) <= _SHOWS_POOLS_M, one.date or ""), reverse=True
    )
    footprints = np.array([raster.footprint for raster in rasters])
    touching: list[list[Raster]] = [[] for _ in rasters]
    pairs = shapely.STRtree(footprints).query(footprints, "dwithin", 10 * SEAM_DEG)
    for one, other in sorted(pairs.T.tolist()):
        if one != other:
            touching[one].append(rasters[other])
    linked = tuple(map(_with_neighbours, rasters, touching))
    signature = fingerprint([raster.signature for raster in rasters])
    footprint = merge_footprints(footprints)
    told = (*notes, *_overlap_notes(rasters, footprints))
    return Imagery(label, kind, linked, footprint, signature, identity=signature, notes=told)


def merge_footprints(footprints: ArrayLike) -> shapely.Geometry:
    """Their union, without the hairline gaps that reprojection leaves between adjoining ones."""
    grown = shapely.union_all(shapely.buffer(footprints, SEAM_DEG, join_style="mitre"))
    return grown.buffer(-SEAM_DEG, join_style="mitre")


def with_context(bounds: Bounds) -> Bounds:
    west, south, east, north = bounds
    lat_deg = CONTEXT_M / METRES_PER_DEGREE
    lon_deg = lat_deg / math.cos(math.radians((south + north) / 2))
    return west - lon_deg, south - lat_deg, east + lon_deg, north + lat_deg


def _near(rasters: list[Raster], bounds: Bounds, label: str) -> list[Raster]:
    footprints = [raster.footprint for raster in rasters]
    is_near = shapely.intersects(footprints, shapely.box(*with_context(bounds)))
    if not is_near.any():
        has, wanted = (
            ",".join(f"{degrees:.4f}" for degrees in box)
            for box in (shapely.total_bounds(footprints), bounds)
        )
        raise InputError(
            f"{label} covers {has} (west, south, east, north), and the area lies outside it, at "
            f"{wanted}. Check the area's CRS, and that longitude comes before latitude."
        )
    return [raster for raster, near in zip(rasters, is_near, strict=True) if near]


def _overlap_notes(rasters: list[Raster], footprints: NDArray[Any]) -> list[str]:
    """Which raster is used, where the user may have meant another that shows the same ground."""
    notes = []
    for first, second in sorted(same_ground(footprints, 0.25).tolist()):
        used, other = rasters[first], rasters[second]
        if used.date and other.date and used.date > other.date:
            continue
        if used.date and other.date:
            why = "They have the same date" if used.date == other.date else "That is too coarse"
        else:
            why = "To have the newer one used, put each flight's year in its file or folder name"
        root = posixpath.commonpath([posixpath.dirname(one.label) for one in (used, other)])
        names = [posixpath.relpath(one.label, root) for one in (used, other)]
        notes.append(f"{names[0]} is used where it overlaps {names[1]}. {why}.")
    if (more := len(notes) - _MOST_OVERLAP_NOTES) > 0:
        notes[_MOST_OVERLAP_NOTES:] = [f"{more:,} more pairs of files overlap like these."]
    return notes


def _with_neighbours(raster: Raster, neighbours: list[Raster]) -> Raster:
    if not neighbours:
        return raster
    signature = fingerprint(raster.signature, [neighbour.signature for neighbour in neighbours])
    return replace(raster, signature=signature, neighbours=tuple(neighbours))
