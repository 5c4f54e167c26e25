"""Clues that come from what other things chose in an earlier round."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from pool_assets.addresses.linking.geometry_features import Clues, Survey, sideways, stack
from pool_assets.addresses.linking.plane import unit
from pool_assets.addresses.linking.scene import Scene
from pool_assets.project.ground import Floats


class Hearsay:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.scene = survey, survey.scene
        self._slots = _neighbours_slots(self.scene)
        self._way = unit(-survey.to_sites)

    def about_neighbours(self, first: Floats) -> Clues:
        """Whether two things chose the same address, or none."""
        chance = chances(first)
        agreement = np.einsum("tnc,tc->tn", self._heard(chance[:, :-1]), chance[:, :-1])
        none = chance[:, -1]
        return stack(
            [agreement, np.log(agreement + 0.01), none[:, None], none[self.scene.neighbours]]
        )

    def about_sites(self, first: Floats, same_lot_scores: Floats, latest: Floats) -> list[Floats]:
        """Columns of things × candidates, from the scores of the first and the latest round."""
        scene, survey = self.scene, self.survey
        is_pool, other = scene.things.is_pool, scene.neighbours
        same_lot = expit(same_lot_scores)
        is_larger = survey.size[other] > survey.size[:, None]
        is_main = survey.is_house * (1 - (same_lot * is_larger).max(axis=1))
        claim = 0.97 * np.where(is_pool, 1, is_main)
        # Pools contend with pools for an address, and main houses with main houses.
        seat = 2 * scene.candidates + is_pool[:, None]
        room = np.where(is_pool, 1.0, 0.3)[:, None]
        first_shared, first_welcome = contest = _contend(first, seat, claim, room)
        shared, welcome = contest if latest is first else _contend(latest, seat, claim, room)
        chance = chances(latest)
        own, none = chance[:, :-1], chance[:, -1]

        heard = self._heard(own)
        home = same_lot * (is_main[other] + 0.02)
        home /= np.maximum(home.sum(axis=1, keepdims=True), 0.5)
        follows = [
            _among(home, table) for table in (heard, *map(self._heard, (first_shared, shared)))
        ]
        # Where addresses are missing, houses scramble for those across the street.
        scramble = claim * (chances(first)[:, :-1] * (1 - first_welcome)).sum(axis=1)
        depth = (own * np.log(survey.distance_m + 2)).sum(axis=1) / (1.001 - none)
        about_thing = [
            is_main,
            same_lot.max(axis=1),
            (same_lot * is_main[other]).sum(axis=1),
            (home * none[other]).sum(axis=1),
            none[other].max(axis=1),
            self._round_about(depth),
        ]
        for values in (none, scramble):
            near = self._round_about(values)
            about_thing += [values, near, self._round_about(near)]
        return [
            *(np.log(table + 0.003) for table in (own, first_shared, shared, *follows)),
            own,
            follows[0],
            np.log(first_welcome + 0.02),
            np.log(welcome + 0.02),
            _among(same_lot, heard),
            _among((1 - same_lot) * is_main[other], heard),
            _among((1 - same_lot) * is_pool[other], heard),
            np.minimum(self._from_others(own * is_pool[:, None]), 3),
            np.minimum(self._from_others(own), 4),
            *self._about_houses(own * is_main[:, None]),
            *self._about_facing(own * claim[:, None]),
            *(column[:, None] for column in about_thing),
        ]

    def _about_houses(self, claims: Floats) -> list[Floats]:
        """Whether another house has each address, and where that house stands."""
        to_sites = self.survey.to_sites
        taken = self._from_others(claims)
        to_house = self._from_others(claims * -to_sites) / (taken + 0.05)
        return [
            np.minimum(taken, 3),
            (unit(to_house) * self._way.conj()).real * np.minimum(taken, 1),
            np.log(np.abs(to_house + to_sites) + 2),
            np.log(sideways(to_sites, unit(to_house))[1] + 2),
        ]

    def _about_facing(self, claims: Floats) -> list[Floats]:
        """Lots side by side run the same way from their addresses, and those opposite run back."""
        site, frontages, back = self.scene.candidates, self.survey.frontages, self._way.conj()
        taken, behind = self._totals(claims), self._totals(claims * self._way)
        facing = behind / np.maximum(taken, 1)
        run = (claims * self._way).sum(axis=1)
        runs, lines = (self._round_about(values)[:, None] for values in (run, run * unit(run)))
        # Claims from both sides of one line of addresses mean that the other line is missing.
        strength = frontages.along_side(taken)[site]
        across = 1j * frontages.kerb[site]
        lean = (frontages.along_side(behind)[site] * across.conj()).real
        against = np.maximum(strength - lean * np.sign((across * back).real), 0) / 2
        rival = against / (strength + 0.02)
        return [
            rival,
            np.sqrt(against),
            rival * np.exp(-2 * frontages.company[1][site]),
            rival * np.exp(-2 * frontages.company[3][site]),
            *((mean[site] * back).real for mean in frontages.along_street(facing)),
            *(mean[site] for mean in frontages.along_street(np.minimum(taken, 4))[::2]),
            (runs * back).real,
            (lines * back**2).real,
            np.log(sideways(self.survey.to_sites, np.sqrt(unit(lines)))[1] + 2),
        ]

    def _heard(self, chance: Floats) -> NDArray:
        """Things × neighbours × candidates: the neighbour's chance for the thing's candidate."""
        return np.append(chance.astype(np.float32), np.float32(0)).take(self._slots)

    def _round_about(self, values: NDArray) -> NDArray:
        weight = self.scene.is_neighbour
        return (values[self.scene.neighbours] * weight).sum(axis=1) / (weight.sum(axis=1) + 0.2)

    def _totals(self, values: NDArray) -> NDArray:
        totals = np.zeros(len(self.scene.sites.places), values.dtype)
        np.add.at(totals, self.scene.candidates.ravel(), values.ravel())
        return totals

    def _from_others(self, values: NDArray) -> NDArray:
        return self._totals(values)[self.scene.candidates] - values


def chances(scores: Floats) -> Floats:
    """Each candidate's chance, then that of none of them, whose score is zero."""
    return softmax(np.pad(scores, [(0, 0), (0, 1)]), axis=1)


