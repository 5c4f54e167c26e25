"""Cuts labelled ground out of georeferenced imagery."""

from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.transform import from_bounds

from pool_assets.project.ground import WGS84, local_crs, reproject
from pool_assets.project.progress import progress_bar
from pool_assets.training.scenes import PIXEL_M, Scene, traits

if TYPE_CHECKING:
    import geopandas as gpd

    from pool_assets.imagery import Imagery

_CORE_PX = 640
_MARGIN_PX = 48
_AROUND_LABEL_M = 4.5


def cut_scenes(
    imagery: "Imagery",
    pools: "gpd.GeoDataFrame",
    checked: shapely.Geometry | None,
    negatives: "gpd.GeoDataFrame | None",
    source: str,
) -> list[Scene]:
    """Scenes that hold all the `checked` ground (EPSG:4326), pools and rejected marks.

    Pools may be points, boxes or polygons, with or without a `type` and a `condition`. Outside
    `checked`, only the few metres around a label count as known. Each scene has a margin of
    context, which its neighbour scores.
    """
    crs = local_crs(*imagery.footprint.centroid.coords[0])
    pools_m, negatives_m = (
        np.array([]) if layer is None else layer.to_crs(crs).geometry.to_numpy()
        for layer in (pools, negatives)
    )
    labels_m = shapely.centroid(np.array([*pools_m, *negatives_m], object))
    checked_m = [] if checked is None else shapely.get_parts(reproject(checked, WGS84, crs))
    known_m = np.array(
        [*checked_m, *shapely.buffer(labels_m, _AROUND_LABEL_M, quad_segs=4)], object
    )
    known = shapely.STRtree(known_m)
    boxes_m = shapely.bounds(np.asarray(pools_m, object)).reshape(-1, 4)
    pool_centres_m = (boxes_m[:, :2] + boxes_m[:, 2:]) / 2
    pool_sizes_px = (boxes_m[:, 2:] - boxes_m[:, :2]) / PIXEL_M
    pool_sizes_px[(pool_sizes_px == 0).any(axis=1)] = np.nan
    classes = pools.reindex(columns=["type", "condition"]).fillna("").to_numpy()
    described = np.hstack([pool_sizes_px, np.reshape([traits(*row) for row in classes], (-1, 3))])
    negative_centres_m = shapely.get_coordinates(labels_m[len(pools_m) :])

    scenes = []
    footprint_m = reproject(imagery.footprint, WGS84, crs)
    for core in progress_bar(_cores(known, footprint_m), f"Cutting {source}", unit="scene"):
        parts = shapely.intersection(known_m[known.query(core, "intersects")], core)
        parts = parts[shapely.area(parts) > 0]
        if not len(parts):
            continue
        # Whole steps of the margin keep lone labels cheap and the scenes' shapes few.
        step_m = _MARGIN_PX * PIXEL_M
        west, south, east, north = shapely.total_bounds(parts)
        width_px, height_px = (
            int(np.ceil(side_m / step_m) + 2) * _MARGIN_PX
            for side_m in (east - west, north - south)
        )
        west, north = west - step_m, north + step_m
        bounds = (west, north - height_px * PIXEL_M, west + width_px * PIXEL_M, north)
        rgba = imagery.render(crs, bounds, width_px, height_px)
        grid = from_bounds(*bounds, width_px, height_px)
        mask = (rasterize(parts, (height_px, width_px), transform=grid) > 0) & (rgba[..., 3] > 0)
        if mask.any():
            pools_px, inside = _within(pool_centres_m, bounds)
            scenes.append(
                Scene(
                    np.ascontiguousarray(rgba[..., :3]),
                    mask,
                    np.hstack([pools_px, described[inside]]),
                    _within(negative_centres_m, bounds)[0],
                    source,
                )
            )
    return scenes


def _cores(known: shapely.STRtree, footprint_m: shapely.Geometry) -> NDArray:
    """The squares of a fixed grid that may hold known, imaged ground."""
    side_m = _CORE_PX * PIXEL_M
    imaged = shapely.intersection(shapely.envelope(known.geometries), footprint_m.envelope)
    spans = np.floor(shapely.bounds(imaged[~shapely.is_empty(imaged)]) / side_m).astype(int)
    cells = {
        (column, row)
        for west, south, east, north in spans.reshape(-1, 4)
        for column in range(west, east + 1)
        for row in range(south, north + 1)
    }
    corners_m = np.reshape(sorted(cells), (-1, 2)) * side_m
    return shapely.box(*corners_m.T, *(corners_m + side_m).T)


def _within(points_m: NDArray, bounds: tuple) -> tuple[NDArray, NDArray]:
    inside = np.asarray(((points_m >= bounds[:2]) & (points_m < bounds[2:])).all(axis=1))
    return (points_m[inside] - (bounds[0], bounds[3])) * (1, -1) / PIXEL_M, inside
