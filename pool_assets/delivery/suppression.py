"""Lists of addresses never to deliver: customers, and people who opted out.

A lost lead costs little and a letter to an opt-out costs much, so doubt counts as a match.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pool_assets.addresses.address_lists import read_address_list
from pool_assets.addresses.normalising import address_key, street_words
from pool_assets.addresses.spellings import DIRECTIONS, STREET_TYPES
from pool_assets.addresses.text import folded_words, map_distinct
from pool_assets.delivery.address_variants import numbers_within, with_second_number, without_town
from pool_assets.delivery.columns import PARTS
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project

_POST_BOX = r"(?i)^\W*(?:p\W*o\W*box|post\W*(?:office\W*)?box|box)\W*\d"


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


@dataclass(frozen=True)
class Suppression:
    listed: pd.DataFrame
    entries: pd.DataFrame

    @classmethod
    def of(cls, addresses: pd.DataFrame) -> Self:
        listed = addresses[PARTS].reset_index(drop=True)
        listed = pd.concat([listed, with_second_number(listed)], ignore_index=True)
        return cls(listed, _entries(listed))

    @classmethod
    def load(cls, sources: Mapping[str, Mapping[str, str]]) -> Self:
        """A list that cannot be read, or has a row that cannot be understood, is an error."""
        lists = [_read_list(source, columns) for source, columns in sources.items()]
        return cls.of(pd.concat(lists)) if lists else cls(pd.DataFrame(), pd.DataFrame())

    def matches(self, addresses: pd.DataFrame) -> np.ndarray:
        """Which addresses are on a list.

        The numbers must agree, and one street's words must start the other's. A part that either
        side lacks counts as agreeing. A town alone never tells two homes apart, since towns go by
        many names, but a postcode does unless the towns agree.
        """
        matched = np.zeros(len(addresses), bool)
        if self.entries.empty:
            return matched
        if "filled_parts" in addresses:  # a map's postcode is a guess
            guessed = addresses["filled_parts"].str.contains("postcode")
            addresses = addresses.assign(postcode=addresses["postcode"].mask(guessed, ""))
        rows, listed = _comparable(addresses), self.entries
        if len(cut := without_town(self.listed, addresses["city"].unique())):
            listed = pd.concat([listed, _entries(cut)])
        sides = ((rows[rows["whole"]], listed), (rows[~rows["whole"]], listed[listed["whole"]]))
        pairs = pd.concat(
            ours.merge(theirs, on=["number", "street"], suffixes=("", "_listed"))
            for ours, theirs in sides
        ).reset_index()

        def differ(part: str) -> pd.Series:
            ours, theirs = pairs[part], pairs[f"{part}_listed"]
            return (ours != "") & (theirs != "") & (ours != theirs)

        same_town = (pairs["city"] != "") & (pairs["city"] == pairs["city_listed"])
        elsewhere = differ("unit") | differ("direction") | (differ("postcode") & ~same_town)
        # In Queens, 37-12 and 37-14 are two homes.
        elsewhere |= pairs["in_range"] & pairs["in_range_listed"]
        matched[pairs["row"][~elsewhere]] = True
        return matched

    def hide_runners_up(self, pools: pd.DataFrame, records: pd.DataFrame | None) -> pd.DataFrame:
        """Blank each runner-up address that is not known to be off the lists."""
        if self.entries.empty:
            return pools
        shown = np.zeros(len(pools), bool)
        if records is not None:
            named = records[records["address_id"].isin(pools["runner_up_id"].unique())]
            shown = pools["runner_up_id"].isin(named["address_id"][~self.matches(named)])
        return pools.assign(
            runner_up_address=pools["runner_up_address"].where(shown, ""),
            runner_up_confidence=pools["runner_up_confidence"].where(shown),
        )


def _entries(listed: pd.DataFrame) -> pd.DataFrame:
    return _comparable(listed).drop(columns="row").drop_duplicates()


def _comparable(addresses: pd.DataFrame) -> pd.DataFrame:
    """Each address once for every way to read its number and every start of its street."""
    addresses = addresses[PARTS].reset_index(drop=True)
    is_pair = addresses["number"].str.contains(r"\d\D+\d")
    within = addresses["number"][is_pair].map(numbers_within).explode().dropna().astype(str)
    members = addresses.loc[within.index].assign(number=within.array, in_range=True)
    addresses = pd.concat([addresses.assign(in_range=False), members]).reset_index(names="row")
    blank = pd.Series("", addresses.index, dtype=str)
    # "12 Main St, Apt B" is often written "12B Main St".
    unit = address_key(blank + "0", blank, addresses["unit"]).str.removeprefix("0||")
    lettered = unit.str.fullmatch("[a-z]")
    number = address_key(addresses["number"], blank, blank).str.removesuffix("||")
    postcode = addresses["postcode"].str.upper().str.replace(r"\W", "", regex=True)
    rows = pd.DataFrame(
        {
            "row": addresses["row"],
            "in_range": addresses["in_range"],
            "number": number,
            "written": addresses["street"],
            "unit": unit,
            "city": map_distinct(addresses["city"], lambda city: "".join(folded_words(city))),
            # Without a ZIP code's last four digits, or the zeros that spreadsheets drop.
            "postcode": postcode.str.replace(r"^(\d{3,5})\d{4}$", r"\1", regex=True).str.lstrip(
                "0"
            ),
        }
    )
    rows = pd.concat([rows, rows.assign(number=number + " " + unit, unit="")[lettered]])
    starts = pd.DataFrame(
        [(street, *start) for street in rows["written"].unique() for start in _starts(street)],
        columns=["written", "street", "direction", "whole"],
    ).astype({"written": str, "street": str, "direction": str, "whole": bool})
    return rows.merge(starts, on="written").drop(columns="written")


def _starts(street: str) -> Iterator[tuple[str, str, bool]]:
    """Each run of a street's first words, its compass direction, and whether the run is all.

    So "Main" and "Main St Redlands" both meet "N Main St", and "Main Ave" does not.
    """
    words = street_words(street)
    direction = ""
    for end, inner in ((-1, -2), (0, 1)):
        # In "North St" and "Avenue E" the direction is the name.
        while len(words) > 1 and words[end] in DIRECTIONS:
            if len(words) == 2 and words[inner] in STREET_TYPES:
                break
            direction += DIRECTIONS[words.pop(end)]
    for count in range(1, len(words) + 1):
        yield "".join(words[:count]), "".join(sorted(direction)), count == len(words)


def _read_list(source: str, columns: Mapping[str, str]) -> pd.DataFrame:
    try:
        listed = read_address_list(source, columns)[PARTS]
    except InputError as error:
        raise InputError(f"Nothing is delivered without the suppression list. {error}") from None
    # No pool's address is a post office box.
    listed = listed[~listed["street"].str.contains(_POST_BOX)]
    unclear = listed[(listed["number"] == "") | (listed["street"] == "")]
    if len(unclear):
        examples = "; ".join(" ".join(filter(None, row)) for row in unclear.head(3).to_numpy())
        raise InputError(
            f"The suppression list {source} has {len(unclear):,} rows without both a house number "
            f"and a street, such as: {examples}. Those homes could be mailed by mistake, so "
            "nothing is delivered. Complete or remove the rows."
        )
    return listed
