"""The order in which marks are worth a reviewer's time."""

import geopandas as gpd
import numpy as np

from pool_assets.detector.marks import logit, sigmoid
from pool_assets.project.ground import Floats
from pool_assets.review.spots import DISPUTED

# In log-odds, from Redlands east. Under the threshold doubt falls away fast, then levels off: even
# a weak candidate is likelier to be a missed pool than a sure mark is to be false.
REJECTED_STEEPNESS = 3
REJECTED_MOST_SURE = 2.5
# Cars, bins and tarpaulins are smaller than the pools around them.
SMALLNESS_WEIGHT = 2


def doubt(candidates: gpd.GeoDataFrame, threshold: float) -> Floats:
    """From 0 to 1: roughly the chance that the model's call on each candidate is wrong."""
    margin = logit(np.nan_to_num(candidates["score"].to_numpy(float))) - logit(threshold)
    accepted = margin >= 0
    levelled = REJECTED_MOST_SURE * np.tanh(-REJECTED_STEEPNESS * margin / REJECTED_MOST_SURE)
    sureness = np.where(accepted, margin, levelled)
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
