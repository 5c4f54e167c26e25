"""Which verdicts and marks speak of the same spot of ground, and which of them stands."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pool_assets.project.pairing import Indexes, pair_in_order
from pool_assets.review.entries import DEFAULT_REACH_M, DUPLICATE, MAX_REACH_M, MOVED, TRAITS
from pool_assets.seasons.places import in_metres

# Less than the distance between the centres of any two pools.
SAME_SPOT_M = 1.5
# How far apart two people may click on one pool.
SAME_ADDITION_M = 5.0
DISPUTED = "disputed"
_FIRMNESS = {"unsure": 0, "pool": 1, "not_pool": 1, "removed": 2}
_STANCE = {"unsure": 0, "pool": 1, "not_pool": -1, "removed": -1}
Flags = NDArray[np.bool_]


def is_rejection(verdicts: pd.DataFrame) -> pd.Series:
    """A dragged mark also leaves its spot, but is still a pool."""
    return verdicts["verdict"].eq("not_pool") | verdicts["reason"].eq(DUPLICATE)


def in_force(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Keep one of each spot's verdicts, which come oldest first.

    A later verdict replaces one that its reviewer gave or had seen. Of two given in ignorance of
    each other the firmer stands, and if they contradict each other the spot is disputed between
    its `disputants`. A dragged mark has the place where it started as `from_lon` and `from_lat`.
    """
    if verdicts.empty:
        return verdicts.assign(from_lon=np.nan, from_lat=np.nan, disputants=verdicts["reviewer"])
    verdicts = _with_starts(_join_additions(verdicts.reset_index(drop=True)))
    standing = _resolve(verdicts)
    if lost := _lost_moves(verdicts, standing):
        move = verdicts["move"]
        carried = move.str.startswith(lost) & ~(_departures(verdicts) & move.isin(lost))
        standing = _resolve(verdicts[~carried].reset_index(drop=True))
    return standing.reset_index(drop=True)


def reach_for(size_m: float | None, nearest_other_m: float) -> float:
    """How far a verdict speaks: over its object, and never past halfway to another pool's mark.

    So a pool added beside a marked one is a second pool, whatever a later model makes of them.
    """
    over_object_m = min(max(DEFAULT_REACH_M, (size_m or 0) / 2), MAX_REACH_M)
    return max(min(over_object_m, nearest_other_m / 2), SAME_SPOT_M)


def _pairs(verdicts: pd.DataFrame, within_m: float) -> tuple[Indexes, Indexes, Flags]:
    """Neighbouring verdicts, the earlier first, and whether the later was given blind to it."""
    earlier, later = KDTree(in_metres(verdicts)).query_pairs(within_m, output_type="ndarray").T
    reviewer = verdicts["reviewer"].to_numpy()
    unseen = verdicts["seen_revision"].to_numpy()[later] < verdicts["revision"].to_numpy()[earlier]
    return earlier, later, unseen & (reviewer[earlier] != reviewer[later])


def _departures(verdicts: pd.DataFrame) -> Flags:
    return ((verdicts["reason"] == MOVED) & (verdicts["move"] != "")).to_numpy()


def _stances(verdicts: pd.DataFrame) -> NDArray[np.int64]:
    """1 where a verdict keeps the mark as a pool, if only elsewhere; -1 where it ends the mark."""
    moved = verdicts["reason"] == MOVED
    return np.where(moved, _departures(verdicts), verdicts["verdict"].map(_STANCE).to_numpy(int))


def _resolve(verdicts: pd.DataFrame) -> pd.DataFrame:
    earlier, later, blind = _pairs(verdicts, SAME_SPOT_M)
    kept = np.ones(len(verdicts), bool)
    kept[earlier[~blind]] = False
    rivals = kept[earlier] & kept[later]
    if not rivals.any():
        return verdicts[kept].assign(disputants="")
    earlier, later = earlier[rivals], later[rivals]

    stance, firmness = _stances(verdicts), verdicts["verdict"].map(_FIRMNESS).to_numpy(int).copy()
    contrary = stance[earlier] * stance[later] < 0
    disputed = np.isin(np.arange(len(verdicts)), [earlier[contrary], later[contrary]])
    firmness[disputed] = max(_FIRMNESS.values()) + 1
    softer = firmness[later] < firmness[earlier]
    winners, losers = np.where(softer, earlier, later), np.where(softer, later, earlier)
    kept[losers] = False

    verdicts = verdicts.assign(disputants=verdicts["reviewer"].where(disputed, ""))
    for winner, loser in zip(winners, losers, strict=True):
        if disputed[loser]:
            verdicts.at[winner, "disputants"] += "," + verdicts.at[loser, "reviewer"]
        for trait in TRAITS:
            verdicts.at[winner, trait] = verdicts.at[winner, trait] or verdicts.at[loser, trait]
    # The mark goes back to where it was before the disputed move.
    returned = disputed & _departures(verdicts)
    verdicts.loc[returned, "move"] = verdicts["move"][returned].str.replace(
        r"\w+/$", "", regex=True
    )
    verdicts.loc[disputed, ["verdict", "reason"]] = "unsure", DISPUTED
    return verdicts[kept]


def _lost_moves(verdicts: pd.DataFrame, standing: pd.DataFrame) -> tuple[str, ...]:
    """The moves that another reviewer's verdict or later move kept from taking effect."""
    departs = _departures(verdicts)
    earlier, later, blind = _pairs(verdicts, SAME_SPOT_M)
    against = _stances(verdicts) < 0
    contested = np.r_[earlier[blind & (against | departs)[later]], later[blind & against[earlier]]]
    lost = np.setdiff1d(contested[departs[contested]], standing.index[_departures(standing)])
    return tuple(verdicts["move"].iloc[lost])


def _with_starts(verdicts: pd.DataFrame) -> pd.DataFrame:
    starts = verdicts[_departures(verdicts)].drop_duplicates("move").set_index("move")
    first_move = verdicts["move"].str.replace(r"/.*", "/", regex=True)
    return verdicts.assign(
        **{f"from_{axis}": first_move.map(starts[axis]).astype(float) for axis in ("lon", "lat")}
    )


def _join_additions(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Where two reviewers each added a pool blind to the other's, put both on the first's spot."""
    unmarked = verdicts["size_m"].isna() & verdicts["was_found"].eq(0) & (verdicts["move"] == "")
    added = verdicts[unmarked & (verdicts["verdict"] == "pool")]
    earlier, later, blind = _pairs(added, SAME_ADDITION_M)
    if not blind.any():
        return verdicts
    earlier, later, added_m = earlier[blind], later[blind], in_metres(added)
    order = np.argsort(np.linalg.norm(added_m[earlier] - added_m[later], axis=1), kind="stable")
    # Two pools that one reviewer added side by side stay two.
    reviewers = pd.factorize(added["reviewer"])[0]
    seats = pair_in_order(
        later[order], (reviewers[later] * len(added) + earlier)[order], len(added)
    )
    spot = ["lon", "lat", "reach_m"]
    for row in np.flatnonzero(seats >= 0):
        first = added.index[seats[row] % len(added)]
        verdicts.loc[added.index[row], spot] = verdicts.loc[first, spot]
    return verdicts
