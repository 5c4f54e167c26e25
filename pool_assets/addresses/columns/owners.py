"""Setting the owner's mailing address aside, so that the property's takes no part of it."""

import re
from collections.abc import Collection, Mapping, Sequence

from pool_assets.addresses.columns.names import ADDRESS_NAMES, PLACE_FIELDS
from pool_assets.addresses.columns.neighbourhood import Neighbourhood, holds_boxes
from pool_assets.addresses.columns.places import following_places, place_field, repeated_places
from pool_assets.addresses.columns.streets import find_street, span
from pool_assets.addresses.columns.values import Column, named, within

# With fewer rows, a file of owners' addresses may by chance show no sign of being one.
_ROWS_THAT_CLEAR_AN_ADDRESS = 50
_NEARLY_ALWAYS = 0.97
_NUMBER_LAST = re.compile(r"(?!(?:co(?:unty)?|state|us) )\D\S* \D+ \d{1,4}[a-z]?", re.I)


class OwnerSplit:
    """Moves columns from `free` to `owners`. `suspects` were moved on evidence, with its words."""

    def __init__(
        self,
        columns: Sequence[Column],
        mapped: Mapping[str, Column | None],
        spent: Collection[str],
        ground: Neighbourhood,
    ) -> None:
        self.columns, self.mapped, self.ground = columns, mapped, ground
        self._confirmed = [column for ours, column in mapped.items() if ours in ADDRESS_NAMES]
        self.owners = [c for c in columns if c.says("owner") and c not in self._confirmed]
        self.free = [
            column
            for column in columns
            if column in self._confirmed
            or not (column.name in spent or column.says("owner", "former"))
        ]
        self.suspects: list[tuple[Column, str]] = []
        stated = [c for c in self.owners if _holds_streets(c) or c.says("address", "street")]
        for column in [*stated, mapped.get("owner_address")]:
            if column and not column.is_blank:
                self._give_address(column)

    def give(self, columns: Collection[Column]) -> None:
        given = {c for c in columns if c not in self._confirmed}
        self.owners = sorted({*self.owners, *given}, key=lambda column: column.place)
        self.free = [column for column in self.free if column not in given]

    def _give_address(self, address: Column) -> None:
        """With its other parts, and the plain city and postcode that follow it."""
        own = [address, *following_places(address, self.columns).values()]
        own += repeated_places(own[1:], self.columns)
        own += self._own(address) if address.holds_words else []
        first, last = min(c.place for c in own), max(c.place for c in own)
        self.give([address, *(c for c in self.columns[first : last + 1] if not c.says("site"))])

    def site_line(self) -> Column | None:
        """The column that holds the property's address on one line."""
        known = [*named(self.free, "street"), *named(self.free, "address")]
        lines = [
            column
            for column in dict.fromkeys([*known, *self.free])
            if column not in self.mapped.values() and _holds_addresses(column, column in known)
        ]
        kept: list[Column] = []
        for line in sorted(lines, key=lambda column: not column.says("site")):
            reason = self._suspicion(line, has_rival=len(lines) > 1) or self._lesser(line, kept)
            if reason:
                self.suspects.append((line, reason))
                self._give_address(line)
            elif line in self.free:
                kept.append(line)
        if len(kept) > 1 and not kept[0].says("site"):
            streets = {line: self.ground.places(line, {})["street"] for line in kept}
            kept.sort(key=lambda line: round(self.ground.stray_streets(streets[line]), 2))
        return next(iter(kept), None)

    def site_street(self, line: Column | None, *, expected: bool) -> Column | None:
        """The column of the names of the properties' streets."""
        of_site = find_street([c for c in self.free if c.says("site")], line, expected=False)
        while True:
            plain = [c for c in self.free if not (of_site and c.says("site"))]
            is_needed = expected and not (line or of_site or self.suspects)
            street = find_street(plain, line, expected=is_needed)
            if street is None or street.says("site") or street in self._confirmed:
                return of_site or street
            site = line if line and line.says("site") else of_site
            reason = self._suspicion(street, has_rival=bool(line or of_site))
            if site and self.owners and 0.3 < within(street, site) < _NEARLY_ALWAYS:
                reason = reason or "the file has another for the site"
            if not reason:
                return of_site or street
            self.suspects.append((street, reason))
            self._give_address(street)

    def _suspicion(self, address: Column, *, has_rival: bool) -> str:
        """Why an address may be the owner's, or ""."""
        if address.says("site") and not holds_boxes(address):
            return ""
        is_settled = any(map(_holds_streets, self.owners))
        # Beside an owner's address, a faraway city is the owner's and says nothing of this one.
        places = {} if is_settled else following_places(address, self.free)
        if not (places or has_rival or is_settled):
            places = {ours: c for ours in PLACE_FIELDS for c in named(self.free, ours)[:1]}
        reason = self.ground.mailing_evidence(address, places, owners_named=bool(self.owners))
        if reason or is_settled or not self.owners:
            return reason
        if has_rival:
            likely = any(column.place == address.place - 1 for column in self.owners)
        else:
            likely = self.ground.count < _ROWS_THAT_CLEAR_AN_ADDRESS
            likely &= address.holds_lines or not self.ground.holds_points
        return "the file names owners" * likely

    def _lesser(self, line: Column, kept: Sequence[Column]) -> str:
        """Weaker signs, which count only where nothing else has been taken for the owner's."""
        if line.says("site") or any(map(_holds_streets, self.owners)):
            return ""
        if kept and kept[0].says("site"):
            numbers = [self.ground.places(column, {})["number"] for column in (kept[0], line)]
            differs = (numbers[0] != numbers[1]) & (numbers[0] != "") & (numbers[1] != "")
            return "the file has another for the site" * bool(differs.any())
        if not self.ground.has_stray_streets(line):
            return ""
        # Counties split a site's address into parts, and seldom an owner's.
        street = find_street(self.free, line, expected=False)
        is_split = street is not None and within(street, line) >= _NEARLY_ALWAYS
        return "" if is_split else "many of its streets are not those of the neighbours"

    def owner_fields(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        given = self.mapped.get("owner_address")
        suspects = [column for column, _ in self.suspects]
        parts = [c for s in [*suspects, *self.owners] if _holds_streets(s) for c in self._own(s)]
        has_line = any(column.holds_lines for column in self.owners)
        for column in self.owners:
            if ours := place_field(column):
                found.setdefault(f"owner_{ours}", [column.name])
            elif column is given or (
                "owner_address" not in self.mapped
                and (_is_line(column) if has_line else column in parts or _is_part(column))
            ):
                found.setdefault("owner_address", []).append(column.name)
        return found if "owner_address" in found else {}

    def _own(self, street: Column) -> list[Column]:
        return [street] if street.holds_lines else span(street, self.columns)


def _holds_streets(column: Column) -> bool:
    return column.holds_lines or holds_boxes(column) or column.common_types >= 0.5


def _holds_addresses(column: Column, is_known: bool) -> bool:
    if holds_boxes(column):
        return True
    # Some rolls put the number last, to sort by street: "OAK ST 12".
    if column.says("address") and column.common_types >= 0.5 <= column.matching(_NUMBER_LAST):
        return not column.says("name")
    if is_known and not column.holds_lines:
        # Such as "Hauptstraße 5", or "Rose Cottage, Mill Lane".
        marked = column.sample.str.contains(r"[^\W\d] \d|,").mean() >= 0.5
        return bool(marked and column.holds_words and named([column], "address"))
    typed = column.common_types >= 0.5 and not column.says("unrelated")
    return column.holds_lines and (is_known or column.says("address") or typed)


def _is_line(column: Column) -> bool:
    is_more = column.says("address", "unit") and not column.says("number", "name")
    is_email = column.sample.str.contains("@").mean() > 0.5
    return column.holds_lines or holds_boxes(column) or (is_more and not is_email)


def _is_part(column: Column) -> bool:
    is_number = column.says("number") and column.holds_numbers and not column.says("unrelated")
    return not column.is_blank and (is_number or column.says("street") or _is_line(column))
