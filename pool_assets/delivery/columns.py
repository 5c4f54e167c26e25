"""The delivered tables, their columns, and the data dictionary."""

import pandas as pd

from pool_assets.addresses import text

PARTS = list(text.PARTS)
_LINK = ["lon", "lat", "link_method", "link_confidence"]
_SURE = ["confidence", "pool_confidence"]
_RUNNER_UP = ["runner_up_address", "runner_up_confidence"]
_KIND = ["type", "condition", "type_confidence", "condition_confidence"]
_OWNER = ["parcel_key", "owner_address"]
HISTORY_TEXT = ["imagery_date", "first_seen", "built_after", "pool_change", "condition_before"]
_HISTORY = [*HISTORY_TEXT, "change_confidence"]
# The parcel columns that a user asks for follow a table's own, under this prefix.
PARCEL_PREFIX = "parcel_"

# A table holds those of its columns that the delivery has: some are optional.
TABLES = {
    "homes": [
        *PARTS, "mailable", "missing_parts", "pool_count", "area_m2", "pool_homes_nearby", "change",
        "first_listed", "property_type", *_LINK, "score", "confirmed", "address_source",
        "filled_parts", "address_lon", "address_lat", "study_area", "household_id", "pool_id",
        *_KIND, *_OWNER, *_HISTORY, *_SURE,
    ],
    "needs_review": [
        *PARTS, "review_reason", *_RUNNER_UP, "area_m2", "property_type", *_LINK, "link_status",
        "score", "address_source", "study_area", "pool_id", *_KIND, *_OWNER, *_HISTORY, *_SURE,
    ],
    "shared": [
        *PARTS, "property_type", "area_m2", *_LINK, "link_status", "score", "address_source",
        "study_area", "pool_id", "pool_count", "property_id", *_KIND, *_OWNER,
        *_HISTORY, *_SURE,
    ],
    "changes": [
        "change", *PARTS, "change_note", "first_listed", "lon", "lat", "household_id", "study_area",
        *_KIND[:2], "parcel_key", *_HISTORY,
    ],
    "pools": [
        "pool_id", "destination", "household_id", *PARTS, "review_reason", *_RUNNER_UP, "area_m2",
        "property_type", *_LINK, "link_status", "score", "confirmed", "address_id",
        "address_source", "filled_parts", "address_lon", "address_lat", "study_area",
        "property_id", *_KIND, *_OWNER, "addressee", *_HISTORY, *_SURE, "roll_status",
    ],
}  # fmt: skip
ROLL_NAME = "roll_comparison.csv"
ROLL_COLUMNS = [
    "parcel_key", "roll_status", "roll_value", "roll_note", "pool_count", *_KIND[:2], "area_m2",
    *HISTORY_TEXT[:3], "pool_confidence", "confirmed", *PARTS, "lon", "lat", "pool_id",
]  # fmt: skip
OPTIONAL = {"area_m2", "study_area", "roll_status"}
CSV_NAMES = {
    "homes": "addresses.csv",
    "needs_review": "needs_review.csv",
    "shared": "shared_and_non_residential.csv",
    "changes": "changes.csv",
}
DECIMALS = {
    "lon": 7, "lat": 7, "address_lon": 7, "address_lat": 7, "link_confidence": 3,
    "runner_up_confidence": 3, "score": 3, "area_m2": 1, "type_confidence": 3,
    "condition_confidence": 3, "change_confidence": 3, "confidence": 3, "pool_confidence": 3,
}  # fmt: skip

