"""What a column's values look like: house numbers, directions, street types, whole addresses."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pool_assets.addresses.columns.names import ADDRESS_NAMES, name_hints
from pool_assets.addresses.spellings import (
    CLOSING_TYPES,
    DIRECTIONS,
    STATE_CODES,
    STREET_TYPES,
    STREET_WORDS,
    UNIT_WORDS,
    US_STATES,
)
from pool_assets.addresses.text import folded_words, hold_numbers, tidy_code, tidy_number
from pool_assets.vectors.names import find_columns

SAMPLE_ROWS = 200
_BLANKS = ("", "<Null>", "<null>", "NULL", "null", "None", "NONE", "nan", "N/A", "n/a", "-")
# "Park", "Hills" and "Heights" are street types too, but as often end a town's or a tract's name.
_COMMON_TYPES = {*CLOSING_TYPES, "cres", "cl", "cv", "rte", "pike", "sq", "tpke", "pde"}
_LEADING_TYPES = {
    *("rue", "chemin", "ch", "impasse", "allee", "rang", "montee", "rua", "via", "viale"),
    *("calle", "avenida", "avda", "camino", "paseo", "carrer", "carretera"),
}
_ROAD_WORDS = {"us", "state", "county", "co", "interstate", "fm", "sh", "sr", "twp", "township"}
_MODIFIERS = {"old", "new", "of", "the", "de", "del", "la", "las", "los", "du", "des", "ext"}
_MODIFIERS |= {"extension", "extended", "business", "bus", "alt", "alternate", "upper", "lower"}
_REGIONS = {*US_STATES, "AB", "BC", "MB", "NB", "NL", "NS", "ON", "PE", "QC", "SK"}
_HOUSE_NUMBER = re.compile(
    r"(?!\d{4}-\d\d-\d\d|\d+/\d+/\d{4})(?:[NSEW]\d{0,4} ?[NSEW]?)?\d{1,6}(?:[-–/]\d+[A-Z]?)*"
    r"(?:\.5| ?-?[A-Z]{1,2}| ?[½¼¾]| \d/\d| ?bis| ?ter)?(?<!st|nd|rd|th)",
    re.I,
)
_NUMBER_SUFFIX = re.compile(r"[A-Z]|\d/\d|[½¼¾]|0?\.5|bis|ter|quater|rear", re.I)
_POSTCODE = re.compile(r"\d{5}(?:-?\d{4})?|[A-Z]\d[A-Z] ?\d[A-Z]\d", re.I)
_LAST_LINE = re.compile(rf"\D{{3,}}[ ,][A-Z]{{2}},? (?:{_POSTCODE.pattern})", re.I)
_UNIT = re.compile(rf"(?:(?:{'|'.join(w for w in UNIT_WORDS if w != 'lot')})\.? |# ?)\S+", re.I)
_MEASUREMENT = re.compile(r"-?\d+\.\d+|\d{4}[-/]\d\d[-/]\d\d(?:[ T].*)?|\{?[\da-f-]{36}\}?", re.I)


@dataclass(frozen=True, eq=False)
class Column:
    """`sample` holds filled cells from all through the file, indexed by their rows' places."""

    name: str
    place: int
    cells: pd.Series
    sample: pd.Series
    filled_share: float

    def at(self, rows: pd.Index) -> list[str]:
        if self.cells.empty:
            return [""] * len(rows)
        return ["" if pd.isna(v) else tidy_code(str(v)) for v in self.cells.iloc[rows].tolist()]

    def says(self, *hints: str) -> bool:
        """Whether the name suggests any of these."""
        return not name_hints(self.name).isdisjoint(hints)

    @cached_property
    def words(self) -> list[list[str]]:
        return [folded_words(value[:300]) for value in self.sample]

    @cached_property
    def distinct(self) -> set[str]:
        return {"".join(words) for words in self.words}

    def share(self, test: Callable[[list[str]], object]) -> float:
        return sum(bool(words and test(words)) for words in self.words) / max(len(self.words), 1)

    def matching(self, pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.fullmatch(v[:300])) for v in self.sample) / max(len(self.sample), 1)

    @property
    def is_blank(self) -> bool:
        return self.sample.empty

    @cached_property
    def holds_numbers(self) -> bool:
        """1.189 is a measurement, unless the name says that it is a number."""
        values = map(tidy_number, self.sample) if self.says("number") else self.sample
        numbers = sum(bool(_HOUSE_NUMBER.fullmatch(value[:300])) for value in values)
        return numbers >= 0.6 * max(len(self.sample), 1)

    @cached_property
    def counts_rows(self) -> bool:
        """An object ID rises from row to row, mostly by one."""
        steps = np.diff(pd.to_numeric(self.cells.iloc[:SAMPLE_ROWS], errors="coerce").astype(float))
        return len(steps) > 1 and bool((steps > 0).all() and (steps == 1).mean() > 0.5)

    @cached_property
    def holds_number_suffixes(self) -> bool:
        return self.matching(_NUMBER_SUFFIX) >= 0.8 and not self.holds_types

    @cached_property
    def holds_directions(self) -> bool:
        """A column of Y and N does not, even where few rows say Y."""
        directions = self.share(lambda words: "".join(words) in DIRECTIONS)
        return directions >= 0.5 and self.holds_affixes and not self.distinct & {"y", "yes"}

    @cached_property
    def holds_types(self) -> bool:
        return self.share(lambda words: all(map(_is_type, words))) >= 0.6

    @cached_property
    def holds_modifiers(self) -> bool:
        return self.share(_MODIFIERS.issuperset) >= 0.6

    @cached_property
    def holds_affixes(self) -> bool:
        """Words that stand round a street's name, of any of the three kinds above."""
        known = self.share(
            lambda words: all(_is_type(w) or w in DIRECTIONS or w in _MODIFIERS for w in words)
        )
        return known >= 0.75

    @cached_property
    def common_types(self) -> float:
        """The share of cells with a word that marks nothing but streets."""
        return self.share(
            lambda words: (
                any(STREET_TYPES.get(w) in _COMMON_TYPES for w in words)
                or not _LEADING_TYPES.isdisjoint(words[:3])
            )
        )

    @cached_property
    def holds_leading_types(self) -> bool:
        """French and Spanish put a street's type first. The Spanish cadastre's CL is calle."""
        return self.share(lambda words: words[0] in (*_LEADING_TYPES, "cl")) >= 0.4

    @cached_property
    def holds_lines(self) -> bool:
        """A house number and a street in one cell."""
        if self.is_blank:
            return False
        numbered = self.sample[self.sample.str.contains(r"\d")]
        if len(numbered) < 0.3 * len(self.sample):
            return False
        number_first = self.sample[self.sample.str.match(r"[NSEW]?\d")]
        if len(number_first) >= 0.4 * len(self.sample) and hold_numbers(number_first):
            return True
        return self.holds_leading_types and len(numbered) >= 0.7 * len(self.sample)

    @cached_property
    def holds_words(self) -> bool:
        """Names of some kind: of streets, towns or people."""
        return self.share(lambda words: any(w.isalpha() and len(w) > 2 for w in words)) >= 0.5

    @cached_property
    def holds_regions(self) -> bool:
        named = self.share(lambda w: "".join(w).upper() in _REGIONS or " ".join(w) in STATE_CODES)
        commonest = self.sample.value_counts(normalize=True).max() if named else 0
        return named >= 0.9 and commonest >= 0.4

    @cached_property
    def holds_postcodes(self) -> bool:
        return self.matching(_POSTCODE) >= 0.8

    @cached_property
    def holds_last_lines(self) -> bool:
        """Such as "Redlands CA 92373"."""
        return self.matching(_LAST_LINE) >= 0.6

    @cached_property
    def holds_units(self) -> bool:
        return self.matching(_UNIT) >= 0.6

    @cached_property
    def holds_keys(self) -> bool:
        """Codes that differ from row to row, and are no measurement, date or row count."""
        if self.filled_share < 0.9 or self.sample.nunique() < 0.9 * len(self.sample):
            return False
        coded = self.share(lambda words: sum(map(str.isdigit, "".join(words))) >= 2) >= 0.9
        return coded and self.matching(_MEASUREMENT) < 0.5 and not self.holds_words


