"""Lists of addresses never to deliver: customers, people who opted out, and returned mail.

A lost lead costs little and a letter to an opt-out costs much, so doubt counts as a match.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pool_assets.addresses.address_lists import read_entries
from pool_assets.addresses.normalising import street_key
from pool_assets.addresses.text import split_lines
from pool_assets.delivery.address_variants import Reading, listed_readings, readings
from pool_assets.delivery.columns import PARTS
from pool_assets.delivery.street_matching import MOST_EDITS, Name, Street, parse_street
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project


def list_sources(project: Project, *areas: str) -> dict[str, dict[str, str]]:
    """The project's own lists and those of the areas, each with its area's column names."""
    settings = project.settings()
    sources: dict[str, dict[str, str]] = {}
    for name in areas:
        area = settings.area(name)
        both = area.model_copy(update={"suppress": settings.delivery.suppress + area.suppress})
        for source in both.anchored(project.root).suppress:
            sources[source] = sources.get(source, {}) | area.columns
    return sources


class _Address(NamedTuple):
    """One reading of a table's row."""

    row: int
    reading: Reading
    street: Street
    town: str
    postcode: str

    def is_apart(self, other: _Address) -> bool:
        """A part that either side lacks agrees. Towns go by many names, so one never decides."""
        units = set(self.reading.unit.split()), set(other.reading.unit.split())
        elsewhere = _other_postcode(self.postcode, other.postcode)
        return (
            (self.reading.in_range and other.reading.in_range)  # 37-12 and 37-14 are two homes
            or not (units[0] <= units[1] or units[1] <= units[0])
            or self.street.faces_away(other.street)
            or (elsewhere and not _agree(self.town, other.town))
        )


class Suppression:
    """The lists' addresses, indexed by house number.

    An entry that is `known`, with its number, to be a real address is no slip for another.
    """

    def __init__(self, entries: pd.DataFrame, sources: tuple[str, ...] = ()) -> None:
        self.entries, self.sources = entries.reset_index(drop=True), sources
        self.known = set[tuple[int, str]]()
        self._by_key: dict[tuple[str, str], list[_Address]] = defaultdict(list)
        self._by_start: dict[tuple[str, str], list[_Address]] = defaultdict(list)
        self._by_number: dict[str, list[_Address]] = defaultdict(list)
        for entry in _addresses(self.entries, listed=True):
            number, street = entry.reading.number, entry.street
            self._by_number[number].append(entry)
            for key in street.keys:
                self._by_key[number, key].append(entry)
            for start in street.starts:
                self._by_start[number, start].append(entry)

    @classmethod
    def load(cls, sources: Mapping[str, Mapping[str, str]]) -> Self:
        """A list that cannot be read, or has a row that cannot be understood, is an error."""
        try:
            lists = [read_entries(s, columns).assign(source=s) for s, columns in sources.items()]
        except InputError as error:
            message = f"Nothing is delivered without the suppression list. {error}"
            raise type(error)(message) from None
        return cls(pd.concat(lists) if lists else pd.DataFrame(columns=PARTS), tuple(sources))

    def recognise(self, addresses: pd.DataFrame | None) -> Self:
        """Note which entries are among these real addresses, with a pool or without."""
        for home in self._candidates(addresses):
            self.known.update(_confirmed(home, self._same(home)))
        return self

    def pairs(self, addresses: pd.DataFrame) -> pd.DataFrame:
        """Each `entry` with each `row` of the addresses that it suppresses, and if only `near`."""
        homes = list(self._candidates(addresses))
        known = self.known.copy()
        near: dict[tuple[int, int], bool] = {}
        for home in homes:
            same = self._same(home)
            near.update(((entry.row, home.row), False) for entry in same)
            known.update(_confirmed(home, same))

        @cache
        def unknown(number: str) -> tuple[list[str], list[tuple[Name, _Address]]]:
            entries = (e for e in self._by_number[number] if (e.row, number) not in known)
            named = [
                (name, e) for e in entries if not e.reading.strained for name in e.street.names
            ]
            return [name.text for name, _ in named], named

        for home in homes:
            texts, named = unknown(home.reading.number)
            for name in home.street.names if texts else ():
                for _, edits, place in process.extract(
                    name.text, texts, scorer=OSA.distance, score_cutoff=MOST_EDITS, limit=None
                ):
                    listed_name, entry = named[place]
                    # Another street with another postcode is no slip, even in the same town.
                    apart = _other_postcode(entry.postcode, home.postcode) or entry.is_apart(home)
                    if not apart and name.is_near(listed_name, edits):
                        near.setdefault((entry.row, home.row), True)
        found = [(*pair, is_near) for pair, is_near in near.items()]
        kinds = {"entry": int, "row": int, "near": bool}
        return pd.DataFrame(found, columns=list(kinds)).astype(kinds)

    def matches(self, addresses: pd.DataFrame) -> np.ndarray:
        """Which addresses are on a list, or nearly."""
        return np.isin(np.arange(len(addresses)), self.pairs(addresses)["row"])

    def hide_others(self, pools: pd.DataFrame, records: pd.DataFrame | None) -> pd.DataFrame:
        """Blank each runner-up's or owner's address that is not known to be off the lists."""
        if self.entries.empty:
            return pools
        shown = np.zeros(len(pools), bool)
        if records is not None:
            named = records[records["address_id"].isin(pools["runner_up_id"].unique())]
            shown = pools["runner_up_id"].isin(named["address_id"][~self.matches(named)])
        if "owner_address" in pools:
            owners = pools["owner_address"]
            pools = pools.assign(owner_address=owners.mask(self.matches(split_lines(owners)), ""))
        return pools.assign(
            runner_up_address=pools["runner_up_address"].where(shown, ""),
            runner_up_confidence=pools["runner_up_confidence"].where(shown),
        )

    def _candidates(self, addresses: pd.DataFrame | None) -> Iterator[_Address]:
        if addresses is None or self.entries.empty:
            return iter(())
        if "filled_parts" in addresses:  # a filled postcode is a guess
            guessed = addresses["filled_parts"].str.contains("postcode")
            addresses = addresses.assign(postcode=addresses["postcode"].mask(guessed, ""))
        homes = _addresses(addresses, listed=False)
        return (home for home in homes if home.reading.number in self._by_number)

    def _same(self, home: _Address) -> list[_Address]:
        number, street = home.reading.number, home.street
        # "12 Main Salem" has the town in place of the type.
        with_town = [name.text + home.town for name in street.names] if home.town else []
        entries = [
            *(
                e
                for key in (*street.keys, *with_town)
                for e in self._by_start.get((number, key), ())
            ),
            *(e for start in street.starts for e in self._by_key.get((number, start), ())),
        ]
        return [entry for entry in entries if not entry.is_apart(home)]


