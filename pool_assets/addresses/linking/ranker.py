"""The learned ranker: small networks that share out a scene's addresses in a few rounds.

The first round judges each thing alone. Later rounds hear what the others chose, so that a pool
follows its house, two houses do not take one address, and a house rarely gets two pools.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from pool_assets.addresses.linking.clues import Clues, Survey, sideways, stack
from pool_assets.addresses.linking.plane import Flags, Places, unit
from pool_assets.addresses.linking.scene import Scene
from pool_assets.project.errors import require_format
from pool_assets.project.folder import SHIPPED_MODELS
from pool_assets.project.ground import Floats

FORMAT_VERSION = 1
SHIPPED_RANKER = SHIPPED_MODELS / "linker" / "ranker.npz"
ROUNDS = ("second", "third")
STAGES = ("first", "same_lot", *ROUNDS, "pools")
IMPOSSIBLE = -30.0


@dataclass(frozen=True)
class Ranker:
    """For each stage, the weights of one or more networks whose scores are averaged."""

    weights: Mapping[str, NDArray[np.float32]]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            weights = dict(stored)
        require_format(path, int(weights.pop("format_version")), FORMAT_VERSION)
        return cls(weights)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, allow_pickle=False, format_version=FORMAT_VERSION, **self.weights)

    def score(self, stage: str, clues: Clues, real: Flags) -> Floats:
        """Log odds for each option of each thing, from its own and its rivals' clues."""
        names = ("input", "input_bias", "hidden", "context", "hidden_bias", "output", "output_bias")
        flat = clues.reshape(-1, clues.shape[-1])
        scores = []
        for first, first_bias, second, context, second_bias, last, last_bias in zip(
            *(self.weights[f"{stage}.{name}"] for name in names), strict=True
        ):
            seen = np.maximum(flat @ first + first_bias, 0) * real.reshape(-1, 1)
            rivals = seen.reshape(*real.shape, -1).max(axis=1) @ context + second_bias
            judged = np.maximum((seen @ second).reshape(*real.shape, -1) + rivals[:, None], 0)
            scores.append(judged @ last + last_bias)
        return np.where(real, np.mean(scores, axis=0), IMPOSSIBLE)


@cache
def shipped_ranker() -> Ranker:
    return Ranker.load(SHIPPED_RANKER)


