"""One spelling for each address, shared by suppression, households, changes and search."""

import re

import pandas as pd

from pool_assets.addresses.spellings import (
    HIGHWAYS,
    NUMBER_WORDS,
    STREET_WORDS,
    UNIT_TYPES,
    UNNUMBERED_UNITS,
)
from pool_assets.addresses.text import folded_words, map_distinct, tidy_code
from pool_assets.vectors.names import without_accents

_ORDINAL_ENDING = re.compile(r"(?<=\d)(?:st|nd|rd|th|d| nd| th| st(?= st))\b")
_DIGITS_OR_LETTERS = re.compile(r"\d+|[^\W\d_]+")
_NUMBER_SIGN = re.compile(r"\b(highway|route|road) (?:north|number) (?=\d+(?: \D|$))")
_HIGHWAYS = {name: re.compile(rf"\b(?:{spellings}) (?=\d)") for name, spellings in HIGHWAYS.items()}
# Only at a street's start do "CR" and "TR" mean these: "Willow Cr 2" is no county road.
_ROAD_INITIALS = re.compile(r"^((?:[nsew]|north|south|east|west|old) )?(cr|tr) ?(?=\d)")
_INITIALS = {"cr": "county road ", "tr": "township road "}
_KING = re.compile(r"\b(?:mlk|m l k|m l king|ml king|martin l king)\b")
_UNIT_LABELS = {*UNIT_TYPES, "flat", "no", "number"}


def address_key(number: pd.Series, street: pd.Series, unit: pd.Series) -> pd.Series:
    """`number|street|unit`, equal for two spellings of one address, and "" for no address."""
    key = (
        map_distinct(number, number_key)
        + "|"
        + map_distinct(street, street_key)
        + "|"
        + map_distinct(unit, unit_key)
    )
    return key.mask(key.str.startswith("||"), "")


def number_key(number: str) -> str:
    """`012-B` and `12b` are both `12 b`."""
    return " ".join(_pieces(re.sub("(?=[½¼¾])", " ", tidy_code(number))))


def street_key(street: str) -> str:
    # No spaces, so that "Mc Kinley" meets "McKinley" and "N W" meets "Northwest".
    return "".join(street_words(street))


def unit_key(unit: str) -> str:
    """`Apt. 04`, `Unit 4` and `#4` are all `4`."""
    words = number_key(unit).split()
    return " ".join(UNNUMBERED_UNITS.get(word, word) for word in words if word not in _UNIT_LABELS)


def street_words(street: str) -> list[str]:
    """A street's words spelt out, and its numbers as plain digits.

    `So. 05TH St` and `South Fifth Street` are both south, 5, street. `SR 59` is highway, 59.
    """
    text = " ".join(folded_words(street.replace("&", " and ")))
    text = _KING.sub("martin luther king", _ORDINAL_ENDING.sub("", text))
    text = _ROAD_INITIALS.sub(lambda found: (found[1] or "") + _INITIALS[found[2]], text)
    words = [STREET_WORDS.get(word, word) for word in _in_digits(_pieces(text))]
    text = " ".join(word for word in words if word != "junior" or word == words[0])
    if any(map(str.isdigit, words)):
        text = _NUMBER_SIGN.sub(r"\1 ", text)
        for name, spellings in _HIGHWAYS.items():
            text = spellings.sub(f"{name} ", text)
    return text.split()


def _pieces(text: str) -> list[str]:
    words = _DIGITS_OR_LETTERS.findall(without_accents(text).casefold())
    return [word.lstrip("0") or "0" for word in words]


def _in_digits(words: list[str]) -> list[str]:
    """`one hundred twenty fifth` is 125."""
    result: list[str] = []
    total = 0
    for word in words:
        value = NUMBER_WORDS.get(word, 0)
        if value == 100 and 0 < total < 10:
            total *= 100
        elif value and total and (total % 100 == 0 or (total % 10 == 0 and value < 10)):
            total += value
        else:
            total = value
            result.append(word)
        if total:
            result[-1] = str(total)
    return result
