"""Carries what is known of each pool from one flight to the next."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pool_assets.detector.model import Model
from pool_assets.detector.nms import suppress
from pool_assets.project.ground import SAME_POOL_M
from pool_assets.project.pairing import pair_nearest
from pool_assets.seasons.alignment import ALIGNED_M, Alignment, in_metres, is_near
from pool_assets.seasons.comparison import (
    BUILT,
    CHANGED_FROM,
    UNCHANGED,
    chance_if_marked_once,
    compare_flights,
)
from pool_assets.seasons.flights import Flight, encode_pictures, places_of

HISTORY = {
    "first_seen": "",
    "built_after": "",
    "pool_change": "",
    "change_confidence": np.nan,
    "condition_before": "",
}
"""The columns that a pool's history adds to its row, as they are with no earlier flight."""
CHANGES_NAME = "changes.parquet"
_PLACES_AT_ONCE = 8192


def begin(flight: Flight) -> Flight:
    """A scan as the register keeps it, with a picture of each pool and no past."""
    marks = flight.marks.assign(**HISTORY, is_marked=True, picture=b"", picture_before=b"")
    pools = marks[marks["is_pool"]].sort_values("lat", ascending=False)
    for first in range(0, len(pools), _PLACES_AT_ONCE):
        part = pools.iloc[first : first + _PLACES_AT_ONCE]
        jpegs = encode_pictures(flight.pictures(places_of(part)))
        marks.loc[part.index, "picture"] = pd.Series(jpegs, part.index, dtype=object)
    marks["first_seen"] = flight.dates_at(places_of(marks))
    return replace(flight, marks=marks.assign(removed_at=np.nan))


def follow(earlier: Flight, later: Flight, position: float, model: Model, device: str) -> Flight:
    """`later`, which `begin` made, with each pool's history and the pools that its scan missed.

    Those have `is_marked` false. A pool that is seen to be gone stays as a mark that is no pool,
    with the `position` of the first flight without it as `removed_at`.
    """
    pairs = compare_flights(earlier, later, model, device)
    past = earlier.marks.reindex(pairs["earlier"]).set_axis(pairs.index)
    was_known = past["is_pool"].eq(True)
    is_marked = later.marks["is_pool"].reindex(pairs["later"]).eq(True).to_numpy()
    change, date_before = pairs["change"], earlier.dates_at(places_of(pairs))
    first_seen = np.where(change == UNCHANGED, date_before, later.dates_at(places_of(pairs)))
    pairs = pairs.assign(
        first_seen=past["first_seen"].where(was_known, first_seen),
        built_after=past["built_after"].where(
            was_known, np.where(change == BUILT, date_before, "")
        ),
        pool_change=change.where(pairs["compared"], ""),
        change_confidence=pairs["confidence"],
        picture_before=past["picture"].where(was_known, pairs["other_picture"]),
    )
    told = [*HISTORY, "picture_before"]
    if later.date and later.date == earlier.date:
        # Another edition of one flight, such as a folder with a file added, has that flight's news.
        same = was_known & (change == UNCHANGED) & past["pool_change"].ne("")
        pairs.loc[same, told] = past.loc[same, told]

    marks = later.marks.copy()
    marks.loc[pairs["later"][is_marked], told] = pairs.loc[is_marked, told].set_axis(
        pairs["later"][is_marked]
    )
    is_removed = pairs["is_absent"] & ~is_marked
    unmarked = pairs[["lon", "lat", "type", "condition", *told]].assign(
        score=past["score"].mask(is_removed, 0.0),
        size_m=past["size_m"],
        is_pool=~is_removed,
        is_marked=False,
        picture=past["picture"],
        removed_at=np.where(is_removed, position, np.nan),
    )
    marks = _joined(marks, unmarked[~is_marked])
    return replace(later, marks=_with_earlier_removals(marks, earlier, later))


def without_doubtful_misses(flight: Flight) -> Flight:
    """Without the earlier flight's marks that this one lacks and that are probably not pools."""
    marks = flight.marks
    missed = marks["is_pool"] & ~marks["is_marked"]
    doubtful = missed & (chance_if_marked_once(marks["score"]) < 0.5)
    return replace(flight, marks=marks[~doubtful].reset_index(drop=True))


def keep_judgements(flight: Flight, recorded: Flight) -> Flight:
    """A flight judged again, with the history that it was given while there was more to go by."""
    marks, old = flight.marks.copy(), recorded.marks[recorded.marks["is_pool"]]
    pools, told = marks[marks["is_pool"]], [*HISTORY, "picture_before"]
    old = old[old["pool_change"] != ""]
    rows = pair_nearest(in_metres(places_of(pools)), in_metres(places_of(old)), SAME_POOL_M)
    same = pools.index[rows >= 0]
    marks.loc[same, told] = old.iloc[rows[rows >= 0]][told].set_axis(same)
    return replace(flight, marks=marks)


def changed_places(marks: pd.DataFrame) -> pd.DataFrame:
    """The pools that were or may have been built or removed, or are in another condition."""
    before, now = marks["condition_before"], marks["condition"]
    # A doubtful mark that has vanished leaves the lists, but is not called a removed pool.
    is_removed = marks["removed_at"].notna() & (marks["change_confidence"] >= CHANGED_FROM)
    changed = ~marks["pool_change"].isin(["", UNCHANGED]) | is_removed
    changed |= (before != now) & (before != "") & (now != "")
    columns = ["lon", "lat", "pool_change", "change_confidence", "picture_before"]
    return marks[columns].assign(is_removed=is_removed)[changed].reset_index(drop=True)


def _joined(marks: pd.DataFrame, unmarked: pd.DataFrame) -> pd.DataFrame:
    """With one mark for each pool: a missed pool takes the place of its faint mark."""
    pools = marks[marks["is_pool"]]
    unmarked = unmarked[~is_near(places_of(unmarked), places_of(pools), ALIGNED_M)]
    scores, sizes_m = unmarked["score"].to_numpy(float), np.zeros(len(unmarked))
    unmarked = unmarked.iloc[suppress(in_metres(places_of(unmarked)), scores, sizes_m)]
    replaced = is_near(places_of(marks), places_of(unmarked[unmarked["is_pool"]]), ALIGNED_M)
    return pd.concat([marks[~replaced], unmarked], ignore_index=True)


def _with_earlier_removals(marks: pd.DataFrame, earlier: Flight, later: Flight) -> pd.DataFrame:
    removed = earlier.marks[earlier.marks["removed_at"].notna()].copy()
    if not later.date or later.date != earlier.date:
        removed["pool_change"] = ""
    alignment = Alignment.between(earlier.marked_pools, later.marked_pools)
    removed[["lon", "lat"]] = alignment.carry(places_of(removed))
    is_back = is_near(places_of(removed), later.marked_pools, ALIGNED_M)
    return pd.concat([marks, removed[~is_back]], ignore_index=True)