def _among(weight: Floats, heard: Floats) -> Floats:
    return np.einsum("tn,tnc->tc", weight.astype(np.float32), heard)


def _contend(
    scores: Floats, seat: NDArray[np.intp], claim: Floats, room: Floats
) -> tuple[Floats, Floats]:
    """Belief propagation for a loose one-to-one match: the chances, and how free each seat is."""
    odds = np.exp(np.minimum(scores, 25, dtype=float))
    welcome = np.ones_like(odds)
    for _ in range(6):
        pull = odds * welcome
        rest = 1 + np.maximum(pull.sum(axis=1, keepdims=True) - pull, 0)
        wanted = claim[:, None] * odds / (odds + rest)
        offer = wanted / (1 - wanted)
        rivals = np.bincount(seat.ravel(), offer.ravel())[seat] - offer
        welcome = 1 - claim[:, None] * rivals / (room + rivals)
    pull = odds * welcome
    return pull / (1 + pull.sum(axis=1, keepdims=True)), welcome


def _neighbours_slots(scene: Scene) -> NDArray[np.int32]:
    """Where a thing's candidates stand in the flattened table of its neighbours' candidates."""
    site = np.where(scene.is_candidate, scene.candidates, -1).astype(np.int32)
    theirs = site[scene.neighbours]
    first = (scene.neighbours * site.shape[1]).astype(np.int32)[:, :, None]
    slots = np.full(theirs.shape, site.size, np.int32)
    for column in range(site.shape[1]):
        matches = (theirs[:, :, column, None] == site[:, None, :]) & scene.is_neighbour[:, :, None]
        np.copyto(slots, first + column, where=matches)
    return slots
