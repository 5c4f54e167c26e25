"""Lays reviewers' verdicts over a model's candidates."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.project.ground import WGS84, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.review.spots import places_m
from pool_assets.review.verdicts import VerdictStore

_VERDICT_TEXT = ["verdict", "verdict_id", "reason", "reviewer"]


def merge_marks(
    candidates: gpd.GeoDataFrame,
    verdicts: VerdictStore,
    threshold: float,
    within: shapely.Geometry | None = None,
    *,
    imagery: str = "",
) -> gpd.GeoDataFrame:
    """Every candidate with the verdict that claims it, then the verdicts that claim none.

    A judged mark stands where the reviewer left it. `is_pool` is the outcome. `overruled` is true
    of a model's pool that the reviewer of its checked ground did not mark. `outdated` is true of a
    verdict that the model agreed with on earlier imagery, and contradicts on this (`imagery` is
    its identity).
    """
    spots = verdicts.spots(within)
    spots["outdated"] = _on_other_imagery(spots, imagery)
    marks = pd.DataFrame(candidates.drop(columns=candidates.geometry.name)).reset_index(drop=True)
    marks["lon"], marks["lat"] = shapely.get_coordinates(candidates.geometry.array).T
    rows = pair_nearest(
        places_m(spots), earth_centred_m(marks["lon"], marks["lat"]), spots["reach_m"]
    )
    lone = rows < 0
    rows[lone] = len(marks) + np.arange(lone.sum())
    marks = marks.reindex(range(len(marks) + lone.sum()))
    judged = spots.set_axis(rows).reindex(marks.index)

    marks[["lon", "lat"]] = judged[["lon", "lat"]].fillna(marks[["lon", "lat"]])
    marks["size_m"] = marks.get("size_m", judged["size_m"]).astype(float).fillna(judged["size_m"])
    marks[_VERDICT_TEXT] = judged[_VERDICT_TEXT].fillna("").astype("str")
    merged = gpd.GeoDataFrame(
        marks, geometry=gpd.points_from_xy(marks["lon"], marks["lat"]), crs=WGS84
    )

    # A check says nothing of pools that were built after its imagery was taken.
    checked = verdicts.checked_ground(within)
    checked = checked[~_on_other_imagery(checked, imagery)]
    on_checked = np.zeros(len(merged), bool)
    if len(checked):
        on_checked[merged.sindex.query(checked.geometry, predicate="intersects")[1]] = True
    verdict, found = merged["verdict"], merged["score"] >= threshold
    merged["on_checked"] = on_checked
    merged["overruled"] = found & on_checked & (verdict == "")
    model_decides = verdict.isin(["", "unsure"]) & ~merged["overruled"]
    merged["is_pool"] = (verdict == "pool") | (found & model_decides)
    changed = judged["outdated"].eq(True) & judged["was_found"].eq(~found)
    contrary = np.where(found, "not_pool", "pool")
    merged["outdated"] = changed & (verdict == contrary)
    merged["origin"] = np.where(found, "model", "reviewer")
    if within is not None:
        merged = merged[shapely.intersects_xy(within, merged["lon"], merged["lat"])]
    return merged.reset_index(drop=True)


def apply_verdicts(
    candidates: gpd.GeoDataFrame,
    verdicts: VerdictStore,
    threshold: float,
    within: shapely.Geometry | None = None,
    *,
    imagery: str = "",
) -> gpd.GeoDataFrame:
    """The pools, with `origin`, `verdict` and `verdict_id`. One that no model saw has no score."""
    marks = merge_marks(candidates, verdicts, threshold, within, imagery=imagery)
    added = ["size_m", "origin", "verdict", "verdict_id", "geometry"]
    own = [name for name in candidates.columns if name in marks and name not in added]
    return marks.loc[marks["is_pool"], own + added].reset_index(drop=True)


def _on_other_imagery(said: pd.DataFrame, imagery: str) -> pd.Series:
    return ~said["imagery"].isin(["", imagery]) & bool(imagery)
