"""Training examples: variants of a real town and of generated ones, with the right answers."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from pool_assets.addresses.linking.ranker import RankingState
from pool_assets.addresses.linking.scene import AddressPoints, Scene, Streets, Structures
from pool_assets.addresses.linking.training.layouts import suburb
from pool_assets.addresses.linking.training.towns import Town, noise
from pool_assets.project.progress import progress_bar

REAL_VARIANTS = 30
REAL_WEIGHT = 0.8
SUBURBS = 500
HAMLETS = 90


@dataclass(frozen=True)
class Example:
    """One variant of a town, with the right answers."""

    state: RankingState
    lot: np.ndarray
    address_lot: np.ndarray
    weight: np.ndarray
    is_real: bool

    def labels(self, stage: str) -> np.ndarray:
        scene = self.state.scene
        if stage == "same_lot":
            return (self.lot[scene.neighbours] == self.lot[:, None]) & scene.is_neighbour
        return (self.address_lot[scene.candidates] == self.lot[:, None]) & scene.is_candidate


def example(town: Town, *, is_real: bool, weight: float = 1) -> Example:
    addresses = town.addresses.drop_duplicates("place")
    structures = Structures.of(town.pools["place"].to_numpy(), town.buildings["shape"].to_numpy())
    scene = Scene.of(
        structures,
        AddressPoints.of(addresses["place"].to_numpy(), addresses["street"], addresses["number"]),
        Streets(town.streets),
    )
    lot = np.concatenate([town.pools["lot"], town.buildings["lot"]])
    # Terraces with no pool near them would teach much that no pool needs.
    by_pool = structures.is_pool[scene.neighbours].any(axis=1)
    weights = weight * np.where(structures.is_pool, 1, np.where(by_pool, 0.5, 0.1))
    if structures.is_pool.all():
        weights *= 2
    return Example(RankingState(scene), lot, addresses["lot"].to_numpy(), weights, is_real)


def vary(town: Town, number: int, random: np.random.Generator, on_roofs: float) -> Town:
    """The town as another survey might have it: other address points, layers and holes."""
    chance = random.random
    if (placing := (number * 0.618) % 1) < on_roofs:
        town = town.with_addresses_mid_lot() if placing < 0.1 else town.with_addresses_on_roofs()
    addresses, buildings, pools = town.addresses, town.buildings, town.pools
    blur_m = random.choice([0, 0, 1, 2.5])
    addresses = addresses.assign(place=addresses["place"] + noise(random, len(addresses), blur_m))
    if (numbering := chance()) < 0.1:
        addresses = addresses.assign(number="", street="")
    elif numbering < 0.2:
        addresses = addresses.assign(number=addresses["lot"].astype(str))
    addresses = addresses[chance(len(addresses)) > random.choice([0, 0, 0.01, 0.05])]
    if number % 5 < 2:
        buildings = buildings[:0]
    elif chance() < 0.4:
        is_small = shapely.area(buildings["shape"].to_numpy()) < 45
        lost = np.where(is_small, chance(), random.choice([0, 0.05, 0.2]))
        buildings = buildings[chance(len(buildings)) > lost]
    if chance() < 0.3:
        pools = pools.sample(frac=random.uniform(0.1, 0.7), random_state=random)
    streets = town.streets if number % 3 == 0 else town.streets[:0]
    town = replace(town, addresses=addresses, buildings=buildings, pools=pools, streets=streets)
    if (holes := chance()) < 0.45:
        town = town.without_blocks(random, random.uniform(0.1, 0.3))
    elif holes < 0.6:
        town = town.without_squares(random, random.uniform(0.05, 0.2), random.uniform(100, 300))
    return town.with_noisy_pools(random)


def examples(town: Town) -> list[Example]:
    random = np.random.default_rng(0)
    made = []
    for number in progress_bar(range(REAL_VARIANTS), "Varying the town"):
        scale = random.choice([random.uniform(0.55, 0.9), random.uniform(0.85, 1.15)])
        made.append(
            example(
                vary(town.transformed(scale), number, random, 0.35),
                is_real=True,
                weight=REAL_WEIGHT,
            )
        )
    for number in progress_bar(range(SUBURBS), "Generating suburbs"):
        made.append(example(vary(suburb(random), number, random, 0.45), is_real=False))
    for number in range(HAMLETS):
        town = vary(hamlet(suburb(random), random), number, random, 0.45)
        if len(town.addresses) and len(town.pools):
            made.append(example(town, is_real=False))
    return made


def hamlet(town: Town, random: np.random.Generator) -> Town:
    """A few lots with nothing round them."""
    places = town.addresses.set_index("lot")["place"]
    middle = town.pools["place"].iloc[0] if len(town.pools) else 0
    lots = (places - middle).abs().nsmallest(int(random.integers(4, 25))).index
    tables = {name: getattr(town, name) for name in ("pools", "addresses", "buildings")}
    return replace(town, **{name: rows[rows["lot"].isin(lots)] for name, rows in tables.items()})
