"""Scores found points against true pools."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from pool_assets.evaluation.scores import BOX_MARGIN_M, POINT_REACH_M, Score, claim
from pool_assets.project.ground import local_crs

if TYPE_CHECKING:
    import geopandas as gpd


def score_points(found: "gpd.GeoDataFrame", truth: "gpd.GeoDataFrame") -> Score:
    """Each point, by falling `score`, claims the free true box, grown by 1 m, that holds it."""
    if found.empty or truth.empty:
        return Score(np.zeros(len(found), bool), np.zeros(len(truth), bool))
    west, south, east, north = truth.to_crs(4326).total_bounds
    crs = local_crs((west + east) / 2, (south + north) / 2)
    points = shapely.centroid(found.to_crs(crs).geometry.to_numpy())
    shapes = truth.to_crs(crs).geometry.to_numpy()
    margins_m = BOX_MARGIN_M + POINT_REACH_M * (shapely.area(shapes) == 0)
    boxes = shapely.box(*(shapely.bounds(shapes) + np.outer(margins_m, [-1, -1, 1, 1])).T)
    inside, holder = shapely.STRtree(boxes).query(points, predicate="intersects")
    distances_m = shapely.distance(points[inside], shapely.centroid(boxes)[holder])
    scores = found["score"].to_numpy(float) if "score" in found else np.ones(len(found))
    claims = claim(scores, inside, holder, distances_m)
    return Score(claims >= 0, np.isin(np.arange(len(truth)), claims))
