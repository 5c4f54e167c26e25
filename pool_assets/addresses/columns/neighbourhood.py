"""Signs that addresses are where owners get their post: boxes, faraway towns, stray streets."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.columns.values import Column
from pool_assets.addresses.normalising import street_words
from pool_assets.addresses.spellings import DIRECTIONS
from pool_assets.addresses.text import folded_words, split_lines
from pool_assets.project.ground import earth_centred_m

_BOX = re.compile(r"(?i).*\b(?:p\.? ?o\.? ?b(?:ox)?|post office box|box|pmb|drawer)\b\W*\d.*")
# Typing errors are rarer than this, and absent owners commoner.
_TELLING_SHARE = 0.02
_TELLING_STRAY_STREETS = (0.1, 0.6)
_LEAST_ROWS_TO_JUDGE_STREETS = 20
_ROWS = 1_500
_NEIGHBOURS = 12
_LEAST_NEIGHBOURS = 4
_TOWN_M = 1_000
_BLOCK_M = 100


@dataclass(frozen=True)
class Neighbourhood:
    """A file's rows as they lie side by side on the ground."""

    shapes: np.ndarray

    @property
    def count(self) -> int:
        return len(self.shapes)

    @property
    def holds_points(self) -> bool:
        return bool(shapely.get_dimensions(self.shapes[0]) == 0)

    @cached_property
    def _nearest(self) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        """The rows round the file's middle one, and each one's nearest with their distances."""
        corners = shapely.bounds(self.shapes)
        places = earth_centred_m(*((corners[:, :2] + corners[:, 2:]) / 2).T)
        rows = np.argsort(np.linalg.norm(places - places[self.count // 2], axis=1))[:_ROWS]
        # So few rows need no tree, and SciPy's takes longer to import than this takes to run.
        places = places[rows] - places[rows[0]]
        squares = places @ (-2 * places.T) + (places**2).sum(axis=1)
        np.fill_diagonal(squares, np.inf)
        near = squares.argpartition(min(_NEIGHBOURS, len(rows) - 1))[:, :_NEIGHBOURS].copy()
        distances_m = np.linalg.norm(places[near] - places[:, None], axis=2)
        is_itself = near == np.arange(len(rows))[:, None]
        return pd.Index(rows), near, np.where(is_itself, np.inf, distances_m)

    def values(self, column: Column | None) -> pd.Series:
        rows = self._nearest[0]
        return pd.Series(column.at(rows) if column else [""] * len(rows), dtype="str")

    def strays(self, values: pd.Series, reach_m: float, most_alike: float) -> np.ndarray:
        """Which rows have neighbours, of which no more than a share have the same value."""
        _, near, distances_m = self._nearest
        codes = values.mask(values == "").factorize()[0]
        known = (distances_m < reach_m) & (codes[near] >= 0)
        alike = (known & (codes[near] == codes[:, None])).sum(axis=1)
        return (codes >= 0) & known.any(axis=1) & (alike <= most_alike * known.sum(axis=1))

    def distant_towns(self, places: pd.DataFrame, *, owners_named: bool) -> str:
        """A town, state or postcode that is not its neighbours', if there are enough of those."""
        city = places["city"].map(lambda name: "".join(folded_words(name)))
        digits = 5 if owners_named else 2
        zone = places["postcode"].str.extract(r"^(\d{5})", expand=False).fillna("").str[:digits]
        town, state, postcode = (
            self.strays(values, _TOWN_M, 0.25)
            for values in (city, places["region"].str.upper().str[:2], zone)
        )
        # Where nothing else points to owners, one odd column is more likely to be a mistake.
        signs = np.sum([town, state, postcode], axis=0)
        many_towns = town.mean() >= 0.1 and city[town].nunique() >= 3
        far = signs >= (1 if owners_named or many_towns else 2)
        if not len(far) or far.mean() < _TELLING_SHARE:
            return ""
        return " ".join(filter(None, places[far].iloc[0][["city", "region", "postcode"]]))

    def places(self, address: Column | None, found: dict[str, Column]) -> pd.DataFrame:
        """Each row's street and place, from a one-line address and the columns that go with it."""
        lines = self.values(address) if address and address.holds_lines else self.values(None)
        if "last_line" in found:
            lines = lines.replace("", "1 Main St") + ", " + self.values(found["last_line"])
        parts = split_lines(lines)
        for part in parts.columns.intersection(list(found)):
            parts[part] = self.values(found[part])
        return parts

    def stray_streets(self, streets: pd.Series) -> float:
        """Of the rows in built-up blocks, the share on a street that no neighbour is on."""
        built_up = (self._nearest[2] < _BLOCK_M).sum(axis=1) >= _LEAST_NEIGHBOURS
        if built_up.sum() < _LEAST_ROWS_TO_JUDGE_STREETS:
            return 0.0
        keys = streets.map(_name_key)
        rare = keys.map(keys.value_counts()) <= max(2, len(keys) // 300)
        return float((self.strays(keys, _BLOCK_M, 0) & rare)[built_up].mean())

    def mailing_evidence(
        self, address: Column, found: dict[str, Column], *, owners_named: bool
    ) -> str:
        """Why a column's addresses look like those that owners get their post at, or ""."""
        boxes = address.sample[address.sample.map(lambda v: bool(_BOX.fullmatch(v[:300])))]
        if len(boxes) >= _TELLING_SHARE * len(address.sample) > 0:
            return f"it has post office boxes, such as {boxes.iloc[0]!r}"
        places = self.places(address, found)
        if town := self.distant_towns(places, owners_named=owners_named):
            return f"it has faraway towns, such as {town!r}"
        return ""

    def has_stray_streets(self, line: Column) -> bool:
        """If most rows stray, the points are made up or misplaced, which is another matter."""
        least, most = _TELLING_STRAY_STREETS
        return least <= self.stray_streets(self.places(line, {})["street"]) <= most


def _name_key(street: str) -> str:
    return "".join(word for word in street_words(street) if word not in DIRECTIONS)


def holds_boxes(column: Column) -> bool:
    return column.matching(_BOX) >= 0.3
