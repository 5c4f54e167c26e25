"""Carries what is known of each pool from one flight to the next."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pool_assets.detector.nms import suppress
from pool_assets.project.ground import SAME_POOL_M
from pool_assets.project.pairing import pair_nearest
from pool_assets.seasons.alignment import ALIGNED_M, Alignment
from pool_assets.seasons.batches import batches
from pool_assets.seasons.comparison import (
    BUILT,
    CHANGED_FROM,
    REMOVED,
    UNCHANGED,
    compare_flights,
)
from pool_assets.seasons.flights import Flight, with_last_seen
from pool_assets.seasons.judge import PairJudge
from pool_assets.seasons.pictures import SIDE_PX, encode_pictures
from pool_assets.seasons.places import in_metres, is_near, places_of

HISTORY = {
    "first_seen": "",
    "built_after": "",
    "pool_change": "",
    "change_confidence": np.nan,
    "condition_before": "",
}
"""The columns that a pool's history adds to its row, as they are with no earlier flight."""
CHANGES_NAME = "changes.parquet"
_TOLD = [*HISTORY, "picture_before"]
_NEIGHBOURHOOD_M = 300.0
# These pictures are few, and have been through a JPEG once already.
_JPEG_QUALITY = 90


def begin(flight: Flight) -> Flight:
    """A flight's own marks as the register keeps them, with no past."""
    marks = flight.marks[flight.marks.get("is_marked", slice(None))].reset_index(drop=True)
    marks = marks.assign(**HISTORY, is_marked=True, removed_at=np.nan, picture_before=b"")
    marks["first_seen"] = flight.dates_at(places_of(marks))
    return replace(flight, marks=marks.assign(picture=marks.get("picture", b"")))


def as_reviewed(flight: Flight, sightings: pd.DataFrame) -> Flight:
    """With reviewers' corrections: less the pools that they rejected, plus those `is_added`."""
    marks = flight.marks.assign(is_added=False)
    pools = marks[marks["is_pool"] & (marks["is_marked"] | (marks["pool_change"] != ""))]
    rows = pair_nearest(in_metres(sightings), in_metres(pools), SAME_POOL_M)
    marks.loc[pools.index.delete(rows[rows >= 0]), "is_pool"] = False
    confirmed = (sightings["verdict"] == "pool").to_numpy()
    seen, said = pools.index[rows[confirmed & (rows >= 0)]], sightings[confirmed & (rows >= 0)]
    marks.loc[seen, "score"] = 1.0
    corrected = seen[marks.loc[seen, "condition"].to_numpy() != said["condition"].to_numpy()]
    marks.loc[corrected, "condition_confidence"] = 1.0
    marks.loc[seen, "condition"] = said["condition"].to_numpy()
    added = sightings[confirmed & (rows < 0)].drop(columns=["pool_id", "verdict"])
    blanks = {"type": "", "pool_change": "", "picture": b"", "picture_before": b""}
    # No scan vouches for these, so only the picture can show that a pool has gone.
    added = added.assign(score=0.5, is_pool=True, is_marked=False, is_added=True, **blanks)
    return replace(flight, marks=pd.concat([marks, added], ignore_index=True))


def follow(
    earlier: Flight, later: Flight, position: float, judge: PairJudge, was_listed: bool
) -> Flight:
    """`later`, which `begin` made, with each pool's history and the pools that its scan missed.

    Those have `is_marked` false. A pool that is seen to be gone stays as a mark that is no pool,
    with the `position` of the first flight without it as `removed_at`. Unless the pools of
    `earlier` were listed, those that are probably false marks are forgotten.
    """
    pairs = _with_history(compare_flights(earlier, later, judge), earlier, later)
    marks, found = _told(later.marks, pairs), pairs["is_marked"]
    missed = pairs[~found]
    past = earlier.marks.loc[missed["earlier"]].set_axis(missed.index)
    is_added = past.get("is_added", pd.Series(False, past.index))
    is_removed = missed["is_absent"] & (~is_added | (missed["change"] == REMOVED))
    # The reviewer's verdict carries an added pool on.
    is_known = ~is_added & (was_listed | ~(missed["pool_chance"] < 0.5))
    unmarked = missed[["lon", "lat", "type", "condition", "condition_confidence", *_TOLD]].assign(
        score=past["score"].mask(is_removed, 0.0),
        size_m=past["size_m"],
        is_pool=~is_removed,
        is_marked=False,
        picture=_pool_jpegs(earlier, past[is_known & ~is_removed]).reindex(past.index).fillna(b""),
        removed_at=np.where(is_removed, position, np.nan),
    )
    marks = _joined(marks, unmarked[is_known | is_removed])
    return replace(later, marks=_with_earlier_removals(marks, earlier, later))


def look_back(older: Flight, flight: Flight, judge: PairJudge) -> Flight:
    """With a history from `older` for the pools whose ground no flight since then has shown."""
    marks = flight.marks
    waiting = marks[marks["is_pool"] & marks["is_marked"] & (marks["pool_change"] == "")]
    waiting = waiting[older.shows(places_of(waiting))]
    if waiting.empty:
        return flight
    # Their neighbours align the flights.
    first, second = (
        replace(each, marks=each.marks[is_near(each.marks, waiting, _NEIGHBOURHOOD_M)])
        for each in (older, flight)
    )
    pairs = compare_flights(first, second, judge)
    pairs = _with_history(pairs[pairs["later"].isin(waiting.index)], older, flight)
    return replace(flight, marks=_told(marks, pairs))


