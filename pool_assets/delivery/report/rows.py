"""The report's one table: every pool, what is no longer listed, and the roll's unseen pools."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pool_assets.delivery.columns import HISTORY_TEXT, PARTS
from pool_assets.detector.marks import CONDITIONS, POOL_TYPES

_POOL_COLUMNS = [
    *PARTS, "destination", "pool_id", "household_id", "lon", "lat", "confidence",
    "review_reason", "runner_up_address", "property_type", "area_m2", "confirmed", "type",
    "condition", "study_area", "parcel_key", *HISTORY_TEXT, "change_confidence", "roll_status",
]  # fmt: skip
_UNSEEN_COLUMNS = [*PARTS, "parcel_key", "roll_status", "roll_note", "lon", "lat", "study_area"]
_HOME_COLUMNS = ["pool_homes_nearby", "missing_parts"]
_CHANGE_COLUMNS = ["change", "change_note", "first_listed"]
_NEVER_LISTED = "The pool has been removed. It was not on the list of homes."
_FILTERS = {"type": POOL_TYPES, "condition": CONDITIONS}


def report_rows(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A household's own columns go on its surest pool, and are empty on its others."""
    changes = tables["changes"]
    listed = changes["change"].isin(["new", "unchanged"])
    own = tables["homes"].set_index("pool_id")[["household_id", *_HOME_COLUMNS]]
    own = own.join(changes[listed].set_index("household_id")[_CHANGE_COLUMNS], on="household_id")
    pools = tables["pools"].filter(_POOL_COLUMNS)
    pools = pools.join(own.drop(columns="household_id"), on="pool_id")
    pools["row"] = _leading_rows(tables)
    listed_rows = pd.concat(
        [tables[name][["pool_id", "confidence"]] for name in ("homes", "shared")]
    )
    of_rows = pools["pool_id"].map(listed_rows.set_index("pool_id")["confidence"])
    pools["confidence"] = of_rows.fillna(pools["confidence"])
    dropped = changes[~listed].filter([*pools]).drop(columns=[*_FILTERS], errors="ignore")
    removed = tables["removed"].query("household_id == ''")
    removed = removed.assign(destination="removed", change="gone", change_note=_NEVER_LISTED)
    rows = pd.concat([pools, dropped.assign(destination="dropped"), removed], ignore_index=True)
    if (roll := tables.get("roll")) is not None:
        unseen = roll[roll["roll_status"] == "not_seen"].filter(_UNSEEN_COLUMNS)
        rows = pd.concat([rows, unseen.assign(destination="roll")], ignore_index=True)
    # Most are of unchanged pools, which the page does not show.
    rows["change_confidence"] = rows["change_confidence"].mask(rows["pool_change"] == "unchanged")
    return rows.fillna(dict.fromkeys([*PARTS, "pool_id"], "")).round({"lon": 6, "lat": 6})


def _leading_rows(tables: Mapping[str, pd.DataFrame]) -> pd.Series:
    """For a property's further pools, the position of the pool that stands for it in its list."""
    pools = tables["pools"]
    key = pools["household_id"].mask(pools["destination"] == "shared", pools.get("property_id"))
    listed = pd.concat([tables[name]["pool_id"] for name in ("homes", "needs_review", "shared")])
    leads = pd.Index(listed).get_indexer(pools["pool_id"]) >= 0
    position = pd.Series(pools.index, dtype="Int64").where(leads)
    return position.groupby(key).transform("first").mask(leads)


def packed_columns(rows: pd.DataFrame) -> dict[str, Any]:
    """Each column as a list or, if it has many repeats, as its values and their positions.

    The search compares a query with an address part's values, so those always take the second form.
    """
    packed: dict[str, Any] = {}
    for name, column in rows.items():
        codes, values = pd.factorize(column)
        if name not in PARTS and len(values) * 2 > len(column) and (codes >= 0).all():
            packed[str(name)] = column.tolist()
        else:
            packed[str(name)] = {"values": values.tolist(), "codes": codes.tolist()}
    return packed


def filters(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Each filter's values that some pool has, with their counts. A blank column gives none."""
    found = []
    for column, values in _FILTERS.items():
        counts = rows[column].value_counts() if column in rows else {}
        options = [
            {
                "value": value,
                "label": value.replace("_", "-").capitalize(),
                "pools": int(counts[value]),
            }
            for value in values
            if value in counts
        ]
        if options:
            found.append({"column": column, "options": options})
    return found
