"""Features that come from the addresses that other structures chose in an earlier pass."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from pool_assets.addresses.linking.features import Columns, along_and_across, log_m, signed_log_m
from pool_assets.addresses.linking.frontage_features import FrontageFeatures, lot_directions
from pool_assets.addresses.linking.geometry_features import GeometryFeatures
from pool_assets.addresses.linking.plane import square_to, unit
from pool_assets.addresses.linking.scene import Scene
from pool_assets.project.ground import Floats

HABITS = ("gap", "beside_other", "behind_other")
PAIRS = ("gap", "other_size", "beside_other", "overhangs_other", "behind_other", "walls_askew")


class NeighbourFeatures:
    """Features of the structures in `part`, from the scores of all in the scene."""

    def __init__(self, geometry: GeometryFeatures, part: Scene, first: Floats) -> None:
        self.geometry, self.scene, self.part, self.first = geometry, geometry.scene, part, first
        self.lots = FrontageFeatures(part, geometry.frontages)
        self._slots = _neighbours_slots(self.scene, part)
        self._way = unit(-geometry.to_addresses)
        self._first_chance = chances(first)
        self._pairs = self._places_by_neighbours(self._first_chance[:, :-1])
        self._first_matching: tuple[Floats, Floats]

    def of_neighbours(self) -> Columns:
        """Whether two structures chose the same address, or none."""
        rows, own, none = self.part.rows, self._first_chance[:, :-1], self._first_chance[:, -1]
        agreement = np.einsum("tnc,tc->tn", self._neighbours_chances(own), own[rows])
        return {
            **{name: column[rows] for name, column in self._pairs.items()},
            "same_choice": agreement,
            "log_same_choice": np.log(agreement + 0.01),
            "none": none[rows],
            "other_none": none[self.part.neighbours],
        }

    def of_candidates(self, same_lot_scores: Floats, latest: Floats) -> Columns:
        """From the scores of the pass before."""
        scene, geometry, rows = self.scene, self.geometry, self.part.rows
        is_pool, other = scene.structures.is_pool, scene.neighbours
        same_lot = expit(same_lot_scores)
        is_larger = geometry.size[other] > geometry.size[:, None]
        is_main = geometry.is_house * (1 - (same_lot * is_larger).max(axis=1))
        claim = 0.97 * np.where(is_pool, 1, is_main)
        # Pools compete with pools for an address, and main houses with main houses.
        slot = 2 * scene.candidates + is_pool[:, None]
        slack = np.where(is_pool, 1.0, 0.3)[:, None]
        matched, free = _match(latest, slot, claim, slack)
        if latest is self.first:
            self._first_matching = matched, free
        first_matched, first_free = self._first_matching
        chance = chances(latest)
        own, none = chance[:, :-1], chance[:, -1]
        house = same_lot * (is_main[other] + 0.02)
        house /= np.maximum(house.sum(axis=1, keepdims=True), 0.5)
        habits = [(house * self._pairs[name]).sum(axis=1) for name in HABITS]
        habits = geometry.district_means(is_pool, *habits)
        # Where addresses are missing, houses compete for those across the street.
        contention = claim * (self._first_chance[:, :-1] * (1 - first_free)).sum(axis=1)
        depth = (own * np.log(geometry.distance_m + 2)).sum(axis=1) / (1.001 - none)

        same_lot, house, other = same_lot[rows], house[rows], other[rows]
        theirs = self._neighbours_chances(own)
        house_chance = _weighted(house, theirs)
        tables = {
            "chance": own[rows],
            "first_matched": first_matched[rows],
            "matched": matched[rows],
            "house_chance": house_chance,
            "house_first_matched": _weighted(house, self._neighbours_chances(first_matched)),
            "house_matched": _weighted(house, self._neighbours_chances(matched)),
        }
        columns = {
            **{f"log_{name}": np.log(table + 0.003) for name, table in tables.items()},
            "chance": own[rows],
            "house_chance": house_chance,
            "first_free": np.log(first_free[rows] + 0.02),
            "free": np.log(free[rows] + 0.02),
            "chosen_on_lot": _weighted(same_lot, theirs),
            "chosen_by_other_house": _weighted((1 - same_lot) * is_main[other], theirs),
            "chosen_by_other_pool": _weighted((1 - same_lot) * is_pool[other], theirs),
            "pools_choosing": np.minimum(self._from_others(own * is_pool[:, None]), 3),
            "structures_choosing": np.minimum(self._from_others(own), 4),
            **self._of_houses(own * is_main[:, None]),
            **self._of_its_house(is_main[other], theirs),
            **self._of_facing(own * claim[:, None]),
            "is_main_house": is_main[rows],
            "shares_lot": same_lot.max(axis=1),
            "houses_on_lot": (same_lot * is_main[other]).sum(axis=1),
            "house_none": (house * none[other]).sum(axis=1),
            "most_none_near": none[other].max(axis=1),
            "depth_near": self._local_mean(depth)[rows],
            "district_none": np.log(geometry.district_means(is_main, none)[0][rows] + 0.02),
            **{f"district_pools_{n}": mean[rows] for n, mean in zip(HABITS, habits, strict=True)},
        }
        for name, values in (("none", none), ("contention", contention)):
            near = self._local_mean(values)
            columns[name], columns[f"{name}_near"] = values[rows], near[rows]
            columns[f"{name}_wider"] = self._local_mean(near)[rows]
        return columns

    def _places_by_neighbours(self, chance: Floats) -> Columns:
        """Where a structure stands on each neighbour's lot, which runs back from its address."""
        scene, geometry = self.scene, self.geometry
        structures, other = scene.structures, scene.neighbours
        back = (chance * lot_directions(scene, geometry.frontages)).sum(axis=1)
        has_walls = structures.axis_certainty > 0.3
        direction = np.where(has_walls, square_to(back, structures.axis), unit(back))[other]
        offset = -scene.to_neighbours * direction.conj()
        own_half_m = structures.half_width_m(scene.rows[:, None], direction)
        beside_m = np.abs(offset.imag) - structures.half_width_m(other, direction)
        behind_m = np.abs(offset.real) - structures.half_width_m(other, 1j * direction)
        walls = structures.axis**4 * structures.axis_certainty
        walls = walls[:, None] * walls[other].conj()
        return {
            "gap": log_m(geometry.neighbour_gap_m),
            "other_size": geometry.size[other],
            "beside_other": signed_log_m(beside_m),
            "overhangs_other": signed_log_m(beside_m + own_half_m),
            "behind_other": np.copysign(np.log1p(np.maximum(behind_m, 0) / 3), offset.real),
            "walls_askew": np.log(np.abs(np.angle(walls)) + 0.1) * np.abs(walls),
            "facing_same_way": (back[:, None] * back[other].conj()).real,
            "other_facing_certainty": np.abs(back)[other],
        }

    def _of_its_house(self, weight: Floats, theirs: Floats) -> Columns:
        """Features of a structure and a neighbour, for the house that chose each candidate."""
        pairs = (weight * self._pairs[name][self.part.rows] for name in PAIRS)
        table = np.stack([weight, *pairs], axis=1)
        totals = table.astype(np.float32) @ theirs
        scale = 1 / np.maximum(totals[:, 0], 0.5)
        return {f"its_house_{name}": totals[:, i + 1] * scale for i, name in enumerate(PAIRS)}

    def _of_houses(self, claims: Floats) -> Columns:
        """Whether another house has each address, and where that house stands."""
        to_addresses, way = self.part.to_candidates, self._way[self.part.rows]
        taken = self._from_others(claims)
        to_house = self._from_others(claims * -self.geometry.to_addresses) / (taken + 0.05)
        return {
            "houses_choosing": np.minimum(taken, 3),
            "towards_its_house": (unit(to_house) * way.conj()).real * np.minimum(taken, 1),
            "distance_to_its_house": np.log(np.abs(to_house + to_addresses) + 2),
            "aside_from_its_house": np.log(along_and_across(to_addresses, unit(to_house))[1] + 2),
        }

    def _of_facing(self, claims: Floats) -> Columns:
        """Lots side by side run the same way from their addresses, and those opposite run back."""
        rows, address, frontages = self.part.rows, self.part.candidates, self.geometry.frontages
        back, lots = self._way[rows].conj(), self.lots
        taken, behind = self._totals(claims), self._totals(claims * self._way)
        facing = frontages.along_street(behind / np.maximum(taken, 1))
        taken_along = frontages.along_street(np.minimum(taken, 4))
        run = (claims * self._way).sum(axis=1)
        runs, lines = (self._local_mean(values)[rows, None] for values in (run, run * unit(run)))
        # Claims from both sides of one line of addresses mean that the other line is missing.
        strength = frontages.along_side(taken)[address]
        across = 1j * frontages.kerb[address]
        lean = (frontages.along_side(behind)[address] * across.conj()).real
        against = np.maximum(strength - lean * np.sign((across * back).real), 0) / 2
        share = against / (strength + 0.02)
        aside_m = along_and_across(self.part.to_candidates, np.sqrt(unit(lines)))[1]
        next_door_run = frontages.beside(behind)
        next_door_run = unit(
            (next_door_run + frontages.beside(next_door_run))[address] + 0.3 * lots.normal
        )
        structures = self.scene.structures
        walls = self._totals(claims * (structures.axis**4 * structures.axis_certainty)[:, None])
        walls = walls + frontages.beside(walls) + 0.2 * frontages.normal**4
        on_walls = square_to(lots.normal, np.sqrt(np.sqrt(unit(walls)))[address])
        taken_beside = (taken[frontages.next_door] * frontages.has_next_door).take(lots.near_side)
        return {
            **lots.lot_lines("lots_next_door", next_door_run),
            **lots.lot_lines("houses_next_door", on_walls),
            "facing_next_door": (frontages.beside(behind)[address] * lots.normal.conj()).real,
            "taken_next_door": np.minimum(taken_beside, 3),
            "share_facing_away": share,
            "facing_away": np.sqrt(against),
            **{
                f"facing_away_without_{side}": share * np.exp(-2 * frontages.counts[side][address])
                for side in ("other_side", "far_kerb")
            },
            **{f"facing_{side}": (mean[address] * back).real for side, mean in facing.items()},
            **{f"taken_{side}": taken_along[side][address] for side in ("same_side", "same_kerb")},
            "angle_to_lots_near": (runs * back).real,
            "angle_to_lot_lines_near": (lines * back**2).real,
            "aside_from_lot_lines_near": np.log(aside_m + 2),
        }

    def _neighbours_chances(self, chance: Floats) -> NDArray:
        """Structures × neighbours × candidates: each neighbour's chance for each candidate."""
        return np.append(chance.astype(np.float32), np.float32(0)).take(self._slots)

    def _local_mean(self, values: NDArray) -> NDArray:
        weight = self.scene.is_neighbour
        return (values[self.scene.neighbours] * weight).sum(axis=1) / (weight.sum(axis=1) + 0.2)

    def _totals(self, values: NDArray) -> NDArray:
        totals = np.zeros(len(self.scene.addresses.places), values.dtype)
        np.add.at(totals, self.scene.candidates.ravel("F"), values.ravel("F"))
        return totals

    def _from_others(self, values: NDArray) -> NDArray:
        return self._totals(values)[self.part.candidates] - values[self.part.rows]


