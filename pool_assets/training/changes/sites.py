"""Places in the openly licensed sets, each with an aligned picture from every year it was flown."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from pool_assets.detector import marks as detector_marks
from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.seasons.flights import Flight
from pool_assets.seasons.measures import water_masks
from pool_assets.seasons.pictures import PIXEL_M, SEARCH_PX, Pictures, aligned
from pool_assets.seasons.places import is_near, moved, places_of
from pool_assets.training.open_sources import chip_number, read_open_chips
from pool_assets.training.scenes import CONDITION, OPTIONAL, TYPE

FOLDS = (("chico", "santa_monica"), ("long_beach", "palm_springs"))
"""Each trains one network, and tests the other. Claremont is in neither, to score on."""
SITE_PX = 80
# The states of places that have no label.
GARDEN, FALSE_MARK = "garden", "false_mark"
_SCORING_CHIPS = {"ucmerced": 55, "swiss": np.inf, "south_tyrol": np.inf}


@dataclass(frozen=True)
class City:
    name: str
    pools: pd.DataFrame
    """Its rows of `pools.csv`."""
    flights: dict[str, Flight]
    """By year."""


@dataclass(frozen=True)
class Sites:
    rows: pd.DataFrame
    """For each picture: its `city`, `site`, and the pool's `type` and `state`."""
    pictures: Pictures
    """RGB, then a fourth channel that is 255 on the pool's water."""

    def of(self, cities: tuple[str, ...]) -> "Sites":
        """With the chips that belong to no city."""
        kept = self.rows["city"].isin(["", *cities]).to_numpy()
        return Sites(self.rows[kept].reset_index(drop=True), self.pictures[kept])


def read_cities(data: Path, model: Model) -> list[City]:
    """The cities that are trained on and were flown more than once, as `model` scans them."""
    labels, cities = pd.read_csv(data / "naip_years" / "pools.csv", keep_default_na=False), []
    for name in chain(*FOLDS):
        years = {
            folder.name[-4:]: open_imagery(folder)
            for folder in sorted((data / "naip_years").glob(f"{name}_20*"))
        }
        flights = {year: Flight.of_scan(scan(each, model), each) for year, each in years.items()}
        cities.append(City(name, labels[labels["city"] == name], flights))
    return cities


def read_sites(data: Path, cities: list[City]) -> Sites:
    parts = [*_single_pictures(data / "open_chips"), *chain(*map(_years_of_city, cities))]
    return _with_water(parts)


def sites_of_city(city: City, gardens_per_pool: int) -> Sites:
    return _with_water([*_years_of_city(city, gardens_per_pool)])


def _with_water(parts: list[tuple[pd.DataFrame, Pictures]]) -> Sites:
    rows = pd.concat([rows for rows, _ in parts], ignore_index=True)
    pictures = np.concatenate([pictures for _, pictures in parts])
    water = np.zeros((*pictures.shape[:3], 1), np.uint8)
    is_pool = ~rows["state"].isin([GARDEN, FALSE_MARK, "none"])
    water[is_pool, ..., 0] = 255 * water_masks(pictures[is_pool])
    return Sites(rows, np.concatenate([pictures, water], axis=3))


def _years_of_city(
    city: City, gardens_per_pool: int = 5
) -> Iterator[tuple[pd.DataFrame, Pictures]]:
    known, last = places_of(city.pools), [*city.flights.values()][-1]
    gardens = np.repeat(known, gardens_per_pool, axis=0)
    gardens = moved(gardens, np.random.default_rng(0).normal(0, 30, gardens.shape))
    others = pd.concat(
        [
            pd.DataFrame(gardens[~is_near(gardens, known, 12)], columns=["lon", "lat"]),
            *(each.marks[["lon", "lat"]].assign(marked_in=y) for y, each in city.flights.items()),
        ]
    )
    others = others[~is_near(places_of(others), known, 8) & last.shows(places_of(others))]
    sites = pd.concat([city.pools, others], ignore_index=True)

    reference = last.pictures(places_of(sites), SITE_PX)
    for year, flight in city.flights.items():
        wide = flight.pictures(places_of(sites), SITE_PX + 2 * SEARCH_PX)
        pictures, _ = aligned(reference, wide, np.zeros(len(wide), bool))
        unlabelled = np.where(sites["marked_in"] == year, FALSE_MARK, GARDEN)
        states = sites[f"state_{year}"].where(sites["city"].notna(), unlabelled)
        rows = sites[["type"]].assign(city=city.name, site=sites.index, state=states)
        told = ~states.isin(["", "unsure"]).to_numpy()
        yield rows[told], pictures[told]


def _single_pictures(folder: Path) -> Iterator[tuple[pd.DataFrame, Pictures]]:
    """Pools that were flown once. They add sharper imagery, and more covers."""
    labels = pd.read_csv(folder / "pools.csv")
    numbers = {chip_number(Path(file)) for file in labels["file"]}
    shrink = detector_marks.PIXEL_M / PIXEL_M
    for source, first_scored in _SCORING_CHIPS.items():
        wanted = {number for number in numbers if number < first_scored}
        for path, scene in read_open_chips(folder, source, wanted.__contains__).items():
            if not len(pools := scene.pools[scene.pools[:, OPTIONAL] != 1]):
                continue
            small = cv2.resize(scene.pixels, None, None, shrink, shrink, cv2.INTER_AREA)
            small = np.pad(small, [(SITE_PX,) * 2, (SITE_PX,) * 2, (0, 0)], "reflect")
            middles = (pools[:, :2] * shrink + SITE_PX - 0.5).tolist()
            rows = {
                "type": np.take(detector_marks.POOL_TYPES, pools[:, TYPE].astype(int)),
                "state": np.take(detector_marks.CONDITIONS, pools[:, CONDITION].astype(int)),
                "site": [f"{path.stem} {number}" for number in range(len(pools))],
            }
            yield (
                pd.DataFrame(rows).assign(city=""),
                np.stack([cv2.getRectSubPix(small, (SITE_PX, SITE_PX), at) for at in middles]),
            )
