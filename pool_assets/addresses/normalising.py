"""Keys that are equal for two spellings of one address."""

import re

import pandas as pd

from pool_assets.addresses.spellings import STREET_WORDS, UNIT_WORDS
from pool_assets.addresses.text import folded_words, map_distinct, tidy_code
from pool_assets.vectors.names import without_accents

_COMPASS = re.compile(r"\b(?:([ns])|(n)orth|(s)outh) (?:([ew])|(e)ast|(w)est)\b")
_UNIT_LABEL = re.compile(rf"\b(?:{'|'.join(UNIT_WORDS)}|no|number)(?![a-z])")


def address_key(number: pd.Series, street: pd.Series, unit: pd.Series) -> pd.Series:
    """`number|street|unit`, equal for two spellings of one address, and "" for no address."""
    key = (
        map_distinct(number, _number_key)
        + "|"
        + map_distinct(street, _street_key)
        + "|"
        + map_distinct(unit, _unit_key)
    )
    return key.mask(key.str.startswith("||"), "")


def _number_key(number: str) -> str:
    number = re.sub("(?=[½¼¾])", " ", tidy_code(number).removeprefix("#"))
    words = re.findall(r"\d+|[^\W\d_]+", without_accents(number).casefold())
    return " ".join(word.lstrip("0") or "0" for word in words)


def _street_key(street: str) -> str:
    words = " ".join(folded_words(street.replace("&", " and ")))
    words = _COMPASS.sub(lambda match: "".join(filter(None, match.groups())), words)
    # No spaces, so that "Mc Kinley" meets "McKinley" and "O Brien" meets "O'Brien".
    return "".join(STREET_WORDS.get(word, word) for word in words.split())


def _unit_key(unit: str) -> str:
    return _number_key(_UNIT_LABEL.sub("", tidy_code(unit).casefold()))
