"""Compares the pools that were found with those on the tax roll, parcel by parcel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.tax_roll import TaxRoll
from pool_assets.delivery.changes import covered_ground
from pool_assets.delivery.columns import PARTS, ROLL_COLUMNS, chosen_parcel_columns, rounded
from pool_assets.delivery.households import one_row_each
from pool_assets.delivery.properties import WIDEST_PROPERTY_M
from pool_assets.delivery.store import Delivery
from pool_assets.delivery.suppression import Suppression
from pool_assets.project.ground import ELLIPSOID

STATUSES = ("not_on_roll", "not_seen", "not_imaged", "on_roll")
# A parcel counts as imaged if only a sliver is missing.
_LEAST_IMAGED_SHARE = 0.98
# About 5 m: parcel maps can lie that far off the imagery.
_BESIDE_DEGREES = 5e-5
_NOTES = {
    "outside": "The parcel is outside the area.",
    "unknown": "No parcel has this key.",
    "part": "Only part of the parcel was imaged.",
    "none": "The parcel was not imaged.",
    "skipped": "The parcel is far from any known address, building or street, so was not searched.",
    "beside": "A pool was found just over the parcel's line, and is counted for the neighbour.",
}


@dataclass(frozen=True)
class RollComparison:
    """`rows` has one for each parcel with a pool on the roll, in the imagery, or both."""

    rows: pd.DataFrame
    # The `roll_status` of each `pool_id` that has one.
    of_pools: pd.Series
    # For the manifest.
    facts: dict[str, Any]


def compare_roll(
    roll: TaxRoll,
    parcels: gpd.GeoDataFrame,
    pools: pd.DataFrame,
    coverage: gpd.GeoDataFrame,
    records: gpd.GeoDataFrame | None,
    suppression: Suppression,
    imagery_date: str,
) -> RollComparison:
    """A parcel with a suppressed address is left out, as it is from every file."""
    values = roll.pools.set_index("parcel_key")["roll_value"]
    found = _on_parcels(pools, parcels, values.index)
    is_keyless = ~pools["pool_id"].isin(found["pool_id"]) & (pools["destination"] != "suppressed")
    found["roll_status"] = np.where(
        values.index.get_indexer(found["parcel_key"]) >= 0, "on_roll", "not_on_roll"
    )
    missing = roll.pools[~roll.pools["parcel_key"].isin(found["parcel_key"].unique())]
    hidden = found["parcel_key"][found["destination"] == "suppressed"].unique()
    found = found[~found["parcel_key"].isin(hidden)]
    unseen = _unseen(missing, parcels, found, coverage)
    unseen = _addressed(unseen, parcels, records, suppression)
    unseen["imagery_date"] = np.where(unseen["roll_status"] == "not_seen", imagery_date, "")

    seen = one_row_each(found, "parcel_key")
    # Only a sure address is given, as an assessor may write to it.
    seen.loc[seen["destination"] == "needs_review", PARTS] = ""
    rows = pd.concat([seen, unseen.assign(pool_count=0, confirmed=False)], ignore_index=True)
    rows = rows.assign(roll_value=rows["parcel_key"].map(values)).reindex(columns=ROLL_COLUMNS)
    chosen = pd.DataFrame(parcels[["parcel_key", *chosen_parcel_columns(parcels)]])
    rows = rows.join(chosen.drop_duplicates("parcel_key").set_index("parcel_key"), on="parcel_key")
    rows = rows.fillna(dict.fromkeys(rows.select_dtypes(exclude="number"), ""))
    facts = {
        "source": roll.source,
        "unknown_keys": int((~roll.pools["is_parcel"]).sum()),
        "pools_without_parcel": int(is_keyless.sum()),
    }
    return _comparison(rows, found, facts)


def merge_comparisons(
    parts: Mapping[str, Delivery], pools: pd.DataFrame, suppression: Suppression
) -> RollComparison | None:
    """Each parcel as the area that saw most of it has it. `pools` are those of the merge."""
    parts = {area: part for area, part in parts.items() if part.manifest.get("roll")}
    if not parts:
        return None
    rows = pd.concat(
        [part.read("roll").assign(study_area=area) for area, part in parts.items()],
        ignore_index=True,
    )
    rows = pd.DataFrame(rows.drop(columns="geometry"))
    hidden = rows["pool_id"].isin(pools["pool_id"][pools["destination"] == "suppressed"])
    hidden |= suppression.matches(rows)
    rows = rows[~rows["parcel_key"].isin(rows["parcel_key"][hidden])]
    is_unknown = rows["roll_note"] == _NOTES["unknown"]
    rows = rows.assign(
        unseen=rows["roll_status"] == "not_imaged", placeless=rows["lon"].isna(), unknown=is_unknown
    ).sort_values(
        ["pool_count", "unseen", "placeless", "unknown"], ascending=[False, True, True, True]
    )
    # Two counties may give one key to different parcels.
    first = rows.groupby("parcel_key")[["lon", "lat"]].transform("first")
    apart_m = ELLIPSOID.inv(*rows[["lon", "lat"]].to_numpy(float).T, *first.to_numpy(float).T)[2]
    rows = rows[~rows.duplicated("parcel_key") | (apart_m > WIDEST_PROPERTY_M)]
    found = pd.concat([part.read("pools", ["pool_id", "roll_status"]) for part in parts.values()])
    found = found[found["roll_status"] != ""]
    compared = pools[pools["study_area"].isin(parts) & (pools["destination"] != "suppressed")]
    facts = {
        "source": ", ".join(dict.fromkeys(p.manifest["roll"]["source"] for p in parts.values())),
        "unknown_keys": int(rows["unknown"].sum()),
        "pools_without_parcel": int((~compared["pool_id"].isin(found["pool_id"])).sum()),
    }
    return _comparison(rows.drop(columns=["unseen", "placeless", "unknown"]), found, facts)


def _comparison(rows: pd.DataFrame, pools: pd.DataFrame, facts: dict[str, Any]) -> RollComparison:
    order = rows["roll_status"].map(STATUSES.index)
    rows = rows.assign(order=order).sort_values(["order", "parcel_key"], ignore_index=True)
    counts = {status: int((rows["roll_status"] == status).sum()) for status in STATUSES}
    of_pools = pools.drop_duplicates("pool_id").set_index("pool_id")["roll_status"]
    return RollComparison(rounded(rows.drop(columns="order")), of_pools, facts | counts)


def _on_parcels(pools: pd.DataFrame, parcels: gpd.GeoDataFrame, on_roll: pd.Index) -> pd.DataFrame:
    """The pools that lie on their parcel: one on none may bear the key of its address's.

    Flats share one outline, and their pool is on the roll if any of their keys has it.
    """
    points = shapely.points(pools["lon"], pools["lat"])
    pool, parcel = parcels.sindex.query(points, "dwithin", distance=_BESIDE_DEGREES)
    under = pd.DataFrame(
        {
            "pool": pool,
            "key": parcels["parcel_key"].to_numpy()[parcel],
            "outline": shapely.to_wkb(shapely.envelope(parcels.geometry.to_numpy()[parcel])),
        }
    )
    own = under[under["key"] == pools["parcel_key"].to_numpy()[pool]]
    stacked = under[on_roll.get_indexer(under["key"]) >= 0].merge(own[["pool", "outline"]])
    stacked = stacked.drop_duplicates(["pool", "key"])
    moved = pools.iloc[stacked["pool"]].assign(parcel_key=stacked["key"].astype("str").array)
    others = pools.iloc[np.setdiff1d(own["pool"], stacked["pool"])]
    return pd.concat([others, moved], ignore_index=True)


def _unseen(
    missing: pd.DataFrame, parcels: gpd.GeoDataFrame, found: pd.DataFrame, ground: gpd.GeoDataFrame
) -> pd.DataFrame:
    """The roll's parcels on which no pool was found, and whether anyone could have seen one."""
    pieces = parcels[parcels["parcel_key"].isin(missing["parcel_key"])]
    shapes, covered = pieces.geometry.to_numpy(), covered_ground(ground)
    shapely.prepare(covered)
    whole = shapely.area(shapes)
    imaged = np.where(shapely.intersects(covered, shapes), whole, 0)
    cut = (imaged > 0) & ~shapely.contains(covered, shapes)
    imaged[cut] = shapely.area(shapely.intersection(shapes[cut], covered))
    pools = shapely.STRtree(shapely.points(found["lon"], found["lat"]))
    beside = pools.query(shapes, "dwithin", _BESIDE_DEGREES)[0]
    middles = shapely.point_on_surface(shapes)
    skipped = shapely.STRtree(shapes).query(
        ground.geometry[ground["state"] == "not_searched"], "intersects"
    )[1]
    lots = pd.DataFrame(
        {
            "whole": whole,
            "imaged": imaged,
            "beside": np.isin(np.arange(len(shapes)), beside).astype(float),
            "skipped": np.isin(np.arange(len(shapes)), skipped).astype(float),
            "lon": shapely.get_x(middles),
            "lat": shapely.get_y(middles),
        },
        pieces["parcel_key"],
    )
    how = dict.fromkeys(lots, "sum") | {"lon": "last", "lat": "last"}
    lots = lots.sort_values("whole").groupby(level=0).agg(how)
    rows = missing.join(lots, on="parcel_key")
    share = rows["imaged"] / rows["whole"]
    causes = {
        "unknown": ~rows["is_parcel"],
        "outside": share.isna(),
        "skipped": (rows["skipped"] > 0) & (share < _LEAST_IMAGED_SHARE),
        "none": share == 0,
        "part": share < _LEAST_IMAGED_SHARE,
        "beside": rows["beside"] > 0,
    }
    return rows[["parcel_key", "lon", "lat"]].assign(
        roll_status=np.where(share >= _LEAST_IMAGED_SHARE, "not_seen", "not_imaged"),
        roll_note=np.select(list(causes.values()), [_NOTES[cause] for cause in causes], ""),
    )


def _addressed(
    rows: pd.DataFrame,
    parcels: gpd.GeoDataFrame,
    records: gpd.GeoDataFrame | None,
    suppression: Suppression,
) -> pd.DataFrame:
    """The rows, each with an address that is keyed to its parcel or lies on it, if unsuppressed."""
    if records is None or records.empty:
        return rows.assign(**dict.fromkeys(PARTS, ""))
    lots = parcels[parcels["parcel_key"].isin(rows["parcel_key"])]
    keys = records.reindex(columns=["parcel_key"])["parcel_key"].astype("str").fillna("")
    loose = records[keys == ""]
    record, lot = lots.sindex.query(loose.geometry, "intersects")
    on_lots = loose.iloc[record].assign(parcel_key=lots["parcel_key"].array[lot])
    homes = pd.concat([records[keys.isin(rows["parcel_key"])], on_lots], ignore_index=True)
    hidden = homes["parcel_key"][suppression.matches(homes)]
    first = homes.sort_values(["unit", "number"]).drop_duplicates("parcel_key")
    rows = rows[~rows["parcel_key"].isin(hidden)]
    return rows.join(pd.DataFrame(first).set_index("parcel_key")[PARTS], on="parcel_key")