def _confirmed(home: _Address, entries: list[_Address]) -> Iterator[tuple[int, str]]:
    """The entries that surely mean this home, and not its namesake in another town."""
    for entry in entries:
        if not _differ(entry.town, home.town) or _agree(entry.postcode, home.postcode):
            yield entry.row, home.reading.number


def _addresses(table: pd.DataFrame, *, listed: bool) -> Iterator[_Address]:
    columns = (table[part].tolist() for part in PARTS)
    for row, (number, street, unit, city, _, postcode) in enumerate(zip(*columns, strict=True)):
        town, code = _town_key(city), _postcode_key(postcode)
        for reading in (listed_readings if listed else readings)(number, street, unit):
            yield _Address(row, reading, parse_street(reading.street, listed=listed), town, code)


_town_key = lru_cache(maxsize=65_536)(street_key)


@lru_cache(maxsize=65_536)
def _postcode_key(postcode: str) -> str:
    """Without a ZIP code's last four digits or a state before it. 99999 stands for none."""
    plain = re.sub(r"^[A-Z]{2} (?=\d{5})|(?<=\d{3})-\d*$|\W", "", postcode.upper())
    return re.sub(r"^(\d{3,5})\d{4}$|^(?:0+|9{5})$", r"\1", plain)


def _other_postcode(ours: str, theirs: str) -> bool:
    """A code of another form is a slip, a gate's code, or has lost its zeros, and says nothing."""
    alike = len(ours) == len(theirs) or (ours[:1].isalpha() and theirs[:1].isalpha())
    return alike and ours != theirs


def _differ(ours: str, theirs: str) -> bool:
    return bool(ours and theirs and ours != theirs)


def _agree(ours: str, theirs: str) -> bool:
    return bool(ours and ours == theirs)
