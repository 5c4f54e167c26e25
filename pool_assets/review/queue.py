"""The order in which marks are worth a reviewer's time."""

import geopandas as gpd
import numpy as np

from pool_assets.project.ground import Floats
from pool_assets.review.spots import DISPUTED

# Most candidates under the threshold are rightly left out, so doubt falls away faster there.
REJECTED_DOUBT_POWER = 3


def doubt(candidates: gpd.GeoDataFrame, threshold: float) -> Floats:
    """From 0 to 1: highest at the threshold, where the model's call is likeliest to be wrong."""
    score = np.nan_to_num(candidates["score"].to_numpy(float))
    accepted = (1 - score) / max(1 - threshold, 1e-6)
    return np.where(score >= threshold, accepted, (score / threshold) ** REJECTED_DOUBT_POWER)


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
