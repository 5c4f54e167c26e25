"""Finds every address in a cell's text: a line, a mailing label, or a note."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from pool_assets.addresses.normalising import street_words
from pool_assets.addresses.spellings import NUMBER_WORDS, STREET_TYPES, UNIT_WORDS
from pool_assets.addresses.text import (
    HOUSE_NUMBER,
    ends_street,
    folded_words,
    names_street,
    split_line,
    tidy,
)

POST_BOX = re.compile(
    r"\b(?:(?:rr|hc|rural route)\W*\d+\W*)?"
    r"(?:p\W*o\W*(?:box|b|drawer)?|post\W*(?:office\W*)?box|box|pmb)\W*\d[\w-]*",
    re.I,
)
_BREAK = re.compile(r"\s*[\n\r\t;|]\s*")
# A number may follow "Smith-" or "Oak Pl/", but not "US-" or "1/".
_START = re.compile(
    rf"(?:(?<![\w#/.$-])|(?<=[a-z]/)|(?<=[a-z]{{4}}-))(?:{HOUSE_NUMBER}),? (?=\S)", re.I
)
_AFTER_LABEL = re.compile(rf"(?:\b(?:{'|'.join(UNIT_WORDS)}|floor)\.?|#) ?$", re.I)
_AFTER_BREAK = re.compile(r"(?:[,:(&/+]|\b(?:and|or|to|at|also|was|now|from)) ?$", re.I)
_UNSPACED = re.compile(r"^#\s*(?=\d+ [^\W\d])|^(\d+)(?=[nsew]\.|[ns][ew] |[^\W\d]{3})(?!ter)", re.I)
_THOUSANDS = re.compile(r"^(\d{1,2}),(\d{3})(?= )")
_UNIT_LABELS = {*UNIT_WORDS, "floor", "fl", "no"}
_JOINING_END = re.compile(r"(?:\W|\b(?:and|or|to|at|also|was|now|from)\b)+$", re.I)
_JOINING_WORDS = {"and", "to", "thru", "through"}
_NUMBERED_ROADS = {"highway", "county", "farm", "township"}
_LONGEST_TEXT = 2000


class Found(NamedTuple):
    """`typed` says that the street has a type or a postcode, which "2 heated spas" has not."""

    parts: tuple[str, ...]
    typed: bool


def addresses_in(text: str) -> list[Found]:
    """The addresses that have both a house number and a street, in order."""
    text, boxes = POST_BOX.subn("", tidy(_BREAK.sub(", ", text[:_LONGEST_TEXT].strip())))
    text = _UNSPACED.sub(lambda found: f"{found[1]} " if found[1] else "", text.strip(", "))
    text = _THOUSANDS.sub(r"\1\2", text)
    first, _, rest = text.partition(" ")
    if first.lower() in NUMBER_WORDS and names_street(folded_words(rest)):
        text = f"{NUMBER_WORDS[first.lower()]} {rest}"
    starts = list(_starts(text))
    lines = [_JOINING_END.sub("", text[a:b]) for a, b in pairwise(starts)]
    lines += [text[start:] for start in starts[-1:]]
    if starts[:1] != [0]:  # the number may come last, or after a unit
        lines.insert(0, text)
    split = (split_line(line.strip(", ")) for line in lines)
    # A town and a postcode beside a box are the box's.
    found = (whole_address((*parts[:3], "", "", "") if boxes else parts) for parts in split)
    return list({one.parts[:2]: one for one in reversed([*filter(None, found)])}.values())[::-1]


def whole_address(parts: tuple[str, ...]) -> Found | None:
    """None for the "42 St" of "W 42 St", and for the "County Road" of "County Road 12"."""
    number, street, *_, postcode = parts
    is_street, typed = _street_kind(street)
    is_numbered = any(map(str.isdigit, number[:2]))
    return Found(parts, typed or bool(postcode)) if is_street and is_numbered else None


@lru_cache(maxsize=65_536)
def _street_kind(street: str) -> tuple[bool, bool]:
    words = street_words(street)
    bare = words in ([], ["street"], ["avenue"], ["highway"]) or (
        words[0] in _NUMBERED_ROADS and words[1:] == ["road"]
    )
    bare |= len(words) == 1 and street.lower().strip(". #") in _UNIT_LABELS
    named = not bare and any(map(str.isalpha, street)) | (len(words) == 1)
    return named, len(words) > 1 and any(word in STREET_TYPES for word in words)


def _starts(text: str) -> Iterator[int]:
    """Where house numbers stand: not the 12 of "County Road 12 Salem", nor a unit or a postcode."""
    last = 0
    for found in _START.finditer(text):
        before = text[last : found.start()]
        if not found.start():
            yield 0
            continue
        earlier = [w for w in folded_words(before) if not w.isdigit() and w not in _JOINING_WORDS]
        after = folded_words(text[found.end() :].partition(",")[0])
        typed = any(map(ends_street, after[1:]))
        follows_street = any(map(ends_street, earlier)) or any(map(str.isdigit, before))
        if _AFTER_LABEL.search(before) or (follows_street and not earlier):
            continue
        if follows_street and not (typed or _AFTER_BREAK.search(before)):
            continue
        if follows_street and not (_AFTER_BREAK.search(before) or any(map(ends_street, earlier))):
            continue
        is_postcode = re.fullmatch(r"\d{4,5},? ", found[0]) and "," not in text[found.end() :]
        if follows_street and is_postcode and not typed:
            continue
        last = found.start()
        yield last