class Debate:
    """A scene's state between stages. Fitting and linking both step through `STAGES` with it."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.survey = Survey(scene)
        self.site_clues = self.survey.about_sites()
        self.scores: dict[str, Floats] = {}
        self._slots = _neighbours_slots(scene)

    def question(self, stage: str) -> tuple[Clues, Flags]:
        """The clues for a stage, and which options are real. The last asks of pools alone."""
        scene = self.scene
        if stage == "first":
            return self.site_clues, scene.is_candidate
        if stage == "same_lot":
            chance = chances(self.scores["first"])
            agreement = np.einsum("tnc,tc->tn", self._heard(chance[:, :-1]), chance[:, :-1])
            heard = [
                agreement,
                np.log(agreement + 0.01),
                chance[:, -1:],
                chance[scene.neighbours, -1],
            ]
            return np.concatenate(
                [self.survey.about_neighbours(), stack(heard)], 2
            ), scene.is_neighbour
        rows = scene.things.is_pool if stage == "pools" else slice(None)
        clues = np.concatenate([self.site_clues[rows], self._hearsay()[rows]], axis=2)
        return clues, scene.is_candidate[rows]

    def settle(self, score: Callable[[str, Clues, Flags], Floats]) -> Floats:
        """Pools × chances: of each candidate and, last, of none of them."""
        for stage in STAGES:
            self.scores[stage] = score(stage, *self.question(stage))
        return chances(self.scores["pools"])

    def _heard(self, chance: Floats) -> Floats:
        """Things × neighbours × candidates: the neighbour's chance for the thing's candidate."""
        return np.append(chance.astype(np.float32), np.float32(0))[self._slots]

    def _hearsay(self) -> Clues:
        scene, survey = self.scene, self.survey
        is_pool, other, site = scene.things.is_pool, scene.neighbours, scene.candidates
        latest = [scores for stage, scores in self.scores.items() if stage != "same_lot"][-1]
        same_lot = expit(self.scores["same_lot"])
        is_larger = survey.size[other] > survey.size[:, None]
        is_main = survey.is_house * (1 - (same_lot * is_larger).max(axis=1))
        claim = 0.97 * np.where(is_pool, 1, is_main)
        # Pools contend with pools for an address, and main houses with main houses.
        seat = 2 * site + is_pool[:, None]
        room = np.where(is_pool, 1.0, 0.3)[:, None]
        first_shared, first_welcome = _contend(self.scores["first"], seat, claim, room)
        shared, welcome = _contend(latest, seat, claim, room)
        chance = chances(latest)
        own, none = chance[:, :-1], chance[:, -1]

        def among(weight: Floats, heard: Floats) -> Floats:
            return np.einsum("tn,tnc->tc", weight.astype(np.float32), heard)

        def from_others(values: NDArray) -> NDArray:
            total = np.zeros(len(scene.sites.places), values.dtype)
            np.add.at(total, site.ravel(), values.ravel())
            return total[site] - values

        heard = self._heard(own)
        home = same_lot * (is_main[other] + 0.02)
        home /= np.maximum(home.sum(axis=1, keepdims=True), 0.5)
        follows = [among(home, self._heard(table)) for table in (own, first_shared, shared)]
        way = unit(-survey.to_sites)
        house_claims = own * is_main[:, None]
        taken = from_others(house_claims)
        to_house = from_others(house_claims * -survey.to_sites) / (taken + 0.05)
        # Lots side by side run the same way from their addresses.
        run = (own * way).sum(axis=1) * claim
        closeness = scene.is_neighbour / (1 + (np.abs(scene.to_neighbours) / 30) ** 2)
        runs: list[Places] = [
            (values[other] * closeness).sum(axis=1, keepdims=True)
            / (closeness.sum(axis=1, keepdims=True) + 0.2)
            for values in (run, run * unit(run))
        ]
        depth = (own * np.log(survey.distance_m + 2)).sum(axis=1) / (1.001 - none)
        return stack(
            [
                *(np.log(table + 0.003) for table in (own, first_shared, shared, *follows)),
                own,
                follows[0],
                np.log(first_welcome + 0.02),
                np.log(welcome + 0.02),
                among(same_lot, heard),
                among((1 - same_lot) * is_main[other], heard),
                among((1 - same_lot) * is_pool[other], heard),
                np.minimum(taken, 3),
                np.minimum(from_others(own * is_pool[:, None]), 3),
                np.minimum(from_others(own), 4),
                (unit(to_house) * way.conj()).real * np.minimum(taken, 1),
                np.log(np.abs(to_house + survey.to_sites) + 2),
                np.log(sideways(survey.to_sites, unit(to_house))[1] + 2),
                (runs[0] * way.conj()).real,
                (runs[1] * way.conj() ** 2).real,
                np.log(sideways(survey.to_sites, np.sqrt(unit(runs[1])))[1] + 2),
                *(
                    column[:, None]
                    for column in (
                        is_main,
                        none,
                        same_lot.max(axis=1),
                        (same_lot * is_main[other]).sum(axis=1),
                        (home * none[other]).sum(axis=1),
                        (none[other] * scene.is_neighbour).mean(axis=1),
                        (none[other].mean(axis=1)[other] * scene.is_neighbour).mean(axis=1),
                        depth[other].mean(axis=1),
                    )
                ),
            ]
        )


def chances(scores: Floats) -> Floats:
    """Each candidate's chance, then that of none of them, whose score is zero."""
    return softmax(np.pad(scores, [(0, 0), (0, 1)]), axis=1)


def _contend(
    scores: Floats, seat: NDArray[np.intp], claim: Floats, room: Floats
) -> tuple[Floats, Floats]:
    """Belief propagation for a loose one-to-one match: the chances, and how free each seat is."""
    odds = np.exp(np.minimum(scores, 25, dtype=float))
    welcome = np.ones_like(odds)
    for _ in range(8):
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
