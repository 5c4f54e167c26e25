"""Labelled pairs of pictures, from a folder laid out like `naip_years`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.project.pairing import pair_nearest
from pool_assets.seasons.alignment import Alignment, in_metres, moved, pair_across
from pool_assets.seasons.evidence import UNMARKED_SCORE, WIDE_PX
from pool_assets.seasons.flights import Flight, places_of
from pool_assets.seasons.likeness import Picture

SCORING_CITY = "claremont"
LABEL_REACH_M = 6.0


@dataclass(frozen=True)
class Pairs:
    """A row for each pool marked in one year and each other year, and their two pictures."""

    rows: pd.DataFrame
    pools: Picture
    wide: Picture


def labelled_pairs(folder: Path, model: Model) -> Pairs:
    labels = pd.read_csv(folder / "pools.csv", keep_default_na=False)
    parts = [
        part
        for city, known in labels[labels["city"] != SCORING_CITY].groupby("city")
        for part in _city_pairs(sorted(folder.glob(f"{city}_20*")), known, model)
    ]
    rows, pools, wide = zip(*parts, strict=True)
    return Pairs(pd.concat(rows, ignore_index=True), np.concatenate(pools), np.concatenate(wide))


def _city_pairs(
    years: list[Path], labels: pd.DataFrame, model: Model
) -> Iterator[tuple[pd.DataFrame, Picture, Picture]]:
    if len(years) < 2:
        return
    flights = {}
    for year in years:
        imagery = open_imagery(year)
        flights[f"state_{year.name[-4:]}"] = Flight.of_scan(scan(imagery, model), imagery, "")
    for (state, own), (other_state, other) in permutations(flights.items(), 2):
        pools, found = (flight.marks[flight.marks["is_pool"]] for flight in (own, other))
        here = places_of(pools)
        alignment = Alignment.between(here, places_of(found))
        offsets_m, is_aligned = alignment.at(here)
        there = moved(here, offsets_m)
        label = pair_nearest(in_metres(here), in_metres(places_of(labels)), LABEL_REACH_M)
        partner = pair_across(here, places_of(other.marks), alignment)
        known = labels.iloc[label]
        rows = known[["city", "place"]].assign(
            is_spa=known["type"] == "spa",
            type=pools["type"].to_numpy(),
            state=known[state].to_numpy(),
            other_state=known[other_state].to_numpy(),
            score=pools["score"].to_numpy(),
            other_score=np.append(other.marks["score"], UNMARKED_SCORE)[partner],
            is_aligned=is_aligned,
        )
        told = ~rows[["state", "other_state"]].isin(["", "unsure"]).any(axis=1).to_numpy()
        kept = (label >= 0) & told & (rows["state"] != "none").to_numpy() & other.shows(there)
        yield rows[kept], own.pictures(here[kept]), other.pictures(there[kept], WIDE_PX)
