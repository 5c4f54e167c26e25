"""Address text: tidying it, and splitting one-line addresses."""

import re
from collections.abc import Callable

import pandas as pd

from pool_assets.addresses.spellings import (
    CLOSING_TYPES,
    DIRECTIONS,
    STREET_TYPES,
    UNIT_WORDS,
    US_STATES,
)
from pool_assets.vectors.names import without_accents

PARTS = ("number", "street", "unit", "city", "region", "postcode")

_PLACEHOLDERS = {"nan", "null", "<null>", "none", "<na>", "n/a", "#n/a", "not stated", "-"}
_WORD = re.compile(r"[^\W_]+")
_UNIT_WORDS = "|".join(UNIT_WORDS)
# In "Oak Flat Rd" the Rd is no flat's letter.
_SHORT_TYPES = "|".join(spelling for spelling in STREET_TYPES if len(spelling) == 2)
_UNIT_VALUE = (
    rf"(?:[a-z]{{0,2}}-?\d[\w-]*|(?!(?:{_SHORT_TYPES})\b)[a-z]{{1,2}}|rear|front|upper|lower)"
)
_UNIT = rf"(?:(?:{_UNIT_WORDS})(?:\.? ?# ?|\.? |\.?(?=\d))|# ?){_UNIT_VALUE}\b"
# Wisconsin and Illinois number homes on a grid: N1234, W180N8085, 5S123.
GRID_NUMBER = r"(?:[nsew]\d{1,4} ?|\d{1,2})?[nsew]\d{3,5}"
HOUSE_NUMBER = (
    rf"{GRID_NUMBER}|\d+(?:[ -]\d/\d\b|\.5\b|(?:[-–/]\d+)?"
    r"(?: ?[½¼¾]| \d/\d\b|-?[a-z]\b| ?(?:bis|ter|quater)\b)?)"
)
_POSTCODE = r"\d{5}(?:[- ]?\d{4})?|\d{4}|[a-z]\d[a-z] ?\d[a-z]\d|[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}"
_NUMBER_FIRST = re.compile(rf"({HOUSE_NUMBER}),? (.*)", re.I)
_REAR = re.compile(r"(r|rear) (?=\S+ )(.*)", re.I)
# Five digits after a name are a ZIP code.
_NUMBER_LAST = re.compile(
    rf"(\D.*?),? (?:n[oº°]\.? ?)?(?!\d{{5}}|[nsew]\d)({HOUSE_NUMBER}|s/n)(?:, ?(.*)|$)", re.I
)
_UNIT_FIRST = re.compile(rf"({_UNIT}),? (?=\d)", re.I)
_UNIT_INSIDE = re.compile(rf"(?:,? |,|(?=#))({_UNIT})(?=[, ]|$)", re.I)
_COUNTRY = re.compile(r",? (?:usa|u\.s\.a\.|us|united states(?: of america)?)$|, france$", re.I)
_POSTCODE_LAST = re.compile(rf"(?:^|[, ]+)({_POSTCODE})$", re.I)
_POSTCODE_THEN_CITY = re.compile(r"(?:^|[, ]+)(\d{4,5}) ([^\d,]+)(?:,.*)?$")
_REGION_LAST = re.compile(r"(?:^|[, ]+)([a-z]{2})$", re.I)
_STATE = "|".join(US_STATES)
# With no postcode after it, a state's code that is also a street's word is taken as that word.
_PLAIN_STATE = "|".join(state for state in US_STATES if state not in ("CO", "CT", "MT", "NE", "WY"))
_UNMARKED_PLACE = re.compile(
    rf" (?:(?:(?:{_STATE}) )?\d{{5}}(?:-\d{{4}})?|{_PLAIN_STATE}|\d{{5}} \D+)$", re.I
)
_SURE_TYPES = {*CLOSING_TYPES, "cl", "rue"}
# 1,189, 12.00 and 1.189E+03.
_FORMATTED_NUMBER = re.compile(r"(?:\d{1,2}[,.\s]\d{3}|\d+)(?:[.,]00)?|\d[.,]\d+[eE]\+?0?\d")
# What a spreadsheet makes of a house number such as 12-14.
NUMBER_AS_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T].*)?|\d{1,2}-[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d")
_SAMPLE_ROWS = 200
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


def tidy_number(text: str) -> str:
    """A house number without a spreadsheet's number format."""
    text = tidy_code(text)
    if not _FORMATTED_NUMBER.fullmatch(text):
        return text
    if "e" in text.lower():
        return f"{float(text.replace(',', '.')):.0f}"
    return re.sub(r"[.,]00$|\D", "", text)


def folded_words(text: str) -> list[str]:
    """The words of a text without case, accents or punctuation."""
    return _WORD.findall(without_accents(text).casefold().replace("'", "").replace("’", ""))


def hold_numbers(lines: pd.Series) -> bool:
    """Whether most start with a house number, as "12 Main St" does and "108 Street" does not."""
    filled = lines[lines != ""]
    sample = filled.iloc[:: len(filled) // _SAMPLE_ROWS + 1].tolist()
    rests = (found[2] for found in map(_NUMBER_FIRST.fullmatch, sample) if found)
    return sum(names_street(folded_words(rest)) for rest in rests) > 0.7 * len(sample)


def names_street(words: list[str]) -> bool:
    """Whether folded words hold a name, as "park ave" does and "street west" does not."""
    named = [word for word in words if word not in DIRECTIONS]
    return len(named) > 1 or any(word not in STREET_TYPES for word in named)


def ends_street(word: str) -> bool:
    """Whether a folded word is a street type that is seldom anything else."""
    return STREET_TYPES.get(word) in _SURE_TYPES


def split_lines(lines: pd.Series) -> pd.DataFrame:
    """The six parts of addresses such as "12 Main St Apt 4, Redlands, CA 92373"."""
    codes, distinct = lines.fillna("").factorize()
    parts = pd.DataFrame(map(split_line, distinct.tolist()), columns=PARTS, dtype="str")
    return parts.take(codes).set_axis(lines.index)


def split_line(line: str) -> tuple[str, ...]:
    line = _COUNTRY.sub("", tidy(line[:_LONGEST_LINE].strip().replace("\n", ", ")))
    number = unit = ""
    if found := _UNIT_FIRST.match(line):
        unit, line = found[1], line[found.end() :]
    elif found := _UNIT_INSIDE.search(line):
        unit, line = found[1], f"{line[: found.start()]},{line[found.end() :]}"
    pieces = [piece.strip() for piece in line.split(",") if piece.strip()]
    if len(pieces) > 1 and _is_name(*pieces[:2]):
        pieces.pop(0)
    line = ", ".join(pieces)
    if found := _NUMBER_FIRST.fullmatch(line):
        number, line = found.groups()
        if (rear := _REAR.fullmatch(line)) and _has_name_and_type(rear[2]):
            number, line = f"{number} {rear[1]}", rear[2]
    elif found := _NUMBER_LAST.fullmatch(line):
        number, line = found[2], f"{found[1]}, {found[3] or ''}"
    street, comma, place = line.partition(",")
    if not comma and (found := _UNMARKED_PLACE.search(street)):
        street, place = street[: found.start()], found[0]
    city, region, postcode = _split_place(place.strip())
    if not city and (region or postcode):
        street, city = _cut_city(street)
    return number, street.strip(), unit, city, region, postcode


def _is_name(piece: str, following: str) -> bool:
    """Whether a person's or a house's name comes first, not a street as in "Calle Mayor, 12"."""
    found = _NUMBER_FIRST.fullmatch(following)
    if not found or re.search(r"\d", piece):
        return False
    is_street = any(map(ends_street, folded_words(piece)))
    return not is_street or bool(STREET_TYPES.keys() & folded_words(found[2]))


def _has_name_and_type(line: str) -> bool:
    """True of the "Ash St" in "18 R Ash St", and not of the "St NW" in "18 R St NW"."""
    first, *rest = folded_words(line.partition(",")[0]) or [""]
    return not ends_street(first) and any(map(ends_street, rest))


def _cut_city(street: str) -> tuple[str, str]:
    """Find the street's end in "Main St Redlands", where no comma marks it."""
    words = street.split()
    plain = [STREET_TYPES.get(word, word) for word in street.lower().replace(".", "").split()]
    if len(plain) != len(words):
        return street, ""
    closing = [word in CLOSING_TYPES for word in [*plain, ""]]
    end = next((i + 1 for i in range(1, len(words)) if closing[i] and not closing[i + 1]), 0)
    if end and words[end:] and len(words[end].strip(".")) <= 2 and plain[end] in DIRECTIONS:
        end += 1
    city = " ".join(words[end:])
    is_city = end and len(city) > 2 and not any(map(str.isdigit, city))
    return (" ".join(words[:end]), city) if is_city else (street, "")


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
