"""The other numbers and streets that a loosely written address may stand for."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pool_assets.addresses.normalising import number_key, unit_key
from pool_assets.addresses.spellings import DIRECTIONS
from pool_assets.addresses.text import folded_words, names_street

_HOUSE = r"(\d{1,6})([a-z]?)"
_BETWEEN = r"[-–—]|to|thru|through"
_BESIDE = r"[/&+,;]|and"
_PAIR = re.compile(rf"{_HOUSE} ?(?:({_BETWEEN})|{_BESIDE}| ) ?{_HOUSE}", re.I)
_SECOND_NUMBER = re.compile(rf"((?:{_BETWEEN}|{_BESIDE})? ?\d+[a-z]?),? (.+)", re.I)
_LETTER_LAST = re.compile(r"(\d+)[- ]?([a-z]|rear)", re.I)
_LETTER_FIRST = re.compile(r"([a-z])\.? (.+)", re.I)
# A wider pair, such as Hawaii's 94-1021, is one home's number more often than a row of homes.
_WIDEST_RANGE = 50


class Reading(NamedTuple):
    """`number` and `unit` are keys. `in_range` marks one number out of "12-16".

    A `strained` reading is too far from what was written to be taken as misspelt as well.
    """

    number: str
    street: str
    unit: str
    in_range: bool
    strained: bool = False


def readings(number: str, street: str, unit: str) -> Iterator[Reading]:
    unit = _unit_key(unit)
    for key, in_range in _numbers(number):
        yield Reading(key, street, unit, in_range)
        if len(unit) == 1 and unit.isalpha():  # "12 Main St, Apt B" is often "12B Main St"
            yield Reading(f"{key} {unit}", street, "", in_range)


def listed_readings(number: str, street: str, unit: str) -> Iterator[Reading]:
    """Also with the cut between number and street moved: "1233W Olive", "12" and "& 14 Main St"."""
    yield from readings(number, street, unit)
    if found := _LETTER_LAST.fullmatch(number):
        for reading in readings(found[1], f"{found[2]} {street}", unit):
            yield reading._replace(strained=found[2].lower() not in DIRECTIONS)
    found = _SECOND_NUMBER.fullmatch(street) or _LETTER_FIRST.fullmatch(street)
    if found and names_street(folded_words(found[2])):
        yield from readings(f"{number} {found[1]}", found[2], unit)


_unit_key = lru_cache(maxsize=4096)(unit_key)


@lru_cache(maxsize=65_536)
def _numbers(number: str) -> tuple[tuple[str, bool], ...]:
    """The number, both ends of "12-16" or "12 & 16", and a range's numbers on that side."""
    own = [(number_key(number.replace(".5", " 1/2")).replace("rear", "r"), False)]
    if not (pair := _PAIR.fullmatch(number)):
        return tuple(own)
    first, last = int(pair[1]), int(pair[4])
    is_range = pair[3] and last - first <= _WIDEST_RANGE
    inner = range(first, last + 1, 1 if (last - first) % 2 else 2) if is_range else ()
    within = [pair[1] + pair[2], pair[4] + pair[5], *map(str, inner[1:-1])]
    if not pair[2] and not re.search(_BESIDE, number):  # Queens' 37-12 is typed as 3712
        own.append((number_key(pair[1] + pair[4] + pair[5]), False))
    return (*own, *((number_key(one), True) for one in within))
