"""Checking a number and street that came in parts against the same file's one-line address."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from pool_assets.addresses.normalising import street_words
from pool_assets.addresses.spellings import DIRECTIONS, STREET_TYPES
from pool_assets.addresses.text import folded_words, map_distinct, split_lines

_AGREE, _FULLER, _DIFFERENT = "agree", "fuller", "different"
_STAND_IN_NUMBER = "1 "


@dataclass(frozen=True)
class CrossCheck:
    """Counts of rows: those with both forms, those that the line completed, and contradictions."""

    compared: int
    completed: int
    different: int
    example: str


def cross_check(parts: pd.DataFrame, lines: pd.Series) -> CrossCheck:
    """Where a line has all that the parts have, and more or in another order, it replaces them."""
    both = (parts["number"] != "") & (parts["street"] != "") & (lines != "")
    own, lines = parts[both], lines[both]
    # With the same stand-in for every number that agrees, a street is compared once.
    rest = lines.str.replace(r"^\S+ ", "", regex=True)
    same_number = (own["number"] + " " + rest) == lines
    line = (_STAND_IN_NUMBER + rest).where(same_number, lines)
    number = (own["number"] + " ").mask(same_number, _STAND_IN_NUMBER)
    cases = number + own["street"] + "\t" + line + "\t" + own["unit"] + " " + own["city"]
    verdicts = map_distinct(cases, _compare)
    fuller, different = (verdicts.index[verdicts == kind] for kind in (_FULLER, _DIFFERENT))
    if len(fuller):
        parts.loc[fuller, ["number", "street"]] = split_lines(lines[fuller])[["number", "street"]]
    example = ""
    if len(different):
        row = own.loc[different[0]]
        example = f"{row['number'] + ' ' + row['street']!r} beside {lines[different[0]]!r}"
    return CrossCheck(len(own), len(fuller), len(different), example)


def _compare(case: str) -> str:
    joined, line, others = case.split("\t")
    ours, theirs = folded_words(joined), folded_words(line.partition(",")[0])
    if ours == theirs:
        return _AGREE
    elsewhere = street_words(others)
    ours, theirs = street_words(joined), street_words(line.partition(", ")[0])
    if "".join(ours) == "".join(theirs):
        return _AGREE
    if theirs[: len(ours)] == ours:
        # What follows is a unit or a town, unless it is a type or direction that is neither.
        following = theirs[len(ours)]
        is_piece = following in STREET_TYPES or following in DIRECTIONS
        if not is_piece or following in elsewhere:
            return _AGREE
    missing = Counter(ours) - Counter(street_words(line))
    extra = Counter(theirs) - Counter(ours)
    if missing:
        # The line may be the one that leaves out a type or direction.
        return _DIFFERENT if extra - Counter(elsewhere) else _AGREE
    same_order = [word for word in street_words(line) if word in ours][: len(ours)] == ours
    explained = not extra - Counter([*elsewhere, "apt", "unit", "suite"])
    return _AGREE if explained and (same_order or "," in line) else _FULLER
