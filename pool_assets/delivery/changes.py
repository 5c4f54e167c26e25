"""Compares a list of homes with the one before it."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.delivery.columns import HISTORY_TEXT
from pool_assets.delivery.households import in_street_order, street_key
from pool_assets.delivery.mailing import to_be_mailed
from pool_assets.delivery.store import Delivery
from pool_assets.delivery.suppression import Suppression
from pool_assets.project.ground import FLIGHT_OFFSET_M
from pool_assets.seasons.alignment import REACH_M
from pool_assets.seasons.places import (
    apart_by_key,
    in_metres,
    is_near,
    is_well_inside,
    nearest,
    places_of,
)

SAME_ADDRESS_M = 100.0
CHANGES = ("new", "unchanged", "gone", "not_imaged", "unlisted")
_NOTES = {
    "gone": "The ground was imaged, and no pool was found.",
    "removed": "The ground was imaged, and no pool was found. It has been removed.",
    "not_imaged": "The ground was not imaged this time, so the pool may still be there.",
    "rejected": "A reviewer found that this is not a pool.",
    "unmarked": "The imagery is the same, but the pool is no longer marked in it.",
    "needs_review": "The pool is still there, and now needs review.",
    "shared": "The pool is still there, and is now listed as shared or non-residential.",
    "homes": "The pool is still there, and is now linked to another address.",
}


def compare(
    homes: pd.DataFrame,
    pools: pd.DataFrame,
    ground: gpd.GeoDataFrame,
    previous: Delivery | None,
    suppression: Suppression,
    name: str,
    *,
    rejected: pd.DataFrame | None = None,
    same_imagery: bool = False,
    removed: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The homes with a `change` each, and the earlier homes that are no longer listed.

    A home whose ground was not imaged is remembered until it is, however many deliveries later.
    `removed` are the pools that were seen to be gone, each with its `change_confidence`.
    """
    homes = homes.assign(change="new", change_note="", first_listed=name, mailed_before=False)
    if previous is None:
        return homes, homes.iloc[:0]
    carried = previous.read("dropped")
    carried = carried[carried["change"] != "gone"]
    before = pd.concat([previous.homes, carried.assign(mailable=True)], ignore_index=True)
    before = pd.DataFrame(before.drop(columns="geometry")).assign(key=street_key(before))
    # The first release did not write these.
    texts = ["type", "condition", "parcel_key", *HISTORY_TEXT]
    before[texts] = before.reindex(columns=texts).astype(object).fillna("").astype(str)
    old_pools = previous.pools

    earlier = _same_household(homes, before)
    new = earlier < 0
    homes.loc[~new, "first_listed"] = before["first_listed"].to_numpy()[earlier[~new]]
    homes.loc[~new, "mailed_before"] = to_be_mailed(before).to_numpy(bool)[earlier[~new]]
    homes["change"] = homes["change"].where(new, "unchanged")
    homes.loc[new, "change_note"] = _why_new(homes[new], old_pools, previous.coverage, same_imagery)

    dropped = before[_same_household(before, homes) < 0]
    if dropped.empty:
        return homes, homes.iloc[:0]
    # Without its postcode, an address matches the lists more widely: the safe side.
    dropped = dropped[~suppression.matches(dropped.assign(postcode=""))]
    sites = pd.concat([old_pools, dropped])[["household_id", "lon", "lat"]]
    sites = sites[sites["household_id"].isin(dropped["household_id"])]
    fate = _fates(dropped, sites, pools, ground)
    is_refused = is_near(sites, sites[:0] if rejected is None else rejected, FLIGHT_OFFSET_M)
    refused = dropped["household_id"].isin(sites["household_id"][is_refused])
    cause = fate.mask((fate == "gone") & same_imagery, "unmarked").mask(
        (fate == "gone") & refused, "rejected"
    )
    waiting = pools[pools["destination"] == "needs_review"]
    reasons = np.append(" " + waiting["review_reason"].to_numpy(object), "")
    reason = reasons[nearest(in_metres(dropped), in_metres(waiting), FLIGHT_OFFSET_M)]
    confidence = _removal_confidence(dropped, sites, removed).where(fate == "gone")
    dropped = dropped.assign(
        pool_change=pd.Series(np.where(confidence.notna(), "removed", ""), fate.index, dtype=str),
        change_confidence=confidence,
        condition_before=dropped["condition"],
        change=fate.where(fate.isin(CHANGES), "unlisted"),
        change_note=cause.mask(confidence.notna(), "removed").map(_NOTES).astype(str)
        + pd.Series(reason, fate.index, dtype=str).where(fate == "needs_review", ""),
    )
    return homes, in_street_order(dropped[fate != "suppressed"])


