"""Training examples: variants of a real town and of generated ones, with the right answers."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from pool_assets.addresses.linking.geometry_features import GeometryFeatures
from pool_assets.addresses.linking.ranker import RankingState
from pool_assets.addresses.linking.scene import AddressPoints, Scene, Streets, Structures
from pool_assets.addresses.linking.training.layouts import neighbourhood
from pool_assets.addresses.linking.training.towns import Random, Town, noise
from pool_assets.project.progress import progress_bar

VARIANTS_A_NEIGHBOURHOOD = 3
# Small towns are laid side by side, this far apart, as one large scene is quicker to work on.
TOWNS_A_SCENE = 32
APART_M = 20_000


@dataclass(frozen=True)
class Example:
    """A scene, with the lot of each structure and address, and each structure's weight."""

    state: RankingState
    lot: np.ndarray
    address_lot: np.ndarray
    weight: np.ndarray

    def labels(self, stage: str) -> np.ndarray:
        scene = self.state.scene
        if stage == "same_lot":
            return (self.lot[scene.neighbours] == self.lot[:, None]) & scene.is_neighbour
        return (self.address_lot[scene.candidates] == self.lot[:, None]) & scene.is_candidate


def real_examples(town: Town, variants: int, random: Random) -> list[Example]:
    scales = np.exp(random.uniform(np.log(0.55), np.log(1.2), variants))
    return [
        _example([vary(town.scaled(scale), random)])
        for scale in progress_bar(scales, "Varying the town")
    ]


def generated_examples(neighbourhoods: int, random: Random) -> list[Example]:
    examples, towns = [], []
    for number in progress_bar(range(neighbourhoods), "Generating neighbourhoods"):
        town = neighbourhood(random)
        towns += [vary(town, random) for _ in range(VARIANTS_A_NEIGHBOURHOOD)]
        towns.append(vary(_hamlet(town, random), random))
        if len(towns) >= TOWNS_A_SCENE or number == neighbourhoods - 1:
            examples.append(_example(towns))
            towns = []
    return examples


def vary(town: Town, random: Random) -> Town:
    """The town as another survey might have it: other address points, layers and holes."""
    chance = random.random
    # North American files mostly have their points on the roof or in the middle of the parcel.
    shares = [0.3, 0.53, 0.17] if town.is_planned else [0.66, 0.28, 0.06]
    placing = random.choice(["place", "roof", "middle"], p=shares)
    addresses, buildings, pools = town.addresses, town.buildings, town.pools
    blur = noise(random, len(addresses), float(random.choice([0, 0, 0.7, 2])))
    addresses = addresses.assign(place=addresses[placing] + blur)
    if (numbering := chance()) < 0.05:
        addresses = addresses.assign(number="", street="")
    elif numbering < 0.1:
        numbers = random.permutation(len(town.lots))[addresses["lot"]]
        addresses = addresses.assign(number=numbers.astype(str))
    elif numbering < 0.3:
        is_misfiled = chance(len(addresses)) < 0.06
        addresses = addresses.assign(street=addresses["street"].mask(is_misfiled, "Cross Street"))
    is_missing = chance(len(town.lots)) < random.choice([0, 0.02, 0.04, 0.08, 0.15])
    addresses = addresses[~is_missing[addresses["lot"]]]
    if chance() < 0.35:
        buildings = buildings[:0]
    elif chance() < 0.4:
        is_small = shapely.area(buildings["shape"].to_numpy()) < 45
        lost = np.where(is_small, chance(), random.choice([0, 0.05, 0.2]))
        buildings = buildings[chance(len(buildings)) > lost]
    if chance() < 0.3:
        pools = pools[chance(len(pools)) < random.uniform(0.1, 0.7)]
    outlined = chance(len(pools)) < random.choice([0, 0.97])
    pools = pools.assign(shape=np.where(outlined, pools["shape"], None))
    streets = town.streets if chance() < (0.45 if len(buildings) else 0.25) else town.streets[:0]
    town = replace(town, addresses=addresses, buildings=buildings, pools=pools, streets=streets)
    if (holes := chance()) < 0.3:
        town = town.without_blocks(random, random.uniform(0.1, 0.3))
    elif holes < 0.4:
        town = town.without_squares(random, random.uniform(0.05, 0.2), random.uniform(100, 300))
    return town.with_noisy_pools(random)


def _hamlet(town: Town, random: Random) -> Town:
    """A few lots with nothing round them."""
    fronts = town.lots["front"].to_numpy()
    nearest = np.argsort(np.abs(fronts - random.choice(fronts)))
    return town.on_lots(nearest[: int(np.exp(random.uniform(0.5, 3.3)))])


def _example(towns: list[Town]) -> Example:
    towns = [town for town in towns if len(town.addresses) and len(town.pools)]
    town = Town.side_by_side(towns, APART_M)
    points = town.addresses.drop_duplicates("place")
    structures = Structures.of(
        town.pools["place"].to_numpy(),
        town.pools["shape"].to_numpy(),
        town.buildings["shape"].to_numpy(),
    )
    addresses = AddressPoints.of(points["place"].to_numpy(), points["street"], points["number"])
    scene = Scene.of(structures, addresses, Streets(town.streets))
    # Terraces with no pool near them would teach much that no pool needs.
    by_pool = structures.is_pool[scene.neighbours].any(axis=1)
    weight = np.where(structures.is_pool, 1, np.where(by_pool, 0.6, 0.15))
    lot = np.concatenate([town.pools["lot"], town.buildings["lot"]])
    return Example(RankingState(GeometryFeatures(scene)), lot, points["lot"].to_numpy(), weight)
