"""Compares two flights, and says of each pool whether it was built or removed between them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from pool_assets.project.ground import Floats
from pool_assets.project.pairing import Indexes
from pool_assets.seasons.alignment import Alignment, pair_across
from pool_assets.seasons.batches import batches, thread_count
from pool_assets.seasons.flights import Flight, with_last_seen
from pool_assets.seasons.judge import PairJudge
from pool_assets.seasons.pictures import SEARCH_PX, WIDE_PX, Pictures, aligned
from pool_assets.seasons.places import moved, places_of

BUILT, REMOVED, UNCHANGED, UNCLEAR = CHANGES = "built", "removed", "unchanged", "unclear"
# Between these chances of a change, it is unclear.
CHANGED_FROM, UNCHANGED_BELOW = 0.75, 0.25
# Two conditions that differ are a change if both are right with this chance.
_TURNED_FROM = 0.7
_OWN = ["lon", "lat", "score", "condition", "condition_confidence"]
_BEFORE = {name: f"{name}_before" for name in _OWN}


def compare_flights(earlier: Flight, later: Flight, judge: PairJudge) -> pd.DataFrame:
    """One row for each pool of either flight.

    `lon`, `lat`, `score` and `condition` are the later flight's, and each has a twin such as
    `lon_before`. `earlier` and `later` are the pool's rows in the flights' marks, or -1.
    `confidence` is the chance that `change` is right, or that there was a change if that is
    unclear. `compared` is false where one flight does not show the ground. For a pool that only
    one scan marked, `pool_chance` is the chance that it is one, and `is_absent` says that the other
    flight has no pool there, however doubtful the mark.
    """
    before, after = (flight.marks[flight.marks["is_pool"]] for flight in (earlier, later))
    forward = Alignment.between(places_of(before), places_of(after))
    partners = pair_across(places_of(before), places_of(after), forward, before["size_m"])
    old, new = before[partners >= 0], after.iloc[partners[partners >= 0]]
    both = new[[*_OWN, "type"]].assign(
        **old[_OWN].rename(columns=_BEFORE).set_axis(new.index),
        earlier=old.index,
        later=new.index,
        change=UNCHANGED,
        confidence=1 - (1 - old["score"].to_numpy()) * (1 - new["score"]),
        compared=True,
        is_absent=False,
        pool_chance=np.nan,
    )

    lost, found = before[partners < 0], after.drop(new.index)
    backward = Alignment.between(places_of(after), places_of(before))
    sides = (
        other_side(lost, later, forward).assign(is_earlier=True),
        other_side(found, earlier, backward).assign(is_earlier=False),
    )
    judged = _judge(pd.concat(sides), earlier, later, judge)
    gone = judged.iloc[: len(lost)].rename(columns={"other": "later"})
    gone = gone.assign(earlier=lost.index, **lost[_OWN].rename(columns=_BEFORE))
    come = judged.iloc[len(lost) :].rename(columns=_BEFORE | {"other": "earlier"})
    parts = [both, gone, come.assign(later=found.index, **found[_OWN])]
    pools = pd.concat([part for part in parts if len(part)] or [both], ignore_index=True)
    is_unsure = pools["condition_confidence"] * pools["condition_confidence_before"] < _TURNED_FROM
    pools.loc[is_unsure & (pools["condition_before"] != pools["condition"]), "condition_before"] = (
        ""
    )
    return pools


def other_side(pools: pd.DataFrame, other: Flight, alignment: Alignment) -> pd.DataFrame:
    """The pools, with their places in the other flight and its faint mark there, if any."""
    offsets_m, is_aligned = alignment.at(places_of(pools))
    there = moved(places_of(pools), offsets_m)
    faint = other.marks[~other.marks["is_pool"] & other.marks.get("is_marked", True)]
    rows = np.append(faint.index, -1)[pair_across(places_of(pools), places_of(faint), alignment)]
    return pools.assign(
        other_lon=there[:, 0],
        other_lat=there[:, 1],
        is_aligned=is_aligned,
        is_shown=other.shows(there),
        faint_row=rows,
        faint_score=other.marks["score"].reindex(rows).to_numpy(float),
    )


def picture_pairs(
    pools: pd.DataFrame, earlier: Flight, later: Flight
) -> tuple[Pictures, Pictures, Floats]:
    """For rows of `other_side`: a picture of each pool, one of its ground, and where that lies.

    `is_earlier` says in which flight the pool is. Each flight is read once, for all the rows.
    """
    is_earlier, rows = pools["is_earlier"].to_numpy(int), np.arange(len(pools))
    where = np.stack([pools[["other_lon", "other_lat"]].to_numpy(), places_of(pools)])
    after = later.pictures(where[1 - is_earlier, rows], WIDE_PX)
    wide = np.stack([after, earlier.pictures(where[is_earlier, rows], WIDE_PX)])
    pictures = with_last_seen(
        wide[is_earlier, rows, SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX], pools
    )
    grounds, shifts_m = aligned(
        pictures, wide[1 - is_earlier, rows], pools["is_aligned"].to_numpy()
    )
    return pictures, grounds, moved(where[0], shifts_m)


def _judge(pools: pd.DataFrame, earlier: Flight, later: Flight, judge: PairJudge) -> pd.DataFrame:
    """What the other flight shows at pools that only their own has marked."""
    there = pools[["other_lon", "other_lat"]].to_numpy(copy=True)
    compared = pools["is_shown"].to_numpy()
    is_pool, absent, sureness = np.full((3, len(pools)), np.nan)
    conditions = np.full(len(pools), "", object)

    def judge_batch(batch: Indexes) -> None:
        part = np.flatnonzero(compared)[batch]
        pictures, grounds, there[part] = picture_pairs(pools.iloc[part], earlier, later)
        answers = judge.weigh(pictures, grounds, pools.iloc[part])
        is_pool[part], absent[part], conditions[part], sureness[part] = answers.to_numpy().T

    with ThreadPoolExecutor(thread_count()) as threads:
        list(threads.map(judge_batch, batches(there[compared])))

    change = np.where(pools["is_earlier"], REMOVED, BUILT)
    chances, unchanged = is_pool * absent, absent < UNCHANGED_BELOW
    return pd.DataFrame(
        {
            "lon": there[:, 0],
            "lat": there[:, 1],
            "other": pools["faint_row"].to_numpy(),
            "type": pools["type"].array,
            "change": np.select([chances >= CHANGED_FROM, unchanged], [change, UNCHANGED], UNCLEAR),
            "confidence": np.where(unchanged, 1 - chances, chances),
            "condition": conditions.astype(str),
            "condition_confidence": sureness,
            "score": pools["faint_score"].to_numpy(),
            "compared": compared,
            "is_absent": absent >= CHANGED_FROM,
            "pool_chance": is_pool,
        },
        pools.index,
    )
