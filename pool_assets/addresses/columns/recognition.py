"""Which columns of an address, parcel or building file hold what, by their names and values."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pool_assets.addresses.columns import questions
from pool_assets.addresses.columns.names import (
    ADDRESS_NAMES,
    FILLED_IN_TURN,
    ROLE_NAMES,
    Recognised,
    mapped_columns,
    recognise,
)
from pool_assets.addresses.columns.neighbourhood import Neighbourhood, holds_boxes
from pool_assets.addresses.columns.numbers import find_number
from pool_assets.addresses.columns.owners import OwnerSplit
from pool_assets.addresses.columns.places import (
    following_places,
    place_choices,
    place_field,
    unit_columns,
)
from pool_assets.addresses.columns.streets import StreetColumns, find_pieces
from pool_assets.addresses.columns.values import Column, named, profile
from pool_assets.vectors.coordinates import POSITION_NAMES
from pool_assets.vectors.names import find_columns, plain_name

_BY_NAME_ALONE = ("parcel_key", "use", "addressee", "address_levels")


def understand(
    frame: pd.DataFrame, header: Sequence[str], role: str, mapping: Mapping[str, str], label: str
) -> Recognised:
    """For each of our fields that the rows have, the columns that fill it."""
    by_name = recognise(header, role, mapping)
    if "street" not in ROLE_NAMES[role] or frame.empty:
        return by_name
    known = {ours: by_name[ours] for ours in _BY_NAME_ALONE if ours in by_name}
    spent = {name for ours in ("parcel_key", "use") for name in known.get(ours, ())}
    spent |= {*find_columns(header, POSITION_NAMES), mapping.get("lon", ""), mapping.get("lat", "")}
    columns = profile(frame, header)
    mapped = {
        ours: columns[header.index(theirs[0])] if theirs else None
        for ours, theirs in mapped_columns(header, role, mapping).items()
    }
    split = OwnerSplit(columns, mapped, spent, Neighbourhood(np.asarray(frame["geometry"].array)))

    def completed(address: Recognised) -> Recognised:
        found = address | split.owner_fields() | known
        if role == "parcels" and "parcel_key" not in found.keys() | mapped.keys():
            used = {name for names in found.values() for name in names}
            found |= _parcel_key([column for column in columns if column.name not in used])
        read = {ours: [name for name in names if name in frame] for ours, names in found.items()}
        return {ours: names for ours, names in read.items() if names}

    try:
        return completed(_site_address(split, role, label))
    except questions.UnclearColumnsError as error:
        error.found = completed({})
        raise


def _site_address(split: OwnerSplit, role: str, label: str) -> Recognised:
    mapped = split.mapped
    line = mapped["address"] if "address" in mapped else split.site_line()
    street = mapped.get("street")
    if "street" not in mapped and not mapped.get("address"):
        street = split.site_street(line, expected=role == "addresses")
    anchor = street or line
    if anchor is None:
        for column, reason in split.suspects:
            ours = "address" if column.holds_lines or holds_boxes(column) else "street"
            raise questions.may_be_owners(label, role, column.name, ours, reason)
        return {}
    parts = _parts(split, anchor, street, line)
    # A one-line address settles doubts about the parts, row by row.
    for column, fields in [] if street and line else parts.doubts:
        if mapped.keys().isdisjoint(fields):
            raise questions.looks_like_part(label, role, column, fields)
    found = {ours: [column] for ours, column in parts.found.items()}
    found |= _unit_and_place(split, anchor, list(parts.found.values()))
    found |= {ours: [column] if column else [] for ours, column in mapped.items()}
    return {ours: [column.name for column in found.get(ours, ())] for ours in ADDRESS_NAMES}


def _parts(
    split: OwnerSplit, anchor: Column, street: Column | None, line: Column | None
) -> StreetColumns:
    columns = [column for column in split.free if column is anchor or column is not line]
    if anchor.says("site") and any(c.says("site") and c.holds_numbers for c in columns):
        columns = [c for c in columns if c.says("site") or not named([c], "number")]
    parts = find_pieces(anchor, columns, split.mapped)
    if street:
        rest = [column for column in columns if column not in parts.found.values()]
        number = find_number(street, rest, line, split.mapped.get("number"))
        parts = StreetColumns(number.found | parts.found, number.doubts + parts.doubts)
        parts.found["street"] = street
    elif not anchor.holds_lines and (numbers := named(columns, "number")):
        parts.found["number"] = numbers[0]
    if line and line is not street:
        parts.found["address"] = line
    return parts


def _unit_and_place(
    split: OwnerSplit, anchor: Column, parts: Sequence[Column]
) -> dict[str, list[Column]]:
    free = [column for column in split.free if column not in parts and not column.is_blank]
    last = max(parts, key=lambda column: column.place)
    choices = place_choices(free, following_places(anchor, free) or following_places(last, free))
    plain = {ours: c[0] for ours, c in choices.items() if c and not c[0].says("site")}
    # Where the owner's town is elsewhere in the file, a plain one can only be the site's.
    wary = bool(split.owners or anchor.says("site")) and not any(map(place_field, split.owners))
    if plain and split.ground.distant_towns(split.ground.places(None, plain), owners_named=wary):
        split.give(plain.values())
        choices = {ours: [c for c in cs if c.says("site")] for ours, cs in choices.items()}
    # A second column could fill the site's blanks with the owner's town.
    several = () if wary else FILLED_IN_TURN
    found = {ours: columns if ours in several else columns[:1] for ours, columns in choices.items()}
    return found | {"unit": unit_columns(free)}


def _parcel_key(columns: Sequence[Column]) -> Recognised:
    keys = [
        column
        for column in columns
        if column.holds_keys
        and not column.says("owner", "postcode")
        and (column.says("key") or not column.counts_rows)
        and (column.says("key") or not column.says("address") or column.says("unrelated"))
    ]
    # A bare number could as well be a price.
    coded = [c for c in keys if not c.sample.str.fullmatch(r"[1-9]\d{0,7}").all()]
    ids = [column for column in columns if plain_name(column.name) == "id"]
    best = [column for column in keys if column.says("key")] or [
        *(column for column in ids if not column.counts_rows),
        *coded,
        *ids,
    ]
    return {"parcel_key": [best[0].name]} if best else {}
