"""Generated neighbourhoods, used only to fit the ranker and never to score it.

One real town is too little to learn from. These range from tract housing, with wide houses in a
line and pools behind them, to loose estates where anything stands anywhere on its lot.
"""

import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.linking.plane import Places, Shapes, as_columns, centres, unit
from pool_assets.addresses.linking.training.street_plans import PLANNED, Style, street_plan
from pool_assets.addresses.linking.training.towns import Random, Town
from pool_assets.project.ground import Floats

POOL_TRIALS = 10


def neighbourhood(random: Random) -> Town:
    """A few blocks of built lots, with an address at the front of each."""
    style = Style.random(random)
    lots, streets = street_plan(style, random)
    site = _Builder(lots, style, random)
    houses, garages, sheds = site.houses(), site.outbuildings(large=True), site.outbuildings()
    buildings = pd.concat([houses, garages, sheds], ignore_index=True).assign(use="")
    pools, addresses = site.pools(garages), site.addresses(buildings)
    return Town(pools, addresses, buildings, lots, streets, is_planned=not site.is_loose)


class _Builder:
    """Builds on all lots at once. A spot is metres across a lot and (imaginary) back into it."""

    def __init__(self, lots: pd.DataFrame, style: Style, random: Random) -> None:
        self.lots, self.style, self.random, self.count = lots, style, random, len(lots)
        self.shapes, self.front = lots["shape"].to_numpy(), lots["front"].to_numpy()
        self.is_terrace, self.is_flats = lots[["is_terrace", "is_flats"]].to_numpy().T
        self.is_loose = style.kind not in PLANNED
        self.sides = lots[["left_side", "right_side"]].to_numpy().T
        self.across = -1j * unit(self.sides.sum(axis=0))
        points, lot = shapely.get_coordinates(self.shapes, return_index=True)
        spots = as_columns((points @ [1, 1j] - self.front[lot]) * self.across[lot].conj())
        starts = np.searchsorted(lot, np.arange(self.count))
        self.low, self.high = (
            bound.reduceat(spots, starts).T for bound in (np.minimum, np.maximum)
        )
        self.depth_m = self.high[1] - self.low[1]

        self.is_built = ~self._some(0.35 if self.is_loose else 0.05) | self.is_terrace
        self.house, self.house_size = self._site_houses()
        self.walls = self._turn(self._lot_direction(), 0.35 if self.is_loose else 0.05)
        self.footprints = self._polygons(
            self.house, self.house_size, self.walls, 0.6 if self.is_loose else 0.75
        )

    def houses(self) -> pd.DataFrame:
        return self._table(self.footprints, self.house, self.is_built)

    def outbuildings(self, *, large: bool = False) -> pd.DataFrame:
        """Sheds and garages, mostly by a fence; in old towns, some are as large as cottages."""
        is_old, uniform = self.style.kind == "old_town", self._uniform
        is_garage = large and not self.is_loose
        size = uniform(2.5, 7.5) + 1j * uniform(2.5, 9) + is_garage * (2.5 + 2.5j)
        size *= 1 + self._some(0.5 if is_old else 0.25) * uniform(0.25, 0.7)
        size = np.where(self.is_flats, self.house_size, size)
        across, back = self.random.beta(0.45, 0.45, (2, self.count))
        back = uniform(0.3, 1.2).clip(max=1) if is_garage else back
        spot = self._spot(
            across, back if self.is_loose or is_garage else back**0.5, size / 2 + 0.3 + 0.3j
        )
        shapes = self._polygons(spot, size, self._turn(self._lot_direction(), 0.1), 0)
        kept = self._some(0.9 if is_old else 0.45) | self.is_flats
        kept |= self._some(0.9 * (is_old and large))
        kept &= self.is_built & ~shapely.intersects(shapes, self.footprints)
        return self._table(shapes, spot, kept & ((spot.imag > self.house.imag) | self.is_loose))

    def pools(self, garages: pd.DataFrame) -> pd.DataFrame:
        """Of several spots clear of the house, by preference one near it, behind, or in the sun."""
        random, uniform = self.random, self._uniform
        scale = np.clip((self.style.width_m / 30) ** 0.4, 0.7, 1.2) * np.where(
            self.is_terrace, 0.6, 1
        )
        length_m = scale * uniform(6, 12.5)
        size = length_m + 1j * length_m * np.where(
            self._some(0.3), uniform(0.7, 1), uniform(0.4, 0.6)
        )
        is_deep = random.random(self.count) < 0.4
        size = np.where(is_deep, 1j * size.conj(), size)
        bunching = random.uniform(0.7, 1.8)
        across, back = random.beta(bunching, bunching, (2, POOL_TRIALS, self.count))
        spots = self._spot(
            across, back, size / 2 + random.uniform(0.5 if self.is_loose else 1.2, 2.5) * (1 + 1j)
        )
        places = self._on_ground(spots)
        points, garage = shapely.points(as_columns(places)), np.full(self.count, None)
        garage[garages["lot"]] = garages["shape"]
        gap_m, from_garage_m = (shapely.distance(points, to) for to in (self.footprints, garage))
        is_clear = np.fmin(gap_m, from_garage_m + 1) > np.minimum(size.real, size.imag) / 2 + 1
        # Some outbuildings are pool houses.
        gap_m = np.fmin(gap_m, from_garage_m + uniform(0, 25))
        is_clear &= shapely.contains_xy(self.shapes, places.real, places.imag)

        sun = random.uniform(0, 1.5) * np.exp(2j * np.pi * random.random()) * self.is_loose
        reach_m = (4, 14 + self.style.width_m / 5) if self.is_loose else (2, self.style.depth_m / 6)
        liking = -gap_m / random.uniform(*reach_m)
        liking += (spots.imag > self.house.imag) * (random.uniform(0, 2) if self.is_loose else 3.5)
        liking += (unit(places - self._on_ground(self.house)) * sun).real
        liking = np.where(is_clear, liking + random.gumbel(size=gap_m.shape), -99)
        spot, second = np.take_along_axis(spots, np.argsort(-liking, axis=0)[:2], axis=0)

        walls = np.where(random.random(self.count) < 0.55, self.walls, self._lot_direction())
        walls = self._turn(walls, 0.35)
        has_pool = self.is_built | (random.random(self.count) < 0.04)
        has_pool &= (random.random(self.count) < random.uniform(0.25, 0.95)) | self.is_flats
        has_two = has_pool & (is_clear.sum(axis=0) > 1) & (random.random(self.count) < 0.012)
        tables = [
            self._table(self._polygons(each, size, walls, 0.2), each, kept)
            for each, kept in ((spot, has_pool & is_clear.any(axis=0)), (second, has_two))
        ]
        return pd.concat(tables, ignore_index=True)

    def addresses(self, buildings: pd.DataFrame) -> pd.DataFrame:
        """One a lot, and more on the buildings of flats, duplexes and back cottages."""
        random, lots = self.random, self.lots
        spread = np.where(self._some(1), 0.47, random.choice([0.03, 0.15]))
        across = np.where(lots["is_flag"], 0.44, spread * self._uniform(-1, 1))
        setback_m = random.choice([-self.style.street_m / 4, 0, 0, 0, 0, 3])
        gate = self.front + lots["frontage"].to_numpy() * across + 1j * self.across * setback_m
        side_gate = lots["side_gate"].to_numpy()
        gate = np.where(self._some(0.8) & ~np.isnan(side_gate), side_gate, gate)
        middle = centres(self.shapes) @ [1, 1j]
        forward = 1j * self.house_size.imag * random.choice([0, 0, 0.25]) * self._uniform(0.3, 1.5)
        roof = np.where(
            self.is_built & ~self._some(0.05), self._on_ground(self.house - forward), middle
        )
        rear = self._on_ground(self._spot(self._uniform(0, 1), 1, 0j))
        fence = self._on_ground(
            self._spot(random.integers(2, size=self.count), self._uniform(0, 1), 0j)
        )
        kind = random.choice(4, self.count, p=[0.35, 0.4, 0.12, 0.13])
        stray = np.choose(kind, [roof, middle, rear, fence])
        table = lots[["number", "street"]].assign(
            place=np.where(self._some(0.22), stray, gate), roof=roof, middle=middle, lot=lots.index
        )
        has_more = self._some(0.15 if self.style.kind == "old_town" else 0.01)
        more = np.where(self.is_flats, 5, has_more * (random.random(self.count) < 0.6))
        homes = buildings.loc[buildings.index.repeat(more[buildings["lot"]])]
        spread_m = np.sqrt(shapely.area(homes["shape"].to_numpy())) / 3
        doors = homes["place"].to_numpy() + spread_m * (
            random.uniform(-1, 1, (len(homes), 2)) @ [1, 1j]
        )
        table = pd.concat([table, table.iloc[homes["lot"]].assign(roof=doors)], ignore_index=True)
        is_listed = self.is_built | (random.random() < 0.7)
        return table[is_listed[table["lot"]]]

    def _site_houses(self) -> tuple[Places, Places]:
        random, uniform, depth_m = self.random, self._uniform, self.depth_m
        if self.is_loose:
            size = (uniform(8, 20) + 1j * uniform(8, 17)) * random.uniform(0.85, 1.25)
            back = random.beta(2, random.uniform(1.8, 4), self.count)
        else:
            size = uniform(14, 32) + 1j * uniform(9, 22)
            setback_m = random.uniform(4, 11) + np.abs(
                random.normal(0, random.uniform(0.5, 4), self.count)
            )
            back = np.minimum(setback_m / np.maximum(depth_m - size.imag, 1), 0.6)
        back = np.where(self.is_terrace, 0.2, back)
        long_m = np.minimum(np.where(self.is_terrace, 11, size.imag), 0.5 * depth_m)
        left, right = (self._spot(end, back, 0.5j * (long_m + 2)).real for end in (0, 1))
        room_m = np.maximum(right - left - np.where(self.is_terrace, 0, uniform(2, 7)), 4)
        size = np.where(self.is_flats, 0.9 * room_m, np.minimum(size.real, room_m)) + 1j * long_m
        margin = np.where(self.is_terrace, 1j, 1 + 1j)
        return self._spot(random.beta(1.6, 1.6, self.count), back, size / 2 + margin), size

    def _spot(
        self, across: np.ndarray | int, back: Floats | int, margin: Places | complex
    ) -> Places:
        """The spot at these shares of the room that is left within a margin of the lot lines."""
        back_m = self.low[1] + margin.imag + back * (self.depth_m - 2 * margin.imag)
        half = self.lots["frontage"].to_numpy() * self.across.conj() / 2
        lines = [
            corner.real + (back_m - corner.imag) * side.real / np.maximum(side.imag, 0.3)
            for corner, side in zip((-half, half), self.sides * self.across.conj(), strict=True)
        ]
        left = np.maximum(np.minimum(*lines), self.low[0]) + margin.real
        right = np.minimum(np.maximum(*lines), self.high[0]) - margin.real
        return left + np.where(right > left, across, 0.5) * (right - left) + 1j * back_m

    def _lot_direction(self) -> Places:
        """Square to one of the side fences, or to the street."""
        options = [*(-1j * self.sides), unit(self.lots["frontage"].to_numpy())]
        chosen = np.choose(self.random.choice(3, self.count, p=[0.4, 0.4, 0.2]), options)
        return np.where(np.abs(chosen) > 0.5, chosen, self.across)

    def _turn(self, direction: Places, most_askew: float) -> Places:
        askew = self._some(most_askew) * ~self.is_terrace * self._uniform(-0.8, 0.8)
        return direction * np.exp(1j * (askew + self.random.normal(0, 0.025, self.count)))

    def _polygons(self, spots: Places, size: Places, walls: Places, most_notch: float) -> Shapes:
        """Rectangles with a corner cut out."""
        x, y = 0.5 - self._uniform(0, most_notch), 0.5 - self._uniform(0, most_notch)
        half = np.full(self.count, 0.5)
        flips = self.random.choice([-1, 1], (2, self.count))
        ring = np.array([-half, half, half, x, x, -half]) * size.real * flips[0]
        ring = ring + 1j * np.array([-half, -half, y, y, half, half]) * size.imag * flips[1]
        return shapely.polygons(as_columns((self._on_ground(spots) + walls * ring).T))

    def _table(self, shapes: Shapes, spots: Places, kept: np.ndarray) -> pd.DataFrame:
        places = self._on_ground(spots)
        kept = kept & shapely.contains_xy(self.shapes, places.real, places.imag)
        return pd.DataFrame({"shape": shapes, "place": places, "lot": self.lots.index})[kept]

    def _on_ground(self, spots: Places) -> Places:
        return self.front + self.across * spots

    def _uniform(self, low: float, high: float) -> Floats:
        return self.random.uniform(low, high, self.count)

    def _some(self, most: float) -> np.ndarray:
        """Flags for a share of the lots, which is itself random up to `most`."""
        return self.random.random(self.count) < self.random.uniform(0, most)
