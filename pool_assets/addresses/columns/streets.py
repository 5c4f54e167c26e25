"""Finding the columns that hold a street's name and the words round it.

Counties name these columns in hundreds of ways, but keep them side by side in the order of an
address. So the street's name is found first, and its neighbours are told by what they hold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pool_assets.addresses.columns.names import VAGUE_NUMBER_NAMES
from pool_assets.addresses.columns.values import Column, named, within
from pool_assets.addresses.spellings import DIRECTIONS
from pool_assets.vectors.names import plain_name

_PIECE_HINTS = ("direction", "type", "before", "after", "modifier")
_LEAST_STREET_SCORE = 3


@dataclass
class StreetColumns:
    """`doubts` are the columns that look like part of the address, each with its likely fields."""

    found: dict[str, Column] = field(default_factory=dict)
    doubts: list[tuple[Column, tuple[str, ...]]] = field(default_factory=list)


def find_street(columns: Sequence[Column], line: Column | None, *, expected: bool) -> Column | None:
    """The column of streets' names. Where addresses are not `expected`, it takes more evidence."""
    usable = [column for column in columns if not (column.is_blank or column.cells.empty)]
    for column in named(usable, "street"):
        if not column.holds_lines or _has_own_numbers(column, usable):
            return column

    def score(column: Column) -> int:
        before, after = neighbours(column, columns)
        run = [c for c in (*before, *after) if c.holds_affixes]
        number = beyond(before, column, columns, -1)
        is_named = column.says("street") or plain_name(column.name) in ("name", "fullname")
        is_plain_address = bool(named([column], "address"))
        in_line = line is not None and within(column, line) >= 0.5
        typed = column.common_types >= 0.7 or any(c.common_types >= 0.5 for c in run)
        has_number = number is not None and number.holds_numbers and not number.says("unrelated")
        is_likely = in_line if line else expected or (typed and (has_number or is_named))
        if not (is_likely or (column.says("street") and (typed or not line))):
            return 0
        return (
            2 * (column.says("street") and column.says("name"))
            + 2 * (is_named or is_plain_address)
            + 3 * typed
            + any(c.holds_directions for c in run)
            + has_number * (3 if expected and len(candidates) == 1 else 1)
            + in_line
        )

    candidates = [column for column in usable if _may_name_streets(column)]
    scores = {column: score(column) for column in candidates}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= _LEAST_STREET_SCORE else None


def _may_name_streets(column: Column) -> bool:
    if column.holds_lines or column.holds_last_lines or column.says("city", "postcode", "unit"):
        return False
    if column.says("street") and column.says("name"):
        return True
    if column.says("unrelated") or (column.holds_affixes and column.common_types >= 0.4):
        return False
    return column.holds_words and not column.holds_directions and not column.holds_units


def _has_own_numbers(street: Column, columns: Sequence[Column]) -> bool:
    """The "9" of "9 Mile Rd" is no house number if another column has the house numbers."""
    return any(
        plain_name(number.name) not in VAGUE_NUMBER_NAMES and within(number, street) < 0.5
        for number in named(columns, "number")
        if number.filled_share > 0.5 and number.holds_numbers
    )


def neighbours(street: Column, columns: Sequence[Column]) -> tuple[list[Column], list[Column]]:
    """The unbroken runs of what may stand round a street's name, each from the name outwards."""
    at = columns.index(street)
    runs: tuple[list[Column], list[Column]] = [], []
    for run, side in zip(runs, (columns[:at][::-1], columns[at + 1 :]), strict=True):
        for column in side:
            between = run is runs[0] and (column.holds_number_suffixes or column.says("unit"))
            if not (column.is_blank or _is_piece(column) or between):
                break
            run.append(column)
    return runs


def span(street: Column, columns: Sequence[Column]) -> list[Column]:
    """A street's column with the parts that stand round it, and the number before them."""
    before, after = neighbours(street, columns)
    number = beyond(before, street, columns, -1)
    numbers = [number] if number and number.holds_numbers and not number.says("key") else []
    return [c for c in (*numbers, *before[::-1], street, *after) if not c.is_blank]


def beyond(
    run: Sequence[Column], street: Column, columns: Sequence[Column], step: int
) -> Column | None:
    at = columns.index(street) + step * (len(run) + 1)
    return columns[at] if 0 <= at < len(columns) else None


def is_about_number(column: Column) -> bool:
    return column.says("number") and not (column.holds_types or column.says("direction"))


def _is_piece(column: Column) -> bool:
    known = named([column], "number_prefix") or named([column], "number_suffix")
    if column.is_blank or (is_about_number(column) and (known or not column.holds_directions)):
        return False
    if column.says("unrelated", "city", "unit") and not column.says("street"):
        return False
    hinted = column.says(*_PIECE_HINTS)
    if column.holds_affixes:
        # A flag that says N in every row, or the state of Connecticut.
        constant = column.filled_share > 0.9 and (
            column.distinct <= {"n", "no"} or (column.holds_regions and len(column.distinct) == 1)
        )
        is_flag = bool(column.distinct & {"y", "yes"})
        return not is_flag and (hinted or not constant)
    # Every county has a few types and modifiers of its own.
    positioned = column.says("before", "after", "modifier") and column.filled_share < 0.5
    lettered = column.share(lambda words: words[0].isalpha() and len(words[0]) > 1) > 0.8
    short = column.share(lambda words: len(words) == 1 and len(words[0]) <= 4) > 0.8
    typed = column.says("street") and column.says("type", "after") and short
    return lettered and (positioned or typed or (hinted and column.common_types >= 0.3))


