"""How many pools a list lacks, judged from the ground that reviewers have checked."""

from typing import Any

import geopandas as gpd
import shapely

from pool_assets.delivery.accuracy import LEAST_JUDGED
from pool_assets.review.rates import CONFIDENCE, wilson_interval
from pool_assets.review.verdicts import VerdictStore


def estimate_missed(
    pools: gpd.GeoDataFrame, verdicts: VerdictStore, boundary: shapely.Geometry, imagery: str
) -> dict[str, Any] | None:
    """The model is taken to miss on unchecked ground the share that it missed on checked ground.

    None if too few pools lie on ground that was checked in this imagery.
    """
    checked = verdicts.checked_ground(boundary, imagery)
    on_checked = pools.iloc[list({*pools.sindex.query(checked.geometry, "intersects")[1]})]
    missed, judged = int((on_checked["origin"] == "reviewer").sum()), len(on_checked)
    if judged - missed < LEAST_JUDGED:
        return None
    elsewhere = pools["origin"].drop(on_checked.index)
    added = int((elsewhere == "reviewer").sum())

    def lacking(rate: float) -> int:
        return max(round((len(elsewhere) - added) * rate / (1 - rate)) - added, 0)

    low, high = wilson_interval(missed, judged)
    return {
        "checked_cells": len(checked),
        "checked_pools": judged,
        "added_by_reviewers": missed,
        "pools": lacking(missed / judged),
        "low": lacking(low),
        "high": lacking(high),
        "confidence": CONFIDENCE,
    }