def chances(scores: Floats) -> Floats:
    """Each candidate's chance, then that of none of them, whose score is zero."""
    return softmax(np.asfortranarray(np.pad(scores, [(0, 0), (0, 1)])), axis=1)


def _weighted(weight: Floats, theirs: Floats) -> Floats:
    return np.einsum("tn,tnc->tc", weight.astype(np.float32), theirs)


def _match(
    scores: Floats, slot: NDArray[np.intp], claim: Floats, slack: Floats
) -> tuple[Floats, Floats]:
    """Belief propagation for a loose one-to-one match: the chances, and how free each slot is."""
    odds = np.exp(np.minimum(scores, 25, dtype=float))
    free = np.ones_like(odds)
    for _ in range(6):
        pull = odds * free
        rest = 1 + np.maximum(pull.sum(axis=1, keepdims=True) - pull, 0)
        wanted = claim[:, None] * odds / (odds + rest)
        offer = wanted / (1 - wanted)
        rivals = np.bincount(slot.ravel("F"), offer.ravel("F"))[slot] - offer
        free = 1 - claim[:, None] * rivals / (slack + rivals)
    pull = odds * free
    chance = pull / (1 + pull.sum(axis=1, keepdims=True))
    return chance.astype(np.float32), free.astype(np.float32)


def _neighbours_slots(scene: Scene, part: Scene) -> NDArray[np.int32]:
    """Where each candidate stands in the flattened table of the neighbours' candidates."""
    address = np.where(scene.is_candidate, scene.candidates, -1).astype(np.int32)
    ours, theirs = address[part.rows], address[part.neighbours]
    first = (part.neighbours * address.shape[1]).astype(np.int32)[:, :, None]
    slots = np.full(theirs.shape, address.size, np.int32)
    for column in range(address.shape[1]):
        same = (theirs[:, :, column, None] == ours[:, None, :]) & part.is_neighbour[:, :, None]
        np.copyto(slots, first + column, where=same)
    return slots
