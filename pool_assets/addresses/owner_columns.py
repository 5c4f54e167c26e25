"""Telling an owner's mailing address from the property's own, by where its rows point."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from pool_assets.addresses.column_values import Column
from pool_assets.addresses.normalising import street_key
from pool_assets.addresses.text import folded_words, split_lines
from pool_assets.project.ground import earth_centred_m

_BOX = re.compile(r"(?i).*\b(?:p\.? ?o\.? ?b(?:ox)?|post office box|box|pmb|drawer)\b\W*\d.*")
# Typing errors are rarer than this, and absent owners commoner.
_TELLING_SHARE = 0.02
_TELLING_STRAY_STREETS = (0.1, 0.6)
_LEAST_ROWS_TO_JUDGE_STREETS = 20
_ROWS = 1_500
_NEIGHBOURS = 12
_TOWN_M = 1_000
_BLOCK_M = 100


@dataclass(frozen=True)
class Neighbourhood:
    """Some rows of a file, side by side on the ground. `shapes` is None for a plain table."""

    shapes: np.ndarray | None
    count: int

    @cached_property
    def _nearest(self) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        """The rows round the file's middle one, and each one's nearest with their distances."""
        if self.shapes is None:
            # All are taken for neighbours, since a table of one area's parcels is of one place.
            places = np.zeros((min(self.count, _ROWS), 3))
            places[:, 0] = np.random.default_rng(0).random(len(places))
            rows = np.arange(len(places))
        else:
            corners = shapely.bounds(self.shapes)
            places = earth_centred_m(*((corners[:, :2] + corners[:, 2:]) / 2).T)
            rows = np.argsort(np.linalg.norm(places - places[self.count // 2], axis=1))[:_ROWS]
            places = places[rows]
        distances_m, near = KDTree(places).query(places, k=_NEIGHBOURS + 1)
        others = near != np.arange(len(rows))[:, None]
        return (
            pd.Index(rows),
            np.minimum(near, len(rows) - 1),
            np.where(others, distances_m, np.inf),
        )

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
        zone = places["postcode"].str.extract(r"^(\d{2})\d{3}", expand=False).fillna("")
        town, state, postcode = (
            self.strays(values, _TOWN_M, 0.25)
            for values in (city, places["region"].str.upper().str[:2], zone)
        )
        # Where nothing else points to owners, one odd column is more likely to be a mistake.
        far = state | postcode if owners_named else (state & town) | (postcode & (state | town))
        if town.mean() >= 0.1 and city[town].nunique() >= (1 if owners_named else 3):
            far |= town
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
        """The share of rows on a street that no neighbour is on."""
        if self.shapes is None or len(streets) < _LEAST_ROWS_TO_JUDGE_STREETS:
            return 0.0
        keys = streets.map(street_key)
        rare = keys.map(keys.value_counts()) <= max(2, len(keys) // 300)
        return float((self.strays(keys, _BLOCK_M, 0) & rare).mean())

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
        least, most = _TELLING_STRAY_STREETS
        if address.holds_lines and least <= self.stray_streets(places["street"]) <= most:
            return "many of its streets are not those of the neighbours"
        return ""


def holds_boxes(column: Column) -> bool:
    return column.matching(_BOX) >= 0.3


def following_places(address: Column, columns: Sequence[Column]) -> dict[str, Column]:
    """The city, region and postcode that come straight after an address, by name or by value."""
    found: dict[str, Column] = {}
    following = [c for c in columns if c.place > address.place and not c.is_blank]
    for at, column in enumerate(following):
        ours = place_field(column)
        following_field = place_field(following[at + 1]) if following[at + 1 :] else None
        if not (ours or found) and following_field in ("region", "postcode"):
            repeated = len(column.distinct) <= max(len(column.sample) / 2, 1)
            is_town = column.holds_words and repeated and column.common_types < 0.3
            ours = "city" if is_town and not column.says("unrelated", "name") else None
        if ours and ours not in found:
            found[ours] = column
        elif found or not _continues_address(column):
            break
    return found


def _continues_address(column: Column) -> bool:
    second_line = column.says("address") and column.name.rstrip()[-1:] in "234"
    return second_line or column.says("unit") or column.holds_units or column.holds_affixes


def place_field(column: Column) -> str | None:
    """Which of city, region, postcode and last_line a column holds."""
    if column.holds_last_lines:
        return "last_line"
    if column.says("postcode") and not column.holds_words:
        return "postcode"
    if column.says("city") and column.holds_words:
        return "city"
    if column.holds_regions and not column.says("type", "direction", "before", "after", "unit"):
        return "region" if column.says("region") or len(column.sample) > 2 else None
    few = len(column.distinct) <= len(column.sample) / 3
    nameless = not column.says("unrelated", "number", "key", "address", "street")
    return "postcode" if column.holds_postcodes and few and nameless else None
