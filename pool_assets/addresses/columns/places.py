"""Finding the columns that hold an address's unit, city, region and postcode."""

import re
from collections.abc import Sequence
from itertools import takewhile

from pool_assets.addresses.columns.names import PLACE_FIELDS
from pool_assets.addresses.columns.values import Column, named

_POSTAL = re.compile("post|zip|usps|^po_?name", re.I)
_TOWN_CODE = re.compile(r"[A-Z]{1,3}|\d+|[a-z]+(?:-[a-z]+)+")


def place_choices(free: Sequence[Column], following: dict[str, Column]) -> dict[str, list[Column]]:
    """For each place field, the columns that may hold it, the site's and the best known first."""
    choices = {}
    for ours in PLACE_FIELDS:
        hinted = [c for c in free if place_field(c) == ours and c.says(ours, "site")]
        columns = dict.fromkeys([*named(free, ours), *hinted, following.get(ours)])
        fitting = [c for c in columns if c and c.holds_last_lines == (ours == "last_line")]
        choices[ours] = sorted(fitting, key=lambda c: (not c.says("site"), _town_rank(c)))
    return choices


def _town_rank(column: Column) -> int:
    """Mail goes to the post office's town before a township, and to a code such as RAL last."""
    if not column.says("city"):
        return 0
    return 2 if column.matching(_TOWN_CODE) >= 0.9 else int(not _POSTAL.search(column.name))


def unit_columns(free: Sequence[Column]) -> list[Column]:
    hinted = [
        column
        for column in free
        if column.says("unit")
        and not column.says("unrelated")
        # A tax unit, or a count of units, is in every row.
        and (column.filled_share < 0.9 or column.says("site", "address", "number"))
    ]
    columns = named(free, "unit") or hinted or [column for column in free if column.holds_units]
    return [column for column in columns if not (column.holds_last_lines or column.holds_lines)]


def following_places(address: Column, columns: Sequence[Column]) -> dict[str, Column]:
    """The city, region and postcode that come straight after an address, by name or by value."""
    found: dict[str, Column] = {}
    following = [c for c in columns if c.place > address.place and not c.is_blank]
    for at, column in enumerate(following):
        ours = place_field(column)
        following_field = place_field(following[at + 1]) if following[at + 1 :] else None
        if not (ours or found) and following_field in ("region", "postcode"):
            repeated = len(column.distinct) <= max(len(column.sample) / 2, 1)
            is_town = column.holds_words and repeated and column.common_types < 0.3
            ours = "city" if is_town and not column.says("unrelated", "name") else None
        if ours and ours not in found:
            found[ours] = column
        elif found or not _continues_address(column):
            break
    return found


def repeated_places(places: Sequence[Column], columns: Sequence[Column]) -> list[Column]:
    """Those that say a place's part again, straight after it: ZIP5 after ZIP_CODE."""
    following = [c for c in columns if places and c.place > places[-1].place and not c.is_blank]

    def repeats(column: Column) -> bool:
        rows = column.sample.index
        pairs = (zip(column.sample, place.at(rows), strict=True) for place in places)
        return not column.says("site") and any(all(a in b for a, b in each) for each in pairs)

    return list(takewhile(lambda column: place_field(column) and repeats(column), following))


def _continues_address(column: Column) -> bool:
    second_line = column.says("address") and column.name.rstrip()[-1:] in "234"
    return second_line or column.says("unit") or column.holds_units or column.holds_affixes


def place_field(column: Column) -> str | None:
    """Which of city, region, postcode and last_line a column holds."""
    if column.holds_last_lines:
        return "last_line"
    if column.says("postcode") and not column.holds_words:
        return "postcode"
    if column.says("city") and column.holds_words:
        return "city"
    if column.holds_regions and not column.says("type", "direction", "before", "after", "unit"):
        return "region" if column.says("region") or len(column.sample) > 2 else None
    few = len(column.distinct) <= len(column.sample) / 3
    nameless = not column.says("unrelated", "number", "key", "address", "street")
    return "postcode" if column.holds_postcodes and few and nameless else None
