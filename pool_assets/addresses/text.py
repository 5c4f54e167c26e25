"""Address text: tidying it, splitting one-line addresses, and comparing despite spelling."""

import re
from collections.abc import Callable

import pandas as pd

from pool_assets.addresses.spellings import DIRECTIONS, STREET_TYPES, STREET_WORDS, UNIT_WORDS
from pool_assets.vectors.names import without_accents

PARTS = ("number", "street", "unit", "city", "region", "postcode")

_PLACEHOLDERS = {"nan", "null", "<null>", "none", "<na>", "n/a", "#n/a", "not stated", "-"}
_WORD = re.compile(r"[^\W_]+")
_COMPASS = re.compile(r"\b(?:([ns])|(n)orth|(s)outh) (?:([ew])|(e)ast|(w)est)\b")
_UNIT_WORDS = "|".join(UNIT_WORDS)
_UNIT_LABEL = re.compile(rf"\b(?:{_UNIT_WORDS}|no|number)(?![a-z])")
_UNIT_VALUE = r"(?:[a-z]{0,2}-?\d[\w-]*|[a-z]{1,2}|ph|rear|front|upper|lower)"
_UNIT = rf"(?:(?:{_UNIT_WORDS})(?:\.? ?# ?|\.? |\.?(?=\d))|# ?){_UNIT_VALUE}\b"
_HOUSE = r"\d+(?:[-/]\d+)?(?: ?[½¼¾]| \d/\d\b|-?[a-z]\b| ?(?:bis|ter|quater)\b)?"
_POSTCODE = r"\d{5}(?:[- ]?\d{4})?|\d{4}|[a-z]\d[a-z] ?\d[a-z]\d|[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}"
_NUMBER_FIRST = re.compile(rf"({_HOUSE}),? (.*)", re.I)
_NUMBER_LAST = re.compile(rf"(\D.*?),? (?:n[oº°]\.? ?)?({_HOUSE}|s/n)(?:, ?(.*)|$)", re.I)
_UNIT_FIRST = re.compile(rf"({_UNIT}),? (?=\d)", re.I)
_UNIT_INSIDE = re.compile(rf"(?:,? |,|(?=#))({_UNIT})(?=[, ]|$)", re.I)
_COUNTRY = re.compile(r",? (?:usa|u\.s\.a\.|us|united states(?: of america)?)$|, france$", re.I)
_POSTCODE_LAST = re.compile(rf"(?:^|[, ]+)({_POSTCODE})$", re.I)
_POSTCODE_THEN_CITY = re.compile(r"(?:^|[, ]+)(\d{4,5}) ([^\d,]+)(?:,.*)?$")
_REGION_LAST = re.compile(r"(?:^|[, ]+)([a-z]{2})$", re.I)
_LONGEST_LINE = 300


def map_distinct(values: pd.Series, convert: Callable[[str], str]) -> pd.Series:
    """Convert each distinct value once: a million addresses have only thousands of streets."""
    codes, distinct = values.factorize()
    converted = [convert(str(value)) for value in distinct.tolist()]
    return pd.Series(pd.array([*converted, ""], dtype="str").take(codes), index=values.index)


def tidy(text: str) -> str:
    """Single spaces, and none of the marks that spreadsheets and exports leave."""
    text = " ".join(text.replace("\u200b", "").replace("\ufeff", "").split())
    if text.lower() in _PLACEHOLDERS:
        return ""
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    if text.startswith("'") and text[1:2] in "=+-@0123456789":
        return text[1:]
    return text


def tidy_code(text: str) -> str:
    """A number or postcode that went through a float column loses its `.0`."""
    text = tidy(text)
    return text[:-2] if text.endswith((".0", ",0")) and text[:-2].isdigit() else text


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


def folded_words(text: str) -> list[str]:
    """The words of a text without case, accents or punctuation."""
    return _WORD.findall(without_accents(text).casefold().replace("'", "").replace("’", ""))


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


def split_lines(lines: pd.Series) -> pd.DataFrame:
    """The six parts of addresses such as "12 Main St Apt 4, Redlands, CA 92373"."""
    codes, distinct = lines.fillna("").factorize()
    parts = pd.DataFrame(map(_split_line, distinct.tolist()), columns=PARTS, dtype="str")
    return parts.take(codes).set_axis(lines.index)


def _split_line(line: str) -> tuple[str, ...]:
    line = _COUNTRY.sub("", tidy(line[:_LONGEST_LINE].strip().replace("\n", ", ")))
    number = unit = ""
    if found := _UNIT_FIRST.match(line):
        unit, line = found[1], line[found.end() :]
    elif found := _UNIT_INSIDE.search(line):
        unit, line = found[1], f"{line[: found.start()]},{line[found.end() :]}"
    pieces = [piece.strip() for piece in line.split(",") if piece.strip()]
    if len(pieces) > 1 and not re.search(r"\d", pieces[0]) and _starts_with_house(pieces[1]):
        # A person's or a house's name comes first.
        pieces.pop(0)
    line = ", ".join(pieces)
    if found := _NUMBER_FIRST.fullmatch(line):
        number, line = found.groups()
    elif found := _NUMBER_LAST.fullmatch(line):
        number, line = found[2], f"{found[1]}, {found[3] or ''}"
    street, comma, place = line.partition(",")
    if place.count(",") == 0 and (not comma or _POSTCODE_LAST.search(place)):
        street, place = _cut_unmarked_place(street, place)
    return (number, street.strip(), unit, *_split_place(place.strip()))


def _starts_with_house(piece: str) -> bool:
    found = _NUMBER_FIRST.fullmatch(piece)
    return bool(found and set(folded_words(found[2])) & {*STREET_TYPES, "rue"})


def _cut_unmarked_place(street: str, place: str) -> tuple[str, str]:
    """Find the street's end in "Main St Redlands CA 92373", where no comma marks it."""
    if place:
        if _split_place(place.strip())[0]:
            return street, place
    elif (found := _POSTCODE_THEN_CITY.search(street)) and len(found[1]) == 5:
        return street[: found.start()], found[0]
    elif not ((found := _POSTCODE_LAST.search(street)) and len(found[1]) > 4):
        return street, place
    words = street.split()
    plain = [word.lower().rstrip(".") for word in words]
    end = next((i + 1 for i in range(1, len(words)) if plain[i] in STREET_TYPES), None)
    if end is None:
        return (street, place) if place or not found else (street[: found.start()], found[0])
    if words[end:] and len(plain[end]) <= 2 and plain[end] in DIRECTIONS:
        end += 1
    return " ".join(words[:end]), " ".join(words[end:]) + (f",{place}" if place else "")


def _split_place(place: str) -> tuple[str, str, str]:
    """City, region and postcode."""
    if found := _POSTCODE_THEN_CITY.search(place):
        return found[2].strip(), "", found[1]
    region = postcode = ""
    if found := _POSTCODE_LAST.search(place):
        postcode, place = found[1], place[: found.start()]
    if found := _REGION_LAST.search(place):
        region, place = found[1], place[: found.start()]
    city, _, rest = place.strip(", ").partition(",")
    return city, region or rest.strip(), postcode
