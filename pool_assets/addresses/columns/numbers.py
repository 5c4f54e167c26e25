"""Finding the house number among a file's other numbers, with its prefix and suffix."""

from collections.abc import Sequence

from pool_assets.addresses.columns.names import BAN_STREET, VAGUE_NUMBER_NAMES
from pool_assets.addresses.columns.streets import StreetColumns, beyond, is_about_number, neighbours
from pool_assets.addresses.columns.values import Column, named, within
from pool_assets.vectors.names import plain_name

_LEAST_NUMBER_SCORE = 2


def find_number(
    street: Column, columns: Sequence[Column], line: Column | None, given: Column | None
) -> StreetColumns:
    """The house number, with its prefix and suffix."""
    before, after = neighbours(street, columns)
    left, right = beyond(before, street, columns, -1), beyond(after, street, columns, 1)
    known = [column for column in named(columns, "number") if not column.is_blank]

    def score(column: Column) -> float:
        is_exact = column in known and plain_name(column.name) not in VAGUE_NUMBER_NAMES
        return (
            (6 - known.index(column) / 100 if is_exact else 2 * column.says("number", "address"))
            + (3 if column is left else 2 * (column is right and not column.holds_postcodes))
            + 5 * (line is not None and within(column, line) >= 0.8)
            - 3 * column.counts_rows
            - 2 * (column.says("before", "after") and not is_exact)
        )

    candidates = [
        column
        for column in columns
        if column is not street
        and column.holds_numbers
        and (column in known or column.says("address") or not column.says("unrelated"))
        and not column.says("postcode", "unit", "key")
    ]
    best = max(candidates, key=score, default=None)
    number = given or (best if best and score(best) >= _LEAST_NUMBER_SCORE else None)
    number = number or next(iter(known), None)
    if number is None:
        likely = [c for c in candidates if not c.counts_rows and not c.holds_postcodes]
        return StreetColumns(doubts=[(column, ("number",)) for column in likely[:1]])
    found = {"number": number}
    is_ban = plain_name(street.name) == plain_name(BAN_STREET)
    for column in columns:
        if column.is_blank or column in (number, street) or column.says("unit", "unrelated"):
            continue
        of_number = is_about_number(column)
        if of_number and column.says("before"):
            found.setdefault("number_prefix", column)
        elif (
            (of_number and column.says("after"))
            or (is_ban and plain_name(column.name) == "rep")
            or (
                column.holds_number_suffixes
                and not column.holds_directions
                and column.filled_share < 0.9
                and (column.says("after") or (number is left and column in before))
            )
        ):
            found.setdefault("number_suffix", column)
    return StreetColumns(found)