def changed_places(marks: pd.DataFrame) -> pd.DataFrame:
    """The pools that were or may have been built or removed, or are in another condition."""
    # A doubtful mark that has vanished leaves the lists, but is not called a removed pool.
    is_removed = marks["removed_at"].notna() & (marks["change_confidence"] >= CHANGED_FROM)
    columns = ["lon", "lat", "pool_change", "change_confidence", "picture_before"]
    changed = marks[columns].assign(is_removed=is_removed)[_is_news(marks) | is_removed]
    return changed.reset_index(drop=True)


def _is_news(pools: pd.DataFrame) -> pd.Series:
    before, now = pools["condition_before"], pools["condition"]
    turned = (before != now) & (before != "") & (now != "")
    return turned | ~pools["pool_change"].isin(["", UNCHANGED])


def _with_history(pairs: pd.DataFrame, earlier: Flight, later: Flight) -> pd.DataFrame:
    """With the `_TOLD` columns, and whether the later scan found each pool."""
    past = earlier.marks.reindex(pairs["earlier"]).set_axis(pairs.index)
    was_known, change = past["is_pool"].eq(True), pairs["change"]
    date_before, date = (flight.dates_at(places_of(pairs)) for flight in (earlier, later))
    first_seen = np.where(change == UNCHANGED, date_before, date)
    pairs = pairs.assign(
        is_marked=pairs["later"].isin(later.marks.index[later.marks["is_pool"]]),
        first_seen=past["first_seen"].where(was_known, first_seen),
        built_after=past["built_after"].where(
            was_known, np.where(change == BUILT, date_before, "")
        ),
        pool_change=change.where(pairs["compared"], ""),
        change_confidence=pairs["confidence"],
    )
    before = pd.DataFrame(
        {"lon": pairs["lon_before"], "lat": pairs["lat_before"], "picture": past["picture"]}
    )
    pictures = _pool_jpegs(earlier, before[_is_news(pairs)])
    pairs["picture_before"] = pictures.reindex(pairs.index).fillna(b"")
    if later.date and later.date == earlier.date:
        # Another edition of one flight, such as a folder with a file added, has that flight's news.
        same = was_known & (change == UNCHANGED) & past["pool_change"].ne("")
        pairs.loc[same, _TOLD] = past.loc[same, _TOLD]
    return pairs


def _pool_jpegs(flight: Flight, pools: pd.DataFrame) -> pd.Series:
    jpegs = pd.Series(b"", pools.index, object)
    for rows in batches(places_of(pools)):
        part = pools.iloc[rows]
        pictures = with_last_seen(flight.pictures(places_of(part), SIDE_PX), part)
        jpegs.iloc[rows] = np.array(encode_pictures(pictures, _JPEG_QUALITY), object)
    return jpegs


def _told(marks: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    marks, found = marks.copy(), pairs[pairs["is_marked"]].set_index("later")
    marks.loc[found.index, _TOLD] = found[_TOLD]
    return marks


def _joined(marks: pd.DataFrame, unmarked: pd.DataFrame) -> pd.DataFrame:
    """With one mark for each pool: a missed pool takes the place of its faint mark."""
    pools = marks[marks["is_pool"]]
    unmarked = unmarked[~is_near(unmarked, pools, ALIGNED_M)]
    scores, sizes_m = unmarked["score"].to_numpy(float), np.zeros(len(unmarked))
    unmarked = unmarked.iloc[suppress(in_metres(unmarked), scores, sizes_m)]
    replaced = is_near(marks, unmarked[unmarked["is_pool"]], ALIGNED_M)
    return pd.concat([marks[~replaced], unmarked], ignore_index=True)


def _with_earlier_removals(marks: pd.DataFrame, earlier: Flight, later: Flight) -> pd.DataFrame:
    removed = earlier.marks[earlier.marks["removed_at"].notna()].copy()
    if removed.empty:
        return marks
    if not later.date or later.date != earlier.date:
        removed["pool_change"] = ""
    alignment = Alignment.between(earlier.marked_pools, later.marked_pools)
    removed[["lon", "lat"]] = alignment.carry(places_of(removed))
    pools = marks[marks["is_pool"]]
    rows = pair_nearest(in_metres(removed), in_metres(pools), ALIGNED_M)
    # Nobody fills in a pool and then digs it again, so that one was only hidden.
    hidden = (rows >= 0) & (removed["type"] != "above_ground").to_numpy()
    back, dates = pools.index[rows[hidden]], ["first_seen", "built_after"]
    marks.loc[back, dates] = removed.loc[hidden, dates].to_numpy()
    marks.loc[back, ["pool_change", "change_confidence"]] = UNCHANGED, np.nan
    return pd.concat([marks, removed[rows < 0]], ignore_index=True)
