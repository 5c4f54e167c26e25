"""Links without parcels: the ranker's choice among the addresses near each pool."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from pool_assets.addresses.linking import corrections
from pool_assets.addresses.linking.geometry_features import ON_ROOF_M, GeometryFeatures
from pool_assets.addresses.linking.lots import Lots
from pool_assets.addresses.linking.matches import NONE, SHARED_HOUSEHOLDS, Matches, text_at
from pool_assets.addresses.linking.neighbour_features import chances
from pool_assets.addresses.linking.plane import Flags, Places, Rows, Shapes
from pool_assets.addresses.linking.ranker import Ranker, rank
from pool_assets.addresses.linking.scene_builder import SceneBuilder, batches
from pool_assets.networks.runtime import core_count
from pool_assets.project.ground import Floats
from pool_assets.project.progress import progress_bar

BUILDING_REACH_M = 60.0
# No address is a pool's beyond this many times its distance to its fourth neighbour.
REACH_IN_SPACINGS = 3.0
REACH_BOUNDS_M = (60.0, 250.0)
NO_ADDRESS_CHANCE = 0.95
CROWDED_M = 16.0
FRACTION = r"(?: 1/2| ?½)$"
# Each takes up to half a gigabyte.
MOST_WORKERS = 4
METHODS = ("points", "streets", "buildings", "buildings_streets")


def link_nearby(
    pools: Places,
    outlines: Shapes,
    wanted: Flags,
    builder: SceneBuilder,
    lots: Lots | None,
    ranker: Ranker,
) -> Matches:
    """Matches for the `wanted` pools. The others are context, since a house rarely has two."""
    matches = Matches.blank(len(pools))

    def link(part: tuple[Rows, Rows]) -> None:
        batch, context = part
        found = _link_scene(pools[context], outlines[context], builder, lots, ranker)
        matches.put(batch, found.take(np.searchsorted(context, batch)))

    parts = list(batches(pools, np.flatnonzero(wanted)))
    # Lots are projected as they are asked for, so threads cannot share them.
    workers = ThreadPoolExecutor(1 if lots else min(core_count(), MOST_WORKERS))
    # BLAS's own threads would spin on the cores that the other batches need.
    with threadpool_limits(1, "blas"), workers:
        list(progress_bar(workers.map(link, parts), "Linking", total=len(parts), unit="batch"))
    return matches


def _link_scene(
    pools: Places, outlines: Shapes, builder: SceneBuilder, lots: Lots | None, ranker: Ranker
) -> Matches:
    scene, point_rows, building_rows = builder.scene(pools, outlines)
    pool, geometry = np.arange(len(pools)), GeometryFeatures(scene)
    scores = rank(geometry, ranker)
    chance, distance_m = chances(scores["pools"][pool])[:, :-1], geometry.distance_m[pool]
    address, real = scene.candidates[pool], scene.is_candidate[pool]
    record = builder.point_record[point_rows[address]]
    spacing_m = geometry.frontages.spacing_m[address, 2]
    house = _houses(geometry, scores["same_lot"][pool])
    evidence = 2 * (house != NONE) + (geometry.from_street[pool] != 0)
    same_number, same_address, is_annex = _same_text(record, builder.records)

    chance *= distance_m <= (REACH_IN_SPACINGS * spacing_m).clip(*REACH_BOUNDS_M)
    if lots is not None:
        chance = corrections.discount_parcelled(chance, record, lots)
    chance = corrections.doubt_back_fences(
        chance, geometry.to_addresses[pool], real & (evidence == 0)[:, None]
    )
    chance = corrections.trust_nearest_house(chance, geometry)
    missing_chance = 1 - chance.sum(axis=1)
    pooled = np.einsum("pij,pj->pi", same_address, chance * real)
    best = np.argmax(pooled + 1e-3 * (chance - is_annex), axis=1)
    confidence = pooled[pool, best]
    rivals = np.where(same_address[pool, best] | ~real, 0, pooled)
    second = np.argmax(rivals, axis=1)

    on_house = scene.structures.gap_m(house[:, None], scene.addresses.places[address]) < ON_ROOF_M
    on_roofs = scene.candidates[geometry.is_on_roof]
    together = real & (same_number[pool, best] | (on_house & (house != NONE)[:, None]))
    households = (builder.records_a_point[point_rows[address]] * together).sum(axis=1)
    # Doors close together, and a pool that stands apart from them all, are an estate's.
    is_estate = (spacing_m[:, 0] < np.minimum(CROWDED_M, distance_m[:, 0] / 0.8)) & (
        confidence < 0.8
    )
    is_shared = (households >= SHARED_HOUSEHOLDS) | is_estate

    matches = replace(
        Matches.blank(len(pools)),
        method=np.array(METHODS, object)[evidence],
        address=np.where(confidence > 0, record[pool, best], NONE),
        confidence=confidence,
        missing_chance=missing_chance,
        is_on_roof=np.isin(address[pool, best], on_roofs),
        runner_up=np.where(rivals[pool, second] > 0, record[pool, second], NONE),
        runner_up_confidence=rivals[pool, second],
        is_shared=is_shared & (distance_m[:, 0] < BUILDING_REACH_M),
        building=np.concatenate([np.full(len(pools), NONE), building_rows, [NONE]])[house],
    )
    matches.withdraw(missing_chance > NO_ADDRESS_CHANCE)
    return matches


def _houses(geometry: GeometryFeatures, same_lot_scores: Floats) -> Rows:
    """Each pool's house among the structures: the likeliest to share its lot, else the nearest."""
    scene, pools = geometry.scene, len(same_lot_scores)
    near = scene.neighbours[:pools]
    gap_m = scene.structures.gap_m(near, scene.structures.places[:pools, None])
    usable = scene.is_neighbour[:pools] & (gap_m < BUILDING_REACH_M)
    claim = expit(same_lot_scores) + 3 / (gap_m + 3)
    claim *= usable * geometry.is_house[near]
    return np.where(claim.max(axis=1) > 0, near[np.arange(pools), claim.argmax(axis=1)], NONE)


def _same_text(record: Rows, records: gpd.GeoDataFrame) -> tuple[Flags, Flags, Flags]:
    """Pools × candidates × candidates: the same number and street; the same unit as well.

    430 1/2 is an annex on the lot of 430, and counts as that number. The last table flags those.
    """
    distinct, at = np.unique(record, return_inverse=True)
    number, street, flat = (text_at(records[p], distinct) for p in ("number", "street", "unit"))
    is_annex = number.str.contains(FRACTION).to_numpy()[at]
    number = number.str.replace(FRACTION, "", regex=True)

    def same(text: pd.Series) -> Flags:
        codes = pd.factorize(text)[0][at]
        return codes[:, :, None] == codes[:, None, :]

    numbered = number.str.contains("[1-9]").to_numpy()[at, None]
    itself = np.eye(record.shape[1], dtype=bool)
    same_number = same(number) & same(street) & numbered | itself
    return same_number, same_number & same(flat), is_annex
