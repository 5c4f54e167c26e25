"""Finds the addresses in one row of a list, with or without a header's help."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pool_assets.addresses.address_lists.free_text import (
    POST_BOX,
    Found,
    addresses_in,
    whole_address,
)
from pool_assets.addresses.address_lists.headings import Group
from pool_assets.addresses.normalising import unit_key
from pool_assets.addresses.spellings import DIRECTIONS, STREET_TYPES, US_STATES
from pool_assets.addresses.text import (
    NUMBER_AS_DATE,
    PARTS,
    ends_street,
    folded_words,
    split_line,
    tidy,
    tidy_code,
    tidy_number,
)
from pool_assets.project.errors import InputError
from pool_assets.vectors.rows import Row

BARE_NUMBER = re.compile(r"\d{1,6}(?:[,.]\d{3}| ?[-&/] ?\d+| \d/\d| ?[a-z½])?", re.I)
_MAY_HOLD_ADDRESS = re.compile(r"\d\w?\W+\w*[^\W\d]|[^\W\d]{2}\W* \d")
_NO_ADDRESS = re.compile(r"unknown|no address|not? (?:given|known)|na|tbd|same(?: as .*)?", re.I)
_FILLERS = {*map(str.lower, US_STATES), "us", "usa", "united", "states"}
_FILLERS |= {"yes", "no", "y", "n", "true", "false"}  # under "Same as billing address"
_OPENS_STREET = re.compile(r"(?:avenida|avenue|broadway|calle|camino|paseo|rue|via)\b", re.I)
_SHORT_UNIT = re.compile(r"\w{1,5}(?: \w{1,5}){0,2}")


def read_row(
    row: Row, groups: Sequence[Group], shifted: bool, held: Counter[int]
) -> tuple[list[Found], list[Found], list[str]]:
    """A row's addresses, the texts that may be addresses, and those that should have been."""
    sure: list[Found] = []
    maybe: list[Found] = []
    lacking: list[str] = []
    read = set()
    postal: list[str] = []
    for group in () if shifted else groups:
        found, others, text = _read_group(row, group)
        sure += found
        maybe += others
        (postal if group.is_postal else lacking).extend(filter(None, [text]))
        read.update(group.lines)
    for place, cell in enumerate(row.cells):
        if place not in read and _MAY_HOLD_ADDRESS.search(cell):
            for one in addresses_in(cell):
                number, street = one.parts[:2]
                leads = cell.find(number) < cell.find(street)
                typed = one.typed and (leads or any(map(ends_street, folded_words(street))))
                if typed or (leads and held[place]):
                    sure.append(one)
                    held[place] += 1
                elif leads or len(number) < 4:  # "Camino Real 12", but not "Spring 2024"
                    maybe.append(one)
    for one in _across_cells(row.cells, read, anywhere=not sure and not read):
        typed = one.typed or _may_be_street(one.parts[1])
        (sure if typed and not read else maybe).append(one)
    if shifted and not sure and not maybe and not POST_BOX.search(" ".join(row.cells)):
        lacking.append(", ".join(row.cells))
    # Beside a service address, a billing address of "Paperless" is harmless.
    lacking += [text for text in postal if not sure or is_street(text)]
    rest = [cell for place, cell in enumerate(row.cells) if lacking and place not in read]
    return sure, maybe, [text for text in lacking if not _is_filler(text, rest)]


def _is_filler(text: str, others: Sequence[str]) -> bool:
    """Accounting programs fill an empty address with the customer's name, state or country."""
    if _may_be_street(text) or any(map(str.isdigit, text)):
        return False
    known = {*folded_words(" ".join(others)), *_FILLERS}
    return known.issuperset(folded_words(text))


