"""The order in which marks are worth a reviewer's time, and when the rest are not."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from pool_assets.detector.marks import logit, sigmoid
from pool_assets.project.ground import Floats, earth_centred_m
from pool_assets.review.likeness import Looks, revise
from pool_assets.review.spots import DISPUTED
from pool_assets.seasons.places import in_metres

# In log-odds. Cars, bins and tarpaulins are smaller than the pools around them.
SMALLNESS_WEIGHT = 2
# In log-odds, for a mark on top of a surer pool's: it may be that pool again, or its spa.
TWIN_WEIGHT = 2.5
# The distances within which that holds in full, and beyond which not at all.
TWIN_M = (6, 12)
# A letter to a home with no pool is taken to cost as much as this many missed pools.
FALSE_MARK_COST = 10
SHEET_SIZE = 40
# Verdicts on this many marks begin to reorder the rest. Only the latest are used.
LEAST_EXAMPLES, MOST_EXAMPLES = 24, 500
MOST_REVISED = 20_000
# A sheet that is expected to hold fewer errors is not worth a look.
LEAST_ERRORS_A_SHEET = 0.5


@dataclass(frozen=True)
class Outlook:
    """What is left: the model's errors expected among the waiting marks, and whether to go on."""

    errors: float
    worthwhile: bool


def model_chances(candidates: pd.DataFrame, threshold: float) -> Floats:
    """The chance that each candidate is a pool, before any verdict."""
    scores = np.nan_to_num(candidates["score"].to_numpy(float))
    log_odds, accepted = logit(scores), scores >= threshold
    if "size_m" in candidates:
        size_m = candidates["size_m"][accepted].clip(lower=1)
        smallness = np.log(size_m.median() / size_m).clip(lower=0).fillna(0)
        log_odds[accepted] -= SMALLNESS_WEIGHT * smallness.to_numpy()
    return sigmoid(log_odds - TWIN_WEIGHT * _nearness_to_surer(candidates, accepted))


def _nearness_to_surer(candidates: pd.DataFrame, accepted: np.ndarray) -> Floats:
    places = earth_centred_m(*shapely.get_coordinates(candidates["geometry"].array).T)
    pairs = KDTree(places).query_pairs(TWIN_M[1], output_type="ndarray")
    mark, other = np.r_[pairs, pairs[:, ::-1]].T
    # A pool that a reviewer added has no score, and is the surest.
    scores = candidates["score"].fillna(np.inf).to_numpy()
    surer = np.asarray(candidates.get("is_pool", accepted))[other] & (scores[other] > scores[mark])
    apart_m = np.linalg.norm(places[mark] - places[other], axis=1)
    nearness = np.zeros(len(places))
    np.maximum.at(nearness, mark[surer], np.interp(apart_m[surer], TWIN_M, (1, 0)))
    return nearness


def revised_chances(marks: pd.DataFrame, threshold: float, looks: Looks) -> Floats:
    """The chances of merged marks, raised or lowered by their likeness to those judged."""
    chances, examples = model_chances(marks, threshold), _examples(marks)
    order = np.argsort(-_worth(marks, threshold, chances), kind="stable")
    waiting = order[marks["verdict"].eq("").to_numpy()[order]][:MOST_REVISED]
    rows = np.r_[examples, waiting]
    places = marks[["lon", "lat"]].iloc[rows]
    if len(examples) < LEAST_EXAMPLES:
        looks.read_ahead(places)
    elif read := looks.of(places):
        rows, seen = rows[list(read)], np.array(list(read.values()))
        answers = marks["verdict"].map({"pool": 1, "not_pool": 0}).to_numpy(float)[rows]
        chances[rows] = sigmoid(revise(logit(chances[rows]), seen, in_metres(marks)[rows], answers))
    return chances


def doubt(candidates: pd.DataFrame, threshold: float, chances: Floats | None = None) -> Floats:
    """The chance that the model's call on each candidate is wrong."""
    chances = model_chances(candidates, threshold) if chances is None else chances
    return np.where(candidates["score"] >= threshold, 1 - chances, chances)


def order_by_doubt(
    candidates: gpd.GeoDataFrame, threshold: float, chances: Floats | None = None
) -> gpd.GeoDataFrame:
    """The candidates, the likeliest to repay a look first, with `chance` and `doubt`."""
    chances = model_chances(candidates, threshold) if chances is None else chances
    ranked = candidates.assign(chance=chances, doubt=doubt(candidates, threshold, chances))
    return ranked.iloc[np.argsort(-_worth(candidates, threshold, chances), kind="stable")]


def review_queue(
    marks: gpd.GeoDataFrame, threshold: float, looks: Looks | None = None
) -> gpd.GeoDataFrame:
    """The merged marks that await a verdict, each with the cause (`why`) if it is not doubt.

    Conflicts come first: between two reviewers, or between a reviewer and a newer model or image.
    """
    chances = revised_chances(marks, threshold, looks) if looks else None
    marks = order_by_doubt(marks, threshold, chances)
    conflicts = {
        DISPUTED: marks["reason"] == DISPUTED,
        "overruled": marks["overruled"],
        "outdated": marks["outdated"],
    }
    marks["why"] = np.select(list(conflicts.values()), list(conflicts), "")
    conflict = marks["why"] != ""
    waiting = marks[conflict | ((marks["verdict"] == "") & ~marks["on_checked"])]
    return waiting.sort_values("why", key=lambda why: why == "", kind="stable")


def outlook(marks: pd.DataFrame, waiting: pd.DataFrame) -> Outlook:
    """Scores may mislead on new ground, so it is worth going on until verdicts have tested them."""
    doubts = waiting["doubt"]
    settled = len(_examples(marks)) >= LEAST_EXAMPLES and waiting["why"].eq("").all()
    thin = doubts.nlargest(SHEET_SIZE).sum() < LEAST_ERRORS_A_SHEET
    return Outlook(round(float(doubts.sum()), 1), not (settled and thin))


def _worth(candidates: pd.DataFrame, threshold: float, chances: Floats) -> Floats:
    cost = np.where(candidates["score"] >= threshold, FALSE_MARK_COST, 1)
    return cost * doubt(candidates, threshold, chances)


def _examples(marks: pd.DataFrame) -> np.ndarray:
    """The positions of the model's marks that were judged last, the latest first."""
    judged = np.flatnonzero(marks["verdict"].isin(["pool", "not_pool"]) & marks["score"].notna())
    entries = marks["verdict_id"].iloc[judged].str.removeprefix("v").astype(int).to_numpy()
    return judged[np.argsort(-entries)[:MOST_EXAMPLES]]