def _is_type(word: str) -> bool:
    return word in STREET_TYPES or word in _LEADING_TYPES or word in _ROAD_WORDS


def _plain_words(text: str) -> list[str]:
    """Words that are equal for "N Main St" and "North Main Street"."""
    return [STREET_WORDS.get(word, word) for word in folded_words(text)]


def named(columns: Sequence[Column], ours: str) -> list[Column]:
    """The columns that bear a well-known name of one of our fields, best first."""
    by_name = {column.name: column for column in columns}
    return [by_name[name] for name in find_columns(list(by_name), ADDRESS_NAMES[ours].split())]


def within(part: Column, whole: Column) -> float:
    """How often one column's words are among those of the other."""
    pairs = [(p, w) for p, w in zip(part.sample, whole.at(part.sample.index), strict=True) if w]
    inside = sum(set(_plain_words(p)) <= set(_plain_words(w)) for p, w in pairs)
    return inside / max(len(pairs), 1)


def profile(frame: pd.DataFrame, header: Sequence[str]) -> list[Column]:
    """The file's columns in order. One that is unread, or not text or numbers, matches nothing."""
    columns = []
    for place, name in enumerate(header):
        cells = frame[name] if name in frame else pd.Series(dtype=object)
        if isinstance(cells.dtype, pd.StringDtype):
            filled = cells.notna() & ~cells.str.strip().isin(_BLANKS)
        elif cells.dtype.kind in "iuf" or (len(cells) and cells.isna().all()):
            filled = cells.notna()
        else:
            columns.append(Column(name, place, cells[:0], pd.Series(["?"], dtype="str"), 1.0))
            continue
        rows = np.flatnonzero(filled)
        rows = rows[:: len(rows) // SAMPLE_ROWS + 1]
        texts = [tidy_code(str(value)) for value in cells.iloc[rows].tolist()]
        sample = pd.Series(texts, rows, dtype="str")
        share = float(filled.mean()) if len(cells) else 0.0
        columns.append(Column(str(name), place, cells, sample[sample != ""], share))
    return columns
