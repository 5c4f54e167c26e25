"""A small picture of an area."""

import math
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.transform import from_bounds

from pool_assets.imagery.grid import Grid
from pool_assets.imagery.mosaic import Imagery
from pool_assets.project.ground import WGS84

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_SIDE_PX = 720
_MOST_DECODED_PX = 150e6
_BACKGROUND, _IMAGED, _BOUNDARY, _POOL = (40, 40, 40), (125, 135, 120), (255, 220, 0), (255, 0, 200)


def draw_preview(
    imagery: Imagery, boundary: shapely.Geometry | None, points: "GeoDataFrame | None" = None
) -> bytes:
    """A JPEG of the imagery, with the boundary in yellow and the points in magenta.

    Large imagery without overviews is drawn as a flat shape, as all of it would need decoding.
    """
    area = imagery.footprint if boundary is None else boundary
    grid = _grid_around(area, _SIDE_PX)
    picture = np.full((grid.height, grid.width, 3), _BACKGROUND, np.uint8)
    if (view := render_overview(imagery, area, _SIDE_PX)) is not None:
        np.copyto(picture, view[..., :3], where=view[..., 3:] > 0)
    else:
        cv2.fillPoly(picture, _rings(imagery.footprint, grid), _IMAGED)
    cv2.polylines(picture, _rings(area, grid), True, _BOUNDARY, 2, cv2.LINE_AA)
    if points is not None:
        radius_px = 3 if len(points) < 2000 else 1
        for col, row in np.unique(_positions(points.geometry.array, grid), axis=0).tolist():
            cv2.circle(picture, (col, row), radius_px, _POOL, 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def render_overview(
    imagery: Imagery, area: shapely.Geometry, side_px: int
) -> NDArray[np.uint8] | None:
    """RGBA in degrees over the area's bounds, or None if too much would have to be decoded."""
    grid = _grid_around(area, side_px)
    if _pixels_to_decode(imagery, grid) > _MOST_DECODED_PX:
        return None
    return imagery.render(WGS84, area.bounds, grid.width, grid.height)


def _grid_around(area: shapely.Geometry, side_px: int) -> Grid:
    west, south, east, north = area.bounds
    across, down = (east - west) * math.cos(math.radians((south + north) / 2)), north - south
    width, height = (max(1, round(side_px * side / max(across, down))) for side in (across, down))
    return Grid(WGS84, from_bounds(*area.bounds, width, height), width, height)


def _pixels_to_decode(imagery: Imagery, grid: Grid) -> float:
    view, pixel_m = grid.outline(), min(grid.measure_pixel_m())
    levels = [raster.at_resolution(pixel_m) for raster in imagery.rasters]
    footprints = [level.footprint for level in levels]
    shares = shapely.area(shapely.intersection(footprints, view)) / shapely.area(footprints)
    return float(shares @ [float(level.width * level.height) for level in levels])


def _rings(area: shapely.Geometry, grid: Grid) -> list[NDArray[np.int32]]:
    return [_positions(ring, grid) for ring in shapely.get_rings(shapely.get_parts(area))]


def _positions(geometry: Any, grid: Grid) -> NDArray[np.int32]:
    return np.column_stack(grid.to_pixels(*shapely.get_coordinates(geometry).T)).astype(np.int32)
