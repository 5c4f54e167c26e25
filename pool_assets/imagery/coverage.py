"""Which ground was seen. Ground that was not is never taken for ground without pools."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import shapely
from rasterio.features import shapes

from pool_assets.imagery.mosaic import merge_footprints
from pool_assets.imagery.pixels import Mask, Pixels
from pool_assets.imagery.tiles import Tile
from pool_assets.imagery.windows import slices_of
from pool_assets.project.ground import WGS84, area_km2

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

Gaps = tuple[shapely.Geometry, shapely.Geometry]

NOTHING = shapely.Polygon()
_TRACE_STEP_PX = 4
_MOST_ERRORS = 10


@dataclass(frozen=True)
class Coverage:
    """An area in three parts, in EPSG:4326, and messages that name what could not be read."""

    covered: shapely.Geometry
    no_data: shapely.Geometry
    unreadable: shapely.Geometry
    errors: tuple[str, ...] = ()

    @property
    def covered_share(self) -> float:
        covered_km2 = area_km2(self.covered)
        total_km2 = covered_km2 + area_km2(self.no_data) + area_km2(self.unreadable)
        return covered_km2 / total_km2 if total_km2 else 0.0

    def to_frame(self) -> "GeoDataFrame":
        """One row for each state that occurs."""
        from geopandas import GeoDataFrame

        parts = {"covered": self.covered, "no_data": self.no_data, "unreadable": self.unreadable}
        parts = {state: ground for state, ground in parts.items() if not ground.is_empty}
        columns = {
            "state": list(parts),
            "area_km2": [area_km2(ground) for ground in parts.values()],
            "error": ["; ".join(self.errors) if state == "unreadable" else "" for state in parts],
        }
        return GeoDataFrame(columns, geometry=list(parts.values()), crs=WGS84)


def tile_gaps(tile: Tile, pixels: Pixels) -> Gaps:
    """A tile's ground without data, and its unreadable ground. `pixels` may include a halo."""
    if pixels.valid is None:
        return NOTHING, NOTHING
    core = slices_of(tile.window, pixels.window)
    missing = ~_thinned(pixels.valid[core])
    if pixels.failed is None:
        return _trace(missing, tile), NOTHING
    failed = _thinned(pixels.failed[core])
    return _trace(missing & ~failed, tile), _trace(failed, tile)


def measure_coverage(
    boundary: shapely.Geometry | None,
    tiles: Sequence[Tile],
    gaps: Iterable[Gaps],
    errors: Iterable[str] = (),
) -> Coverage:
    """Sum up the scanned tiles' gaps. Ground outside every raster counts as no data."""
    footprints = {id(tile.raster): tile.raster.footprint for tile in tiles}
    imaged = merge_footprints(list(footprints.values()))
    area = imaged if boundary is None else boundary
    pairs = np.array(list(gaps), object).reshape(-1, 2)
    blank, failed = (merge_footprints(part[~shapely.is_empty(part)]) for part in pairs.T)
    unreadable = _polygons(area.intersection(failed))
    covered = _polygons(area.intersection(imaged).difference(blank).difference(failed))
    no_data = _polygons(area.difference(imaged.difference(blank)).difference(failed))
    messages = [] if unreadable.is_empty else [error for error in errors if error]
    if not messages:
        broken = shapely.intersects(unreadable, [tile.footprint for tile in tiles])
        messages = [f"{tiles[n].raster.label}: unreadable" for n in np.flatnonzero(broken).tolist()]
    return Coverage(covered, no_data, unreadable, tuple(dict.fromkeys(messages))[:_MOST_ERRORS])


def _thinned(mask: Mask) -> Mask:
    return mask[::_TRACE_STEP_PX, ::_TRACE_STEP_PX]


def _trace(thinned: Mask, tile: Tile) -> shapely.Geometry:
    if not thinned.any():
        return NOTHING
    ground = tile.footprint
    if not thinned.all():
        image = np.ascontiguousarray(thinned).view(np.uint8)
        patches = [shapely.geometry.shape(patch) for patch, _ in shapes(image, mask=thinned)]
        outline = shapely.simplify(shapely.MultiPolygon(patches), 0.9)
        corner = np.array([tile.window.col_off, tile.window.row_off])
        size = np.array([tile.window.width, tile.window.height])
        in_pixels = shapely.transform(
            outline, lambda points: corner + np.minimum(points * _TRACE_STEP_PX, size)
        )
        ground = shapely.make_valid(tile.raster.to_ground(shapely.segmentize(in_pixels, 2048)))
    return _polygons(ground if tile.owned is None else ground.intersection(tile.owned))


def _polygons(geometry: shapely.Geometry) -> shapely.Geometry:
    """Without the lines and hairline slivers that overlays leave behind."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 2e-7 * shapely.length(parts)]))
