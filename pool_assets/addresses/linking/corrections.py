"""Corrections to the ranker's chances, which are tables of pools × candidates."""

import numpy as np

from pool_assets.addresses.linking.geometry_features import GeometryFeatures
from pool_assets.addresses.linking.lots import Lots
from pool_assets.addresses.linking.plane import Flags, Places, Rows, unit
from pool_assets.project.ground import Floats

ON_OTHER_PARCEL_ODDS = 0.1
GARDEN_DEPTHS_M = (19.0, 20.5)
HOUSE_M2 = 85.0
# The ranker's odds for a pool by its house's wall are too low by this factor, which fades with the
# distance from the pool's centre. Such links were right nine times in ten on labelled towns.
BY_WALL_ODDS, BY_WALL_M, BY_WALL_CHANCE = 3.0, (9.0, 13.0), 0.9
# So were those where every other house is this much further off, unless the ranker all but ruled
# them out. What it doubted there was mostly a pool house or a garage.
RIVAL_RATIO, RIVAL_MARGIN_M, UNLIKELY = 1.5, 5.0, 0.1
COTTAGE_SHARE = 0.6


def discount_parcelled(chance: Floats, record: Rows, lots: Lots) -> Floats:
    """These pools are on no parcel, so an address that is on one is seldom theirs."""
    distinct, where = np.unique(record, return_inverse=True)
    lost = chance * lots.has_lot(distinct)[where] * (1 - ON_OTHER_PARCEL_ODDS)
    return (chance - lost) / np.maximum(1 - lost.sum(axis=1, keepdims=True), 1e-6)


def doubt_back_fences(chance: Floats, to_addresses: Places, applies: Flags) -> Floats:
    """A pool within a garden's depth of two addresses, on opposite sides, could be either's.

    With only points to go by, the fence may stand anywhere between them.
    """
    pool, best = np.arange(len(chance)), chance.argmax(axis=1)
    opposite = (unit(to_addresses) * unit(to_addresses[pool, best]).conj()[:, None]).real < -0.8
    distance_m = np.where(applies & opposite, np.abs(to_addresses), 1e3)
    rival = distance_m.argmin(axis=1)
    own_m, rival_m = np.abs(to_addresses[pool, best]), distance_m[pool, rival]
    both = chance[pool, best] + chance[pool, rival]
    excess = chance[pool, best] - both * np.maximum(rival_m / (own_m + rival_m), 0.51)
    moved = np.maximum(excess, 0) * np.interp(rival_m, GARDEN_DEPTHS_M, [1, 0])
    chance[pool, best] -= moved
    chance[pool, rival] += moved
    return chance


def trust_nearest_house(chance: Floats, geometry: GeometryFeatures) -> Floats:
    """Raise the best address's chance where it is in the middle of the house beside the pool."""
    scene, pool, best = geometry.scene, np.arange(len(chance)), chance.argmax(axis=1)
    structures, near = scene.structures, scene.neighbours[pool]
    gaps_m = structures.gap_m(near, structures.places[pool, None])
    gaps_m[~scene.is_neighbour[pool] | structures.is_pool[near]] = np.inf
    is_house = structures.area_m2[near] >= HOUSE_M2
    house_gaps_m = np.where(is_house, gaps_m, np.inf)
    house, gap_m = near[pool, house_gaps_m.argmin(axis=1)], house_gaps_m.min(axis=1)
    is_its_own = structures.is_mid_roof(house, scene.addresses.places[scene.candidates[pool, best]])
    # A cottage is a rival if it has an address, or is nearly as large as the house.
    is_rival = is_house | geometry.is_on_roof.any(axis=1)[near]
    is_rival |= structures.area_m2[near] > COTTAGE_SHARE * structures.area_m2[house, None]
    rival_m = np.where(is_rival & (near != house[:, None]), gaps_m, np.inf).min(axis=1)

    before = chance[pool, best]
    odds = np.interp(gap_m, BY_WALL_M, [BY_WALL_ODDS, 1])
    after = np.minimum(odds * before / (1 + (odds - 1) * before), BY_WALL_CHANCE)
    is_unrivalled = rival_m > np.maximum(RIVAL_RATIO * gap_m, gap_m + RIVAL_MARGIN_M)
    after[is_unrivalled & (gap_m < BY_WALL_M[1]) & (before > UNLIKELY)] = BY_WALL_CHANCE
    raised = np.flatnonzero(is_its_own & (after > before))
    chance[raised] *= ((1 - after[raised]) / (1 - before[raised]))[:, None]
    chance[raised, best[raised]] = after[raised]
    return chance
