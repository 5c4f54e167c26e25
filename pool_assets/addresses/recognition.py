"""Which columns of an address, parcel or building file hold what, by their names and values."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pool_assets.addresses.column_names import ADDRESS_NAMES, PLACE_FIELDS, ROLE_NAMES
from pool_assets.addresses.column_values import Column, profile
from pool_assets.addresses.columns import FILLED_IN_TURN, Recognised, mapped_columns, recognise
from pool_assets.addresses.owner_columns import (
    Neighbourhood,
    following_places,
    holds_boxes,
    place_field,
)
from pool_assets.addresses.street_columns import find_number, find_pieces, find_street, named
from pool_assets.project.errors import InputError
from pool_assets.vectors.coordinates import POSITION_NAMES
from pool_assets.vectors.names import find_columns, plain_name

# With fewer rows, a file of owners' addresses may by chance show no sign of being one.
_ROWS_THAT_CLEAR_AN_ADDRESS = 50
_BY_NAME_ALONE = ("parcel_key", "use", "addressee", "address_levels")


class UnclearColumnsError(InputError):
    """A file can be read in two ways. `found` has the fields that are not part of the address."""

    found: Recognised


def column_option(role: str, ours: str, theirs: str) -> str:
    return f"--column {shlex.quote(f'{role}.{ours}={theirs}')}"


def understand(
    frame: pd.DataFrame, header: Sequence[str], role: str, mapping: Mapping[str, str], label: str
) -> Recognised:
    """For each of our fields that the rows have, the columns that fill it."""
    by_name = recognise(header, role, mapping)
    if "street" not in ROLE_NAMES[role] or frame.empty:
        return by_name
    found = {ours: by_name[ours] for ours in _BY_NAME_ALONE if ours in by_name}
    spent = {name for ours in ("parcel_key", "use") for name in found.get(ours, ())}
    spent |= {*find_columns(header, POSITION_NAMES), mapping.get("lon", ""), mapping.get("lat", "")}
    reader = _Reader(frame, header, role, mapped_columns(header, role, mapping), spent, label)

    def completed(address: Recognised) -> Recognised:
        result = address | reader.owner_address() | found
        if role == "parcels" and "parcel_key" not in found and mapping.get("parcel_key") != "":
            used = {name for names in result.values() for name in names}
            result |= _parcel_key([c for c in reader.columns if c.name not in used])
        return result

    try:
        found = completed(reader.site_address())
    except UnclearColumnsError as error:
        error.found = completed({})
        raise
    return {
        ours: read for ours, names in found.items() if (read := [n for n in names if n in frame])
    }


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


class _Reader:
    """Sets the owner's columns aside, then finds the property's address among the rest."""

    def __init__(
        self,
        frame: pd.DataFrame,
        header: Sequence[str],
        role: str,
        mapped: Recognised,
        spent: set,
        label: str,
    ) -> None:
        self.role, self.label, self.rows = role, label, len(frame)
        self.columns = profile(frame, header)
        by_name = {column.name: column for column in self.columns}
        self.mapped = {ours: by_name.get("".join(theirs)) for ours, theirs in mapped.items()}
        given = [c for ours, c in self.mapped.items() if ours in ADDRESS_NAMES]
        self.owners = [c for c in self.columns if c.says("owner") and c not in given]
        self.owners_named = bool(self.owners)
        self.free = [
            column
            for column in self.columns
            if column in given or not (column.name in spent or column.says("owner", "former"))
        ]
        shapes = np.asarray(frame["geometry"].array) if "geometry" in frame else None
        self.ground = Neighbourhood(shapes, len(frame))
        self.suspects: list[tuple[Column, str]] = []

    def site_address(self) -> Recognised:
        for column in [*self.owners, self.mapped.get("owner_address")]:
            if column and (column.holds_lines or column.says("address", "street")):
                self._give_to_owner(column)
        line = self.mapped["address"] if "address" in self.mapped else self._site_line()
        street = self.mapped.get("street")
        if not (street or self.mapped.get("address")):
            street = self._site_street(line)
        anchor = street or line
        if anchor is None:
            if self.suspects:
                raise self._may_be_owners(*self.suspects[0])
            return {}
        found = self._parts(anchor, street, line)
        names = {ours: [column.name] for ours, column in found.items()}
        names |= self._places_and_unit(anchor, found)
        for ours, column in self.mapped.items():
            if ours in ADDRESS_NAMES:
                names[ours] = [column.name] if column else []
        return {ours: names[ours] for ours in ADDRESS_NAMES if names.get(ours)}

    def _give_to_owner(self, address: Column) -> None:
        """With its further lines, and the plain city and postcode that follow it."""
        places = following_places(address, self.columns).values()
        last = max((column.place for column in places), default=address.place)
        block = [c for c in self.columns if address.place <= c.place <= last]
        block = [c for c in block if not c.says("site") and c not in self.mapped.values()]
        self.owners = sorted({*self.owners, address, *block}, key=lambda column: column.place)
        self.free = [column for column in self.free if column not in self.owners]
        self.owners_named = True

    def _site_line(self) -> Column | None:
        known = [*named(self.free, "street"), *named(self.free, "address")]
        lines = [
            column
            for column in dict.fromkeys([*known, *self.free])
            if column not in self.mapped.values()
            and (holds_boxes(column) or self._holds_addresses(column, column in known))
        ]
        lines.sort(key=lambda column: not column.says("site"))
        kept: list[Column] = []
        for column in lines:
            if reason := self._suspicion(column, others=len(lines) > 1, kept=bool(kept)):
                self.suspects.append((column, reason))
                self._give_to_owner(column)
            elif column in self.free:
                kept.append(column)
        if len(kept) > 1 and not kept[0].says("site"):
            streets = {c: self.ground.places(c, {})["street"] for c in kept}
            kept.sort(key=lambda column: round(self.ground.stray_streets(streets[column]), 2))
        return next(iter(kept), None)

    def _holds_addresses(self, column: Column, is_known: bool) -> bool:
        if is_known and not column.holds_lines:
            # Such as "Hauptstraße 5", or "Rose Cottage, Mill Lane".
            marked = column.sample.str.contains(r"[^\W\d] \d|,").mean() >= 0.5
            return bool(marked and column.holds_words and named([column], "address"))
        typed = column.common_types >= 0.5 and not column.says("unrelated")
        return column.holds_lines and (is_known or column.says("address") or typed)

    def _suspicion(self, address: Column, *, others: bool, kept: bool) -> str:
        """Why an address may be the owner's, or ""."""
        if address.says("site") and not holds_boxes(address):
            return ""
        has_owners_address = any(c.holds_lines or holds_boxes(c) for c in self.owners)
        # Beside an owner's address, a faraway city is the owner's and says nothing of this one.
        places = {} if has_owners_address else following_places(address, self.free)
        if not (places or others or has_owners_address):
            places = {ours: c for ours in PLACE_FIELDS for c in named(self.free, ours)[:1]}
        if reason := self.ground.mailing_evidence(address, places, owners_named=self.owners_named):
            return reason
        if has_owners_address:
            return ""
        if kept and address.holds_lines and any(c.says("site") for c in self.free):
            site = next((c for c in self.free if c.says("site") and c.holds_lines), address)
            same = (
                self.ground.places(site, {})["number"] == self.ground.places(address, {})["number"]
            )
            return "" if same.all() else "the file has another for the site"
        after_name = any(column.place == address.place - 1 for column in self.owners)
        few = self.rows < _ROWS_THAT_CLEAR_AN_ADDRESS
        unproven = few and (address.holds_lines or self.role != "addresses")
        return (
            "the file names owners" if self.owners and (after_name if others else unproven) else ""
        )

    def _site_street(self, line: Column | None) -> Column | None:
        """Columns that are named as the site's are tried first."""
        expected = self.role == "addresses" and line is None and not self.suspects
        of_site = [column for column in self.free if column.says("site")]
        for columns in (of_site, self.free):
            street = find_street(columns, line, expected=expected and columns is self.free)
            if street is None:
                continue
            if reason := self._suspicion(street, others=line is not None, kept=False):
                self.suspects.append((street, reason))
                return None
            return street
        return None

    def _parts(self, anchor: Column, street: Column | None, line: Column | None) -> dict:
        of_site = anchor.says("site") and self.owners_named
        columns = [c for c in self.free if c is anchor or c is not line]
        if of_site and sum(c.says("site") and c.holds_numbers for c in columns):
            columns = [c for c in columns if c.says("site") or not named([c], "number")]
        pieces = find_pieces(anchor, columns, self.mapped)
        found, doubts = pieces.found, pieces.doubts
        if not (street or anchor.holds_lines) and (numbers := named(columns, "number")):
            found["number"] = numbers[0]
        elif street:
            rest = [c for c in columns if c not in found.values()]
            number = find_number(anchor, rest, line, self.mapped.get("number"))
            found, doubts = number.found | found, doubts + number.doubts
        # A one-line address settles them, row by row.
        for column, fields in [] if street and line else doubts:
            if self.mapped.keys().isdisjoint(fields):
                raise self._looks_like_part(column, fields)
        whole = {"street": street, "address": None if line is street else line}
        return found | {ours: column for ours, column in whole.items() if column}

    def _places_and_unit(self, anchor: Column, parts: dict[str, Column]) -> Recognised:
        free = [c for c in self.free if c not in parts.values() and not c.is_blank]
        last = max(parts.values(), key=lambda column: column.place)
        following = following_places(anchor, free) or following_places(last, free)
        choices: dict[str, list[Column]] = {}
        for ours in PLACE_FIELDS:
            hinted = [c for c in free if place_field(c) == ours and c.says(ours, "site")]
            columns = [*named(free, ours), *hinted, *filter(None, [following.get(ours)])]
            columns = [
                column for column in columns if column.holds_last_lines == (ours == "last_line")
            ]
            choices[ours] = sorted(dict.fromkeys(columns), key=lambda c: not c.says("site"))
        plain = {ours: c[0] for ours, c in choices.items() if c and not c[0].says("site")}
        suspect = self.owners_named or anchor.says("site")
        if plain and self.ground.distant_towns(
            self.ground.places(None, plain), owners_named=suspect
        ):
            self.owners = sorted({*self.owners, *plain.values()}, key=lambda c: c.place)
            choices = {ours: [c for c in cs if c.says("site")] for ours, cs in choices.items()}
        elif suspect:
            # A second column could fill the site's blanks with the owner's town.
            choices = {ours: columns[:1] for ours, columns in choices.items()}
        units = [c for c in free if c.says("unit") and not c.says("unrelated")]
        units = [c for c in units if c.filled_share < 0.9 or c.says("site", "address", "number")]
        labelled = [column for column in free if column.holds_units]
        choices["unit"] = [
            column
            for column in named(free, "unit") or units or labelled
            if not (column.holds_last_lines or column.holds_lines)
        ]
        return {
            ours: [column.name for column in (columns if ours in FILLED_IN_TURN else columns[:1])]
            for ours, columns in choices.items()
        }

    def owner_address(self) -> Recognised:
        found: Recognised = {}
        given = self.mapped.get("owner_address")
        for column in self.owners:
            if ours := place_field(column):
                found.setdefault(f"owner_{ours}", [column.name])
            elif column is given or ("owner_address" not in self.mapped and _in_address(column)):
                found.setdefault("owner_address", []).append(column.name)
        return found if "owner_address" in found else {}

    def _may_be_owners(self, column: Column, reason: str) -> UnclearColumnsError:
        ours = "address" if column.holds_lines or holds_boxes(column) else "street"
        return UnclearColumnsError(
            f"'{column.name}' in {self.label} may be the owner's mailing address and not the "
            f"property's: {reason}. Give a file of site addresses, or add one of:"
            f"\n  {column_option(self.role, ours, column.name)}  if it is the property's"
            f"\n  {column_option(self.role, 'owner_address', column.name)}  if it is the owner's"
        )

    def _looks_like_part(self, column: Column, fields: Sequence[str]) -> UnclearColumnsError:
        examples = ", ".join(column.sample.drop_duplicates()[:4])
        meanings = {
            "street_direction": "comes before the street's name, as in W King St",
            "street_postdirection": "comes after it, as in King St W",
            "number": "is the house number",
        }
        options = "".join(
            f"\n  {column_option(self.role, ours, column.name)}  if it {meanings.get(ours, 'is')}"
            for ours in fields
        )
        return UnclearColumnsError(
            f"'{column.name}' in {self.label} looks like part of the address ({examples}), but it "
            f"is not clear which. Add one of:{options}"
            f"\n  {column_option(self.role, fields[0], '')}  if it is no part of the address"
        )


def _in_address(column: Column) -> bool:
    if column.is_blank or column.sample.str.contains("@").mean() > 0.5:
        return False
    is_part = column.says("street", "address", "unit", "direction", "after", "before")
    is_number = column.says("number") and column.holds_numbers and not column.says("unrelated")
    return column.holds_lines or holds_boxes(column) or is_part or is_number