def find_pieces(
    street: Column, columns: Sequence[Column], taken: Mapping[str, Column | None]
) -> StreetColumns:
    """The directions, types and modifiers that a street's column does not hold itself."""
    before, after = neighbours(street, columns)
    others = [c for c in columns if c is not street and c.says("street") and c.says("name")]
    foreign = {c for other in others for run in neighbours(other, columns) for c in run}
    after = [column for column in after if not (column in foreign and column.says("before"))]
    apart = [c for c in columns if c not in (street, *before, *after) and c not in foreign]
    apart = [column for column in apart if not is_about_number(column)]
    pieces = [c for c in (*before, *after, *apart) if _is_piece(c) and c not in taken.values()]
    number = beyond(before, street, columns, -1)
    in_order = street.holds_lines or (number is not None and number.holds_numbers)
    result = StreetColumns()
    for column in sorted(pieces, key=lambda c: not (c.says("before", "after") and c not in apart)):
        if _repeats(column, street, [*result.found.values(), *filter(None, taken.values())]):
            continue
        side = "before" if column in before else "after" if column in after else ""
        if column.holds_directions or (column.says("direction") and not column.holds_types):
            fields = _direction_fields(column, side if in_order else "", pieces)
        else:
            fields = _other_fields(column, side if in_order else "", pieces)
        if len(fields) > 1 and not taken.keys().isdisjoint(fields):
            continue
        free = [ours for ours in fields if ours not in result.found and ours not in taken]
        if len(fields) > 1 and free:
            result.doubts.append((column, tuple(free)))
        elif free:
            result.found[free[0]] = column
        elif side and fields and fields[0] not in taken:
            spare = "street_premodifier" if side == "before" else "street_postmodifier"
            if result.found.setdefault(spare, column) is not column:
                result.doubts.append((column, fields))
    return result


def _repeats(column: Column, street: Column, pieces: Sequence[Column]) -> bool:
    """Files often hold "N" beside "North", or beside a street that is already whole."""
    if column.holds_directions:
        # The two directions of "100 N 200 N" agree only by chance, and so only in a few rows.
        pieces = [piece for piece in pieces if len(column.sample) > 5]
    return any(within(column, other) >= 0.8 for other in (street, *pieces))


def _direction_fields(column: Column, side: str, pieces: Sequence[Column]) -> tuple[str, ...]:
    """One field; two where it could be either; none where the column is about something else."""
    before, after = ("street_direction",), ("street_postdirection",)
    others = [c for c in pieces if c is not column and c.holds_directions]
    quadrants = any(len(DIRECTIONS.get(value, "")) == 2 for value in column.distinct)
    if column.says("before", "after"):
        stated = "before" if column.says("before") else "after"
        is_known = named([column], before[0]) or named([column], after[0])
        if side not in ("", stated) and not is_known and not others:
            # Its name and its place disagree.
            return before + after if side == "before" or quadrants else before
        return before if stated == "before" else after
    if not (side or column.says("direction") or len(column.distinct) > 1):
        return ()
    if not side and "quad" in column.name.lower():
        # Washington's addresses end in their quadrant, but a surveyor's are no part of any.
        return before + after
    has_before, has_after = (any(c.says(word) for c in others) for word in ("before", "after"))
    if has_before != has_after and (side or column.says("direction")):
        return after if has_before else before
    if side == "before":
        return before
    # "King St W" and "W King St" are both common, and files often list a direction last.
    return after if side and (quadrants or others) else before + after


def _other_fields(column: Column, place: str, pieces: Sequence[Column]) -> tuple[str, ...]:
    """The field of a column of types or modifiers, or none."""
    stated = [word for word in ("before", "after") if column.says(word)]
    side = (stated or [place])[0]
    if column.says("modifier") or (column.holds_modifiers and not column.says("type")):
        if not side or not (stated or column.filled_share < 0.5):
            return ()
        joins = "sep" in column.name.lower() or bool(column.distinct & {"of", "ofthe", "de"})
        field = "street_separator" if joins else "street_premodifier"
        return (field if side == "before" else "street_postmodifier",)
    if not (stated or column.says("street") or column.common_types >= (0.3 if side else 0.5)):
        return ("street_pretype",) if side == "before" and column.filled_share < 0.5 else ()
    has_main = any(c is not column and c.holds_types and c.filled_share > 0.5 for c in pieces)
    if column.filled_share > 0.5 and not has_main:
        leads = column.holds_leading_types or (stated == ["before"] and place != "after")
    elif place == "before" or stated:
        leads = "before" in (place, side)
    elif not place and has_main:
        return ("street_pretype", "street_postmodifier")
    else:
        leads = False
    return ("street_pretype" if leads else "street_type",)