def _removal_confidence(
    dropped: pd.DataFrame, sites: pd.DataFrame, removed: pd.DataFrame | None
) -> pd.Series:
    if removed is None:
        return pd.Series(np.nan, dropped.index)
    found = nearest(in_metres(sites), in_metres(removed), REACH_M)
    at_sites = pd.Series(np.append(removed["change_confidence"], np.nan)[found], dtype=float)
    by_household = at_sites.groupby(sites["household_id"].to_numpy()).max()
    return dropped["household_id"].map(by_household).astype(float)


def keep_first_listed(homes: pd.DataFrame, latest: Delivery) -> pd.DataFrame:
    """A home that is new to the client may have been listed in a delivery that was not sent."""
    listed = latest.homes.set_index("household_id")
    earlier = homes["household_id"].map(listed["first_listed"]).fillna(homes["first_listed"])
    first = homes["first_listed"].mask(homes["change"] == "new", earlier)
    return homes.assign(first_listed=first.astype(str))


def _same_household(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Each row's position in `others`, or -1.

    By ID, else by text and place, since a fresh address file gives its records new IDs.
    """
    found = pd.Index(others["household_id"]).get_indexer(rows["household_id"])
    if (found < 0).any():
        found[found < 0] = same_address(rows[found < 0], others)
    return found


def same_address(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    both = pd.concat([each[["lon", "lat", "key"]] for each in (rows, others)])
    points_m = apart_by_key(both, both["key"], SAME_ADDRESS_M)
    found = nearest(points_m[: len(rows)], points_m[len(rows) :], SAME_ADDRESS_M)
    return np.where(rows["number"] == "", -1, found)


def _fates(
    dropped: pd.DataFrame, sites: pd.DataFrame, pools: pd.DataFrame, ground: gpd.GeoDataFrame
) -> pd.Series:
    """Where each dropped home's pool went: a destination, not_imaged, or failing those gone."""
    destinations = np.append(pools["destination"].to_numpy(object), "")
    at_site = destinations[nearest(in_metres(sites), in_metres(pools), FLIGHT_OFFSET_M)]
    at_address = destinations[same_address(dropped, pools)]

    def any_site(flags: np.ndarray) -> np.ndarray:
        return dropped["household_id"].isin(sites["household_id"][flags]).to_numpy()

    tests = {
        name: any_site(at_site == name) | (at_address == name)
        for name in ("suppressed", "needs_review", "shared", "homes")
    }
    tests["not_imaged"] = any_site(~is_well_inside(covered_ground(ground), places_of(sites)))
    return pd.Series(np.select(list(tests.values()), list(tests), "gone"), dropped.index, dtype=str)


def _why_new(
    homes: pd.DataFrame, old_pools: pd.DataFrame, ground: gpd.GeoDataFrame, same_imagery: bool
) -> np.ndarray:
    was_imaged = is_well_inside(covered_ground(ground), places_of(homes))
    return np.select(
        [is_near(homes, old_pools, FLIGHT_OFFSET_M), ~was_imaged],
        ["The pool was found before, but not listed here.", "The ground was not imaged before."],
        "The imagery is the same, but the pool was not in the previous delivery."
        if same_imagery
        else "The pool was not in the previous delivery.",
    )


def covered_ground(ground: gpd.GeoDataFrame) -> shapely.Geometry:
    covered = ground.geometry[ground["state"] == "covered"].to_numpy()
    return shapely.union_all(shapely.make_valid(covered))
