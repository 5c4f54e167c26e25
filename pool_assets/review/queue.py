"""The order in which marks are worth a reviewer's time."""

import geopandas as gpd
import numpy as np

from pool_assets.detector.marks import logit, sigmoid
from pool_assets.project.ground import Floats
from pool_assets.review.spots import DISPUTED

# Both were chosen on Redlands east. Few candidates under the threshold are pools, so doubt falls
# away faster there; and cars, bins and tarpaulins are smaller than the pools around them.
REJECTED_STEEPNESS = 3
SMALLNESS_WEIGHT = 2


def doubt(candidates: gpd.GeoDataFrame, threshold: float) -> Floats:
    """From 0 to 1: roughly the chance that the model's call on each candidate is wrong."""
    margin = logit(np.nan_to_num(candidates["score"].to_numpy(float))) - logit(threshold)
    accepted = margin >= 0
    sureness = np.where(accepted, margin, -REJECTED_STEEPNESS * margin)
    if "size_m" in candidates:
        size_m = candidates["size_m"][accepted].clip(lower=1)
        smallness = np.log(size_m.median() / size_m).clip(lower=0).fillna(0)
        sureness[accepted] -= SMALLNESS_WEIGHT * smallness.to_numpy()
    return sigmoid(-sureness)


def order_by_doubt(candidates: gpd.GeoDataFrame, threshold: float) -> gpd.GeoDataFrame:
    """The candidates, most doubtful first, with a `doubt` column and their own index."""
    ranked = candidates.assign(doubt=doubt(candidates, threshold))
    return ranked.sort_values("doubt", ascending=False, kind="stable")


def review_queue(marks: gpd.GeoDataFrame, threshold: float) -> gpd.GeoDataFrame:
    """The merged marks that await a verdict, each with the cause (`why`) if it is not doubt.

    Conflicts come first: between two reviewers, or between a reviewer and a newer model or image.
    """
    marks = order_by_doubt(marks, threshold)
    conflicts = {
        DISPUTED: marks["reason"] == DISPUTED,
        "overruled": marks["overruled"],
        "outdated": marks["outdated"],
    }
    marks["why"] = np.select(list(conflicts.values()), list(conflicts), "")
    conflict = marks["why"] != ""
    waiting = marks[conflict | ((marks["verdict"] == "") & ~marks["on_checked"])]
    return waiting.sort_values("why", key=lambda why: why == "", kind="stable")
