"""Decides which list each pool belongs in, and gathers the pools of each household."""

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pool_assets.addresses.normalising import address_key
from pool_assets.delivery.columns import HISTORY_TEXT, PARTS, chosen_parcel_columns
from pool_assets.delivery.completion import fill_parts, mark_mailable
from pool_assets.project.ground import earth_centred_m
from pool_assets.project.settings.delivery import DeliverySettings
from pool_assets.seasons.places import in_metres

# Records with one text and no further apart than this are one letterbox: a roof and a gate, say.
SAME_HOME_M = 60.0
REVIEWER_METHOD = "reviewer"
_HOME_TYPES = ("home", "unknown", "")
_NO_REASON = "The link to this address is not sure."
_TWIN_REASON = "Another address record, far from this one, has the same text."
_PLACE = ["city", "postcode", "address_lon", "address_lat"]
_TEXT_COLUMNS = [
    *PARTS, "pool_id", "address_id", "address_source", "link_method", "link_status",
    "review_reason", "runner_up_id", "runner_up_address", "property_type", "origin", "verdict",
    "verdict_id", "type", "condition", "parcel_key", "owner_address", "addressee", *HISTORY_TEXT,
]  # fmt: skip
_NUMBER_COLUMNS = [
    "lon", "lat", "address_lon", "address_lat", "score", "link_confidence", "runner_up_confidence",
    "type_confidence", "condition_confidence", "change_confidence", "pool_confidence",
]  # fmt: skip


def street_key(addresses: pd.DataFrame) -> pd.Series:
    """What is the same for every spelling of a number, street and unit."""
    return address_key(addresses["number"], addresses["street"], addresses["unit"])


def pool_table(links: pd.DataFrame) -> pd.DataFrame:
    """Links as a plain table, typed alike whether it is empty or a column is absent."""
    links = pd.DataFrame(links).reset_index(drop=True)
    texts = [*_TEXT_COLUMNS, *chosen_parcel_columns(links)]
    text = links.reindex(columns=texts).astype(object).fillna("").astype(str)
    numbers = links.reindex(columns=_NUMBER_COLUMNS).astype(float)
    pools = text.join(numbers).join(links.filter(["area_m2"]).astype(float))
    confirmed = links.get(
        "confirmed", (pools["verdict"] == "pool") | (pools["origin"] == "reviewer")
    )
    return pools.assign(confirmed=confirmed.astype(bool), key=street_key(pools))


def rival_records(
    pools: pd.DataFrame, records: gpd.GeoDataFrame | None, postcodes: gpd.GeoDataFrame | None
) -> pd.DataFrame | None:
    """The address records that share a number, street and unit with some pool's address."""
    if records is None:
        return None
    keys = street_key(records)
    wanted = keys.isin(pools["key"].unique()).to_numpy()
    points = records.geometry[wanted]
    rivals = pd.DataFrame(records.loc[wanted, PARTS]).assign(
        key=keys[wanted], address_lon=points.x, address_lat=points.y
    )
    return fill_parts(rivals, postcodes, records)


def place_pools(
    pools: pd.DataFrame, suppressed: np.ndarray, rivals: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Add `destination` (homes, needs_review, shared or suppressed) and `household_id`."""
    linked = (pools["link_status"] == "linked") & (pools["address_id"] != "")
    apart = ~pools["property_type"].isin(_HOME_TYPES)
    apart |= linked & pools["address_id"].isin(pools["address_id"][linked & apart].unique())
    at_home = linked & ~apart & ~suppressed

    text_code, spread_m = _same_text(pools[at_home], rivals)
    twinned = (spread_m > SAME_HOME_M).reindex(pools.index, fill_value=False)
    settled = pools["address_id"][pools["link_method"] == REVIEWER_METHOD]
    doubted = twinned & ~pools["address_id"].isin(settled.unique())
    by_id = pools["address_id"][at_home & ~twinned].sort_values()
    household = by_id.groupby(text_code).transform("first").reindex(pools.index)

    at_home &= ~doubted
    destination = np.select(
        [suppressed, apart, at_home], ["suppressed", "shared", "homes"], "needs_review"
    )
    unexplained = (destination == "needs_review") & (pools["review_reason"] == "")
    return pools.assign(
        destination=pd.Series(destination, pools.index, dtype=str),
        household_id=household.fillna(pools["address_id"]).where(at_home, "").astype(str),
        review_reason=pools["review_reason"]
        .mask(unexplained, _NO_REASON)
        .mask(doubted, _TWIN_REASON),
        link_status=pools["link_status"].mask(doubted, "doubtful"),
    )


def _same_text(pools: pd.DataFrame, rivals: pd.DataFrame | None) -> tuple[pd.Series, pd.Series]:
    """For each pool, a code for its address's text, and how widely that text's records spread."""
    # An address with no number says too little to be the same as any other.
    key = pools["key"].mask(pools["number"] == "", "#" + pools["address_id"])
    own = pools[_PLACE].assign(key=key)
    both = pd.concat([own] if rivals is None else [own, rivals[own.columns]], ignore_index=True)
    code, _ = pd.factorize(both["key"] + "|" + both["city"].str.lower() + "|" + both["postcode"])
    places = pd.DataFrame(earth_centred_m(both["address_lon"], both["address_lat"])).groupby(code)
    spread_m = np.linalg.norm((places.max() - places.min()).to_numpy(), axis=1)
    code = code[: len(pools)]
    return pd.Series(code, pools.index), pd.Series(spread_m[code], pools.index)


def one_row_each(pools: pd.DataFrame, owner: str) -> pd.DataFrame:
    """One row for each household or property, described by its surest pool that is not a spa."""
    pools = pools.assign(is_spa=pools["type"] == "spa").sort_values(
        ["is_spa", "link_confidence", "score", "pool_id"], ascending=[True, False, False, True]
    )
    together = pools.groupby(owner, sort=False)
    rows = pools.drop_duplicates(owner).assign(pool_count=together.size().to_numpy())
    # A row is right if any of its pools is, and their errors tend to go together.
    for chance in rows.columns.intersection(["confidence", "pool_confidence"]):
        rows[chance] = together[chance].max().to_numpy()
    if "area_m2" in rows:
        rows["area_m2"] = together["area_m2"].sum(min_count=1).to_numpy()
    return rows


def gather_homes(pools: pd.DataFrame, settings: DeliverySettings) -> pd.DataFrame:
    homes = one_row_each(pools[pools["destination"] == "homes"], "household_id")
    tree = KDTree(in_metres(homes))
    within = tree.query_ball_point(tree.data, settings.nearby_m, return_length=True)
    homes["pool_homes_nearby"] = np.asarray(within, int) - 1
    return in_street_order(mark_mailable(homes, settings.mailable_parts))


def in_street_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By town, street and house number (9 before 10), with rows that have no street last."""
    order = pd.DataFrame(
        {
            "unnamed": rows["street"] == "",
            "city": rows["city"].str.lower(),
            "street": rows["street"].str.lower(),
            "digits": rows["number"].str.replace(r"[^0-9].*", "", regex=True).str.len(),
            **{name: rows[name] for name in ("number", "unit", "parcel_key", "lon", "lat")},
        }
    ).reset_index(drop=True)
    return rows.iloc[order.sort_values(list(order)).index].reset_index(drop=True)
