"""Lays reviewers' verdicts over a model's candidates."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.project.ground import ELLIPSOID, WGS84, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.review.entries import MOVED, TRAITS
from pool_assets.review.spots import SAME_SPOT_M
from pool_assets.review.verdicts import VerdictStore
from pool_assets.seasons.places import in_metres

_VERDICT_TEXT = ["verdict", "verdict_id", "reason", "reviewer", "disputants", "move"]
_TRAIT_COLUMNS = [*TRAITS, *(f"{trait}_confidence" for trait in TRAITS)]
# A mark dragged further than this is on another pool.
SAME_POOL_DRAG_M = 12.0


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
    its identity). `said_type` and `said_condition` are the corrections in `type` and `condition`.
    """
    spots = verdicts.spots(within)
    spots["outdated"] = ~spots["imagery"].isin(["", imagery]) & bool(imagery)
    marks = pd.DataFrame(candidates.drop(columns=candidates.geometry.name)).reset_index(drop=True)
    marks["lon"], marks["lat"] = shapely.get_coordinates(candidates.geometry.array).T
    rows = pair_nearest(in_metres(spots), in_metres(marks), spots["reach_m"])
    lone, count = rows < 0, len(marks)
    rows[lone] = count + np.arange(lone.sum())
    marks = marks.assign(model_lon=marks["lon"], model_lat=marks["lat"])
    marks = marks.reindex([*range(count), *_dragged_from(spots, rows, count)[lone]])
    marks = marks.reset_index(drop=True)
    marks.loc[count:, ["model_lon", "model_lat"]] = np.nan
    judged = spots.set_axis(rows).reindex(marks.index)

    marks[["lon", "lat"]] = judged[["lon", "lat"]].fillna(marks[["lon", "lat"]])
    marks["size_m"] = marks.get("size_m", judged["size_m"]).astype(float).fillna(judged["size_m"])
    marks[_VERDICT_TEXT] = judged[_VERDICT_TEXT].fillna("").astype("str")
    _add_anchors(marks, judged)
    _correct_traits(marks, judged)
    points = gpd.points_from_xy(marks["lon"], marks["lat"], crs=WGS84)

    checked = verdicts.checked_ground(within, imagery)
    on_checked = np.zeros(len(marks), bool)
    if len(checked):
        on_checked[points.sindex.query(checked.geometry, predicate="intersects")[1]] = True
    verdict, found = marks["verdict"].to_numpy(object), marks["score"].to_numpy() >= threshold
    overruled = found & on_checked & (verdict == "")
    model_decides = np.isin(verdict, ["", "unsure"]) & ~overruled
    changed = (judged["outdated"].eq(True) & judged["was_found"].eq(~found)).to_numpy()
    marks = marks.assign(
        on_checked=on_checked,
        overruled=overruled,
        is_pool=(verdict == "pool") | (found & model_decides),
        outdated=changed & (verdict == np.where(found, "not_pool", "pool")),
        origin=np.where(found, "model", "reviewer"),
    )
    kept = slice(None) if within is None else shapely.intersects_xy(within, points.x, points.y)
    return gpd.GeoDataFrame(marks[kept].reset_index(drop=True), geometry=points[kept])


def apply_verdicts(
    candidates: gpd.GeoDataFrame,
    verdicts: VerdictStore,
    threshold: float,
    within: shapely.Geometry | None = None,
    *,
    imagery: str = "",
) -> gpd.GeoDataFrame:
    """The pools, with `origin`, `verdict` and `verdict_id`. One that no model saw has no score.

    `anchor_lon` and `anchor_lat` are where a pool's ID is kept: a dragged mark's first place.
    """
    marks = merge_marks(candidates, verdicts, threshold, within, imagery=imagery)
    added = ["size_m", *_TRAIT_COLUMNS, "origin", "verdict", "verdict_id"]
    added += ["anchor_lon", "anchor_lat", "geometry"]
    own = [name for name in candidates.columns if name in marks and name not in added]
    return marks.loc[marks["is_pool"], own + added].reset_index(drop=True)


def _dragged_from(spots: pd.DataFrame, rows: np.ndarray, count: int) -> np.ndarray:
    """For each spot, the candidate whose mark was dragged there, or -1."""
    left = np.flatnonzero((spots["reason"] == MOVED) & (rows < count))
    dragged = np.flatnonzero(spots["from_lon"].notna() & (spots["reason"] != MOVED))
    starts_m = earth_centred_m(spots["from_lon"].iloc[dragged], spots["from_lat"].iloc[dragged])
    sources = np.full(len(spots), -1)
    found = pair_nearest(starts_m, in_metres(spots.iloc[left]), SAME_SPOT_M)
    sources[dragged] = np.append(rows[left], -1)[found]
    return sources


def _add_anchors(marks: pd.DataFrame, judged: pd.DataFrame) -> None:
    places = marks[["lon", "lat"]].to_numpy(float)
    starts = judged[["from_lon", "from_lat"]].to_numpy(float)
    near = ~np.isnan(starts[:, 0])
    near[near] = ELLIPSOID.inv(*starts[near].T, *places[near].T)[2] <= SAME_POOL_DRAG_M
    marks[["anchor_lon", "anchor_lat"]] = np.where(near[:, None], starts, places)


def _correct_traits(marks: pd.DataFrame, judged: pd.DataFrame) -> None:
    """A pool keeps its type for good, but its condition is that of one flight."""
    current = judged["outdated"].eq(False)
    for trait, said in (("type", judged["type"]), ("condition", judged["condition"][current])):
        said = marks[f"said_{trait}"] = said.reindex(marks.index).fillna("").astype("str")
        own = marks.reindex(columns=[trait, f"{trait}_confidence"])
        marks[trait] = said.mask(said == "", own[trait].astype(object).fillna(""))
        marks[f"{trait}_confidence"] = own.iloc[:, 1].astype(float).mask(said != "", 1.0)
