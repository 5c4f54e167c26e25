"""Outlines each found pool from a crop round its point."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from pool_assets.imagery import Imagery
from pool_assets.networks.runtime import choose_device, core_count
from pool_assets.outlines.instances import Maps, central_object
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.polygons import smooth, trace
from pool_assets.project.ground import ELLIPSOID, WGS84, Floats, local_crs, reproject
from pool_assets.project.progress import progress_bar

# A pool that runs off its crop is cut again from farther away.
ZOOMS_OUT = (1, 1.6, 3, 6)
LEAST_AREA_M2 = 1.5
BATCH = 8
CHUNK = 1024
# Chunks follow rows of this height, so that each block of imagery is decoded about once.
ROW_DEG = 0.005


def outline_pools(
    imagery: Imagery, pools: gpd.GeoDataFrame, model: Outliner | None = None, device: str = "auto"
) -> gpd.GeoDataFrame:
    """The pools with their water's polygon, `area_m2` and `outline_score`, in the same order.

    Where no water can be made out, the polygon is None and the area NaN.
    """
    model = model or Outliner.load("pools")
    crop_px = model.info["recipe"]["crop_px"]
    centres = shapely.centroid(pools.to_crs(WGS84).geometry.to_numpy())
    lon, lat = shapely.get_x(centres), shapely.get_y(centres)
    shapes, areas_m2, scores = np.full(len(lon), None), *np.full((2, len(lon)), np.nan)
    predict = model.predictor(choose_device(device), (BATCH, crop_px, crop_px))

    def outline(chosen: NDArray[np.intp]) -> None:
        for zoom in ZOOMS_OUT:
            if not len(chosen):
                break
            pixel_m = model.pixel_m * zoom
            crops = imagery.crops(lon[chosen], lat[chosen], crop_px, pixel_m)
            traced, chances, cut_off = _trace_water(crops, predict, model.cuts.body_threshold)
            in_metres = shapely.transform(smooth(traced), lambda xy: (xy - crop_px / 2) * pixel_m)  # noqa: B023
            seen = shapely.area(in_metres) >= LEAST_AREA_M2
            rows = chosen[seen]
            shapes[rows] = _placed(in_metres[seen], lon[rows], lat[rows])
            areas_m2[rows], scores[rows] = shapely.area(in_metres[seen]), chances[seen]
            chosen = chosen[seen & cut_off]
            middles = shapely.centroid(shapes[chosen])
            lon[chosen], lat[chosen] = shapely.get_x(middles), shapely.get_y(middles)

    cores = core_count()
    order = np.lexsort((lon, lat // ROW_DEG))
    chunks = np.array_split(order, cores * max(math.ceil(len(order) / CHUNK / cores), 1))
    with ThreadPoolExecutor(cores) as workers:
        list(progress_bar(workers.map(outline, chunks), "Outlining pools", total=len(chunks)))
    for pool, other in shapely.STRtree(centres).query(shapes, "intersects").T:
        if shapes[pool] and not centres[pool].equals(centres[other]):
            shapes[pool], areas_m2[pool] = _own_share(shapes[pool], centres[pool], centres[other])
    sized = pools.assign(area_m2=areas_m2.round(1), outline_score=scores.round(3))
    return sized.set_geometry(gpd.GeoSeries(shapes, pools.index, WGS84, name=pools.geometry.name))


def _trace_water(
    crops: NDArray[np.uint8], predict: Callable[[NDArray[np.uint8]], Maps], threshold: float
) -> tuple[NDArray, Floats, NDArray[np.bool_]]:
    """For each crop: its pool's ring in pixels, how sure that is, and whether it runs off."""
    traced, chances = np.full(len(crops), None), np.zeros(len(crops))
    cut_off = np.zeros(len(crops), bool)
    for first in range(0, len(crops), BATCH):
        batch = crops.take(range(first, first + BATCH), axis=0, mode="clip")
        for at, maps in zip(range(first, len(crops)), predict(batch), strict=False):
            water = central_object(maps, threshold)
            left, top, width, height = cv2.boundingRect(water.view(np.uint8))
            # Black is ground with no imagery.
            if width and crops[at, top + height // 2, left : left + width].any():
                traced[at], chances[at] = trace(water), maps[0][water].mean()
                cut_off[at] = (
                    min(left, top) <= 1 or max(left + width, top + height) >= len(water) - 1
                )
    return traced, chances, cut_off


def _own_share(
    water: shapely.Geometry, own: shapely.Point, other: shapely.Point
) -> tuple[shapely.Geometry | None, float]:
    """Of water that takes in another pool's point, the part nearer its own, and its area."""
    crs = local_crs(own.x, own.y)
    flat, *points = reproject(np.array([water, own, other]), WGS84, crs)
    sides = shapely.voronoi_polygons(shapely.multipoints(points), extend_to=flat, ordered=True)
    share = max(shapely.get_parts(flat.intersection(sides.geoms[0])), key=shapely.area)
    return (reproject(share, crs, WGS84), share.area) if share.area else (None, np.nan)


def _placed(shapes_m: NDArray, lon: Floats, lat: Floats) -> NDArray:
    """Shapes in metres east and south of their own points, in EPSG:4326."""
    offsets_m, owner = shapely.get_coordinates(shapes_m, return_index=True)
    east, south = offsets_m.T
    azimuth = np.degrees(np.arctan2(east, -south))
    places = ELLIPSOID.fwd(lon[owner], lat[owner], azimuth, np.hypot(east, south))[:2]
    return shapely.set_coordinates(shapes_m.copy(), np.column_stack(places))
