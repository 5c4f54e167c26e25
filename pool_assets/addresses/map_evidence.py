"""Lowers the scores of marks in a carriageway or on a roof, where an area has such layers."""

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from pool_assets.addresses.layers import AddressLayers
from pool_assets.detector.marks import logit, sigmoid
from pool_assets.project.ground import WGS84, local_crs, reproject

_HALF_CARRIAGEWAY_M = 3.0
# Footprints lie a metre or two off the imagery, and pools lie right beside walls.
_UNDER_EAVES_M = 2.5
_SURE_SCORE = 0.97
# The shares of pools and of false marks that lie in a carriageway, and on a roof. On Redlands
# east, none of 987 pools did either, and 5 and 2 of the open model's 309 false marks.
_IN_CARRIAGEWAY, _ON_ROOF = (0.0003, 0.016), (0.001, 0.006)
# An area's own marks outweigh those shares once there are this many.
_USUAL_WEIGHT = 100


def weigh_by_map(candidates: gpd.GeoDataFrame, layers: AddressLayers | None) -> gpd.GeoDataFrame:
    """The candidates, with each `score` as the chance of a pool given the map too."""
    if layers is None or candidates.empty or (layers.streets is None and layers.buildings is None):
        return candidates
    scores, points = candidates["score"].to_numpy(float), candidates.geometry.to_numpy()
    crs = local_crs(points[0].x, points[0].y)
    points_m, footprints = reproject(points, WGS84, crs), layers.footprints()
    lines_m = reproject(layers.street_lines(), WGS84, crs)
    near = shapely.STRtree(points_m).query(lines_m, "dwithin", _HALF_CARRIAGEWAY_M)[1]
    building, inside = shapely.STRtree(points).query(footprints, "contains")
    walls_m = shapely.boundary(reproject(footprints[building], WGS84, crs))
    deep = inside[shapely.distance(points_m[inside], walls_m) > _UNDER_EAVES_M]
    evidence = _log_odds(scores, near, *_IN_CARRIAGEWAY) + _log_odds(scores, deep, *_ON_ROOF)
    return candidates.assign(
        score=np.where(evidence, sigmoid(logit(scores) + evidence).round(4), scores)
    )


def _log_odds(scores: NDArray, rows: NDArray, of_pools: float, of_false: float) -> NDArray:
    """How much lying there counts against the marks in `rows`.

    It counts for less where many sure marks lie there too: the layer is then out of place, or the
    town has rooftop pools.
    """
    there, sure = np.isin(np.arange(len(scores)), rows), scores >= _SURE_SCORE
    of_pools = (there[sure].sum() + of_pools * _USUAL_WEIGHT) / (sure.sum() + _USUAL_WEIGHT)
    return there * min(np.log(of_pools / of_false), 0)