MEANINGS = {
    "number": "House number, as text.",
    "street": "Street name.",
    "unit": "Flat, suite or unit.",
    "city": "City or town.",
    "region": "State, province or region.",
    "postcode": "Postcode, as text. The workbook keeps leading zeros; Excel drops them from a CSV.",
    "mailable": "True when the address has every part that a letter needs.",
    "missing_parts": "The parts that keep the address from being mailable.",
    "filled_parts": "The parts that the record lacked, taken from a postcode map or neighbours.",
    "pool_count": "Pools at this household or property.",
    "area_m2": "Water area in square metres, summed for a household. Empty if not outlined.",
    "pool_homes_nearby": "Other homes of this list within the manifest's nearby_m metres.",
    "change": (
        "Against the manifest's previous delivery: new or unchanged. In changes.csv also gone (the "
        "ground was imaged and shows no pool), not_imaged, or unlisted (the pool is still there)."
    ),
    "change_note": "The reason for the change, in words.",
    "first_listed": "The delivery, named by its date and time, that first listed this household.",
    "property_type": "home, shared, non-residential or unknown.",
    "lon": "Longitude of the pool (a household's surest), in WGS 84 degrees.",
    "lat": "Latitude of the pool (a household's surest), in WGS 84 degrees.",
    "address_lon": "Longitude of the address record.",
    "address_lat": "Latitude of the address record.",
    "link_method": "The evidence that ties the pool to the address.",
    "link_confidence": "Estimated chance, from 0 to 1, that this is the right address.",
    "pool_confidence": "Estimated chance that this is a pool; 1 if a reviewer confirmed it.",
    "confidence": "Estimated chance that this is a pool and that the address is right too.",
    "link_status": "linked, doubtful, no_address, or pending (a geocoder has yet to answer).",
    "review_reason": "Why a person should look at this pool before anything is mailed.",
    "runner_up_address": "The next likeliest address.",
    "runner_up_confidence": "Estimated chance that the runner-up is the right address.",
    "score": "The detector's score, from 0 to 1. Higher is surer.",
    "confirmed": "True when a reviewer has seen the pool and confirmed it.",
    "address_source": "Where the address came from. The manifest gives the terms.",
    "address_id": "ID of the address record.",
    "study_area": "The area that this row came from. In merged deliveries only.",
    "destination": "The list that holds this pool: homes, needs_review or shared.",
    "household_id": "ID of the household. It lasts; id_changes.csv maps the few that change.",
    "pool_id": "ID of the pool (a household's surest). Quote it to ask where a row came from.",
    "property_id": "ID of a shared or non-residential property: the first of its pools' IDs.",
    "type": "in_ground, above_ground or spa; empty if unknown. A home is spa if it has no other.",
    "condition": "clear, green, empty or covered, in the imagery; empty if unknown.",
    "type_confidence": "Estimated chance, from 0 to 1, that the type is right.",
    "condition_confidence": "Estimated chance, from 0 to 1, that the condition is right.",
    "imagery_date": "When the imagery was flown: a day, a month or a year. Empty if unknown.",
    "first_seen": "The date of the first imagery that shows the pool. Empty if unknown.",
    "built_after": "The date of the last imagery that shows this ground without the pool, if any.",
    "pool_change": (
        "Against the flight before: built, removed, unchanged or unclear. Empty where there is no "
        "earlier imagery. A new home need not have a newly built pool."
    ),
    "change_confidence": "Estimated chance that pool_change is right or, if unclear, of a change.",
    "condition_before": "The condition in the flight before; empty if unknown.",
    "parcel_key": "The parcel's ID, as the county writes it. Empty without parcels.",
    "owner_address": "Where the county writes to the owner. It may not be the pool's address.",
    "addressee": "The name to write to, if the analyst chose a column for it.",
}
ROLL_MEANINGS = {
    "roll_status": (
        "on_roll or not_on_roll where a pool was found. Where only the roll has one: not_seen if "
        "the whole parcel was imaged, and otherwise not_imaged."
    ),
    "roll_value": "What the roll's pool column says, where it records a pool.",
    "roll_note": "Why the parcel was not imaged, or what else to know before acting.",
}
MAIL_MEANINGS = {
    "ID": "The household_id.",
    "Addressee": "Current Resident, unless the analyst chose a column of names.",
    "Address1": "House number and street, in the postal service's abbreviations.",
    "Address2": "Apartment, suite or unit.",
    "City": "City or town.",
    "State": "The state's two letters, or the region.",
    "ZIP": "ZIP code or postcode, as text.",
    "Country": "US in the United States. Elsewhere, as the analyst set it.",
}


def select(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    """A table's columns and no others, in order and rounded."""
    names = [name for name in TABLES[table] if name in frame]
    names += chosen_parcel_columns(frame) if table != "changes" else []
    return rounded(pd.DataFrame(frame[names])).reset_index(drop=True)


def rounded(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.round(DECIMALS)


def chosen_parcel_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if name.startswith(PARCEL_PREFIX) and name != "parcel_key"]


def one_line(addresses: pd.DataFrame) -> pd.Series:
    words = addresses[PARTS[0]].str.cat(addresses[PARTS[1:]], sep=" ")
    return words.str.replace(r" +", " ", regex=True).str.strip()


def data_dictionary(parcel_columns: list[str], has_roll: bool = False) -> pd.DataFrame:
    files = CSV_NAMES | {"pools": "pools.gpkg"}
    holds = {files[table]: names for table, names in TABLES.items()}
    holds |= {ROLL_NAME: ROLL_COLUMNS} if has_roll else {}
    rows = [
        (name, meaning, ", ".join(file for file in holds if name in holds[file]))
        for name, meaning in (MEANINGS | ROLL_MEANINGS if has_roll else MEANINGS).items()
    ]
    lists = ", ".join(name for name in holds if name != CSV_NAMES["changes"])
    rows += [(name, "From the parcel data, as it is there.", lists) for name in parcel_columns]
    rows += [(name, meaning, "mail.csv, mail_new.csv") for name, meaning in MAIL_MEANINGS.items()]
    return pd.DataFrame(rows, columns=["column", "meaning", "found_in"])