def _read_group(row: Row, group: Group) -> tuple[list[Found], list[Found], str]:
    cells = row.cells
    texts = [text for place in group.lines if (text := cell_text(cells, place))]
    each = [addresses_in(text) for text in texts]
    found, maybe = [one for some in each for one in some], []
    rest = [text for text, some in zip(texts, each, strict=True) if not some]
    at = next(iter(group.columns.get("house_number") or group.columns.get("number", [])), None)
    if number := tidy_code(cell_text(cells, at)).removeprefix("#"):
        if NUMBER_AS_DATE.fullmatch(number):
            raise InputError(
                f"{row.sheet}, row {row.number:,}, has a house number that a spreadsheet turned "
                f"into a date, such as {number}. Format the column as text, and type it again."
            )
        if texts and not POST_BOX.search(texts[0]):
            one = _numbered(number, _with_pieces(cells, group, at or 0, texts[0]))
            # Beside "12 Main St", a column headed "No" only counts the rows.
            if one and each[0] and each[0][0].typed:
                maybe.append(one)
            elif one:
                found, maybe, rest = [one, *found[len(each[0]) :]], each[0], texts[1:]
        elif not texts and "street" in group.columns:
            return [], [], number
    if not found and len(texts) > 1:  # the number in Address 1 and the street in Address 2
        found = addresses_in(" ".join(texts))
    if len(found) != 1:
        boxed = any(map(POST_BOX.search, texts))
        lacking = [t for t in rest if is_street(t) or (needs_address(t) and not (found or boxed))]
        return found, maybe, "".join(lacking[:1])
    unit, city, region, postcode = (cell_text(cells, group.only(part)) for part in PARTS[2:])
    units = (text for text in (unit, *rest) if _is_unit(text))
    postcode = tidy_code(postcode) if any(map(str.isdigit, postcode)) else ""
    if region in US_STATES and postcode.isdigit():  # spreadsheets drop a ZIP code's zeros
        postcode = postcode.zfill(5)
    # A town and a postcode are those of the box or the address that they follow.
    if any(map(POST_BOX.search, texts)) or _is_interrupted(cells, group):
        city = region = postcode = ""
    given = ("", "", next(units, ""), city, region, postcode)
    parts = tuple(own or other for own, other in zip(found[0].parts, given, strict=True))
    return [Found(parts, found[0].typed)], maybe, ""


def _is_interrupted(cells: Sequence[str], group: Group) -> bool:
    """Whether another address stands between a group's street and its town or postcode."""
    end = max(group.only("city") or 0, group.only("postcode") or 0)
    between = cells[group.lines[-1] + 1 : end]
    return any(
        POST_BOX.search(cell) or any(one.typed for one in addresses_in(cell))
        for cell in between
        if _MAY_HOLD_ADDRESS.search(cell)
    )


def _with_pieces(cells: Sequence[str], group: Group, number_at: int, name: str) -> str:
    """A street's name with the directions and types that have columns of their own."""
    before, after = [], []
    for place in group.columns.get("piece", ()):
        piece = cell_text(cells, place)
        word = "".join(folded_words(piece))
        known = word in DIRECTIONS or word in STREET_TYPES
        if number_at < place < group.lines[0] and (known or len(piece) <= 3):
            before.append(piece)
        elif place > group.lines[0] and known:
            after.append(piece)
    return " ".join(filter(None, [*before, name, *after]))


def _numbered(number: str, street: str) -> Found | None:
    """The number stays as it is written, where splitting a line would cut "12 & 16"."""
    zero, *parts = split_line(f"0 {street}")
    return whole_address((tidy_number(number) + zero[1:], *parts))


def _across_cells(cells: Sequence[str], read: set[int], *, anywhere: bool) -> Iterator[Found]:
    """Addresses in parts under no known heading: a number, and the cells that follow it."""
    for place, cell in enumerate(cells):
        if len(cell) > 12 or not BARE_NUMBER.fullmatch(number := tidy_code(cell)):
            continue
        following = [p for p in range(place + 1, min(place + 6, len(cells))) if cells[p].strip()]
        streets = []
        if following and not read.intersection(following[:1]):
            words = [tidy(cells[p]) for p in following]
            end = next((i for i, text in enumerate(words) if not _is_direction_or_type(text)), 0)
            tail = [text for text in words[end + 1 : end + 3] if _is_direction_or_type(text)]
            streets.append(" ".join(words[: end + 1] + tail))
        if anywhere:
            streets += [tidy(other) for other in cells if _may_be_street(other)]
        for street in dict.fromkeys(streets):
            if any(map(str.isalpha, street)) and not any(f.typed for f in addresses_in(street)):
                yield from filter(None, [_numbered(number, street)])


def _is_direction_or_type(text: str) -> bool:
    word = "".join(folded_words(text))
    return word in DIRECTIONS or ends_street(word)


def is_street(text: str) -> bool:
    words = folded_words(text.partition(",")[0])
    return len(words) > 1 and ends_street(words[-1])


def _may_be_street(text: str) -> bool:
    return is_street(text) or bool(_OPENS_STREET.match(text))


def _is_unit(text: str) -> bool:
    key = unit_key(text)
    return bool(_SHORT_UNIT.fullmatch(key)) and (len(key) == 1 or any(map(str.isdigit, key)))


def needs_address(text: str) -> bool:
    return any(map(str.isalnum, text)) and not (
        _NO_ADDRESS.fullmatch(text) or POST_BOX.search(text)
    )


def cell_text(cells: Sequence[str], place: int | None) -> str:
    text = "" if place is None or place >= len(cells) else cells[place]
    return tidy(text.strip().replace("\n", ", "))
