"""Compares two flights, and says of each pool whether it was built or removed between them."""

import numpy as np
import pandas as pd

from pool_assets.detector.marks import logit, sigmoid
from pool_assets.detector.model import Model
from pool_assets.detector.points import Points
from pool_assets.seasons.alignment import Alignment, moved, pair_across
from pool_assets.seasons.evidence import UNMARKED_SCORE, WIDE_PX, weigh
from pool_assets.seasons.flights import Flight, encode_pictures, places_of
from pool_assets.seasons.judge import PairJudge

BUILT, REMOVED, UNCHANGED, UNCLEAR = CHANGES = "built", "removed", "unchanged", "unclear"
# Between these chances of a change, it is unclear.
CHANGED_FROM, UNCHANGED_BELOW = 0.7, 0.25
# The share of real pools that another flight's scan does not mark, among the judge's examples.
# Nearly all false marks are in one flight only, so that counts against a mark being a pool.
_MARKED_ONCE_SHARE = 0.15
_PLACES_AT_ONCE = 4096


def compare_flights(
    earlier: Flight, later: Flight, model: Model, device: str = "cpu"
) -> pd.DataFrame:
    """One row for each pool of either flight, at its place in the later one.

    `earlier` and `later` are the pool's rows in the flights' marks, or -1. `confidence` is the
    chance that `change` is right, or that there was a change if that is unclear. `compared` is
    false where one flight does not show the ground. Where only one flight has the pool marked,
    `other_picture` is a JPEG of the place in the other, and `is_absent` says that it has no pool
    there, however doubtful the mark.
    """
    before, after = (flight.marks[flight.marks["is_pool"]] for flight in (earlier, later))
    forward = Alignment.between(places_of(before), places_of(after))
    partners = pair_across(places_of(before), places_of(after), forward, before["size_m"])
    old, new = before[partners >= 0], after.iloc[partners[partners >= 0]]
    both = new[["lon", "lat", "type", "condition", "score"]].assign(
        earlier=old.index,
        later=new.index,
        change=UNCHANGED,
        confidence=1 - (1 - old["score"].to_numpy()) * (1 - new["score"]),
        condition_before=old["condition"].to_numpy(),
        score_before=old["score"].to_numpy(),
        compared=True,
        is_absent=False,
        other_picture=b"",
    )

    lost, found = before[partners < 0], after.drop(new.index)
    gone = _judge(lost, earlier, later, forward, model, device, REMOVED).assign(
        earlier=lost.index, condition_before=lost["condition"], score_before=lost["score"]
    )
    backward = Alignment.between(places_of(after), places_of(before))
    come = _judge(found, later, earlier, backward, model, device, BUILT)
    come = come.rename(
        columns={"other": "earlier", "condition": "condition_before", "score": "score_before"}
    ).assign(later=found.index, **found[["lon", "lat", "condition", "score"]])
    if earlier.imagery is None and earlier.model_hash != later.model_hash:
        # Nothing tells a new pool from one that the earlier model could not find.
        come["change"] = come["change"].replace(BUILT, UNCLEAR)
    parts = [both, gone.rename(columns={"other": "later"}), come]
    return pd.concat([part for part in parts if len(part)] or [both], ignore_index=True)


def chance_if_marked_once(scores: pd.Series) -> np.ndarray:
    """The chance that a mark is a pool, given that the other flight's scan did not find it."""
    return sigmoid(logit(scores.to_numpy(float)) + np.log(_MARKED_ONCE_SHARE))


def _judge(
    pools: pd.DataFrame,
    own: Flight,
    other: Flight,
    alignment: Alignment,
    model: Model,
    device: str,
    change: str,
) -> pd.DataFrame:
    """What the other flight shows at pools that only their own has marked."""
    offsets_m, is_aligned = alignment.at(places_of(pools))
    there = moved(places_of(pools), offsets_m)
    faint = other.marks[~other.marks["is_pool"] & other.marks.get("is_marked", True)]
    rows = np.append(faint.index, -1)[pair_across(places_of(pools), places_of(faint), alignment)]
    scores = other.marks["score"].reindex(rows).to_numpy(float)
    scanned = pools.assign(faint_score=np.fmax(scores, UNMARKED_SCORE), is_aligned=is_aligned)

    compared, judge = other.shows(there), PairJudge.load()
    chances = np.full(len(pools), np.nan)
    conditions, pictures = np.full(len(pools), "", object), np.full(len(pools), b"", object)
    # From north to south, so that each batch reads its own blocks of imagery.
    order = np.flatnonzero(compared)[np.argsort(-there[compared, 1])]
    for first in range(0, len(order), _PLACES_AT_ONCE):
        part = order[first : first + _PLACES_AT_ONCE]
        pair = own.pool_pictures(pools.iloc[part]), other.pictures(there[part], WIDE_PX)
        evidence = weigh(*pair, scanned.iloc[part], model, device)
        chances[part] = judge.chance(evidence.features)
        there[part] = moved(there[part], evidence.shifts_m)
        seen = Points.of(evidence.marks)
        conditions[part] = np.where(seen.marker_score >= 0.5, seen.condition, "")
        pictures[part] = np.array(encode_pictures(evidence.pictures), object)

    is_absent, unchanged = chances >= CHANGED_FROM, chances < UNCHANGED_BELOW
    chances = chances * chance_if_marked_once(pools["score"])
    changed = chances >= CHANGED_FROM
    return pd.DataFrame(
        {
            "lon": there[:, 0],
            "lat": there[:, 1],
            "other": rows,
            "type": pools["type"],
            "change": np.select([changed, unchanged], [change, UNCHANGED], UNCLEAR),
            "confidence": np.where(unchanged, 1 - chances, chances),
            "condition": np.where(is_absent, "", conditions).astype(str),
            "score": scores,
            "compared": compared,
            "is_absent": is_absent,
            "other_picture": pictures,
        },
        pools.index,
    )
