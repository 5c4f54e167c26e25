"""The other addresses that a loosely written one may stand for."""

import re
from collections.abc import Iterable

import pandas as pd

from pool_assets.addresses.text import folded_words, map_distinct, names_street

_HOUSE = r"(\d{1,6})([a-z]?)"
_BETWEEN = r"[-–—]|to|thru|through"
_BESIDE = r"[/&+,;]|and"
_PAIR = re.compile(rf"{_HOUSE} ?(?:({_BETWEEN})|{_BESIDE}| ) ?{_HOUSE}", re.I)
_SECOND_NUMBER = re.compile(rf"((?:{_BETWEEN}|{_BESIDE})? ?\d+[a-z]?),? (.+)", re.I)
# A wider pair, such as Hawaii's 94-1021, is one home's number more often than a row of homes.
_WIDEST_RANGE = 50


def numbers_within(number: str) -> list[str]:
    """Both ends of "12-16" or "12 & 16", and a range's numbers on that side of the street."""
    if not (pair := _PAIR.fullmatch(number)):
        return []
    first, last = int(pair[1]), int(pair[4])
    is_range = pair[3] and last - first <= _WIDEST_RANGE
    inner = range(first, last + 1, 1 if (last - first) % 2 else 2) if is_range else ()
    return [pair[1] + pair[2], pair[4] + pair[5], *map(str, inner[1:-1])]


def with_second_number(addresses: pd.DataFrame) -> pd.DataFrame:
    """The addresses such as "12" and "& 14 Main St", with that number moved out of the street."""

    def second(street: str) -> str:
        found = _SECOND_NUMBER.fullmatch(street)
        return found[1] if found and names_street(folded_words(found[2])) else ""

    seconds = map_distinct(addresses["street"], second)
    rows, seconds = addresses[seconds != ""], seconds[seconds != ""]
    return rows.assign(
        number=rows["number"] + " " + seconds,
        street=map_distinct(rows["street"], lambda street: street.removeprefix(second(street))),
    )


def without_town(addresses: pd.DataFrame, towns: Iterable[str]) -> pd.DataFrame:
    """The addresses with no town whose street ends in one of these, with it cut off."""
    known = {"".join(folded_words(town)) for town in towns}

    def cut(street: str) -> str:
        words = folded_words(street.replace("&", " and "))
        ends = (end for end in range(1, len(words)) if "".join(words[end:]) in known)
        return next((" ".join(words[:end]) for end in ends if names_street(words[:end])), "")

    rows = addresses[addresses["city"] == ""]
    rows = rows.assign(street=map_distinct(rows["street"], cut))
    return rows[rows["street"] != ""]
