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

from pool_assets.addresses.linking.geometry_features import Clues, Survey, stack
from pool_assets.addresses.linking.neighbour_features import Hearsay, chances
from pool_assets.addresses.linking.plane import Flags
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
            seen = flat @ first
            seen += first_bias
            seen[~real.ravel()] = 0
            np.maximum(seen, 0, out=seen)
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
        self._hearsay = Hearsay(self.survey)

    def question(self, stage: str) -> tuple[Clues, Flags]:
        """The clues for a stage, and which options are real. The last asks of pools alone."""
        scene = self.scene
        if stage == "first":
            return self.site_clues, scene.is_candidate
        if stage == "same_lot":
            heard = self._hearsay.about_neighbours(self.scores["first"])
            return np.concatenate([self.survey.about_neighbours(), heard], 2), scene.is_neighbour
        latest = self.scores["first" if stage == ROUNDS[0] else STAGES[STAGES.index(stage) - 1]]
        columns = self._hearsay.about_sites(self.scores["first"], self.scores["same_lot"], latest)
        rows = scene.things.is_pool if stage == "pools" else slice(None)
        clues = [self.site_clues[rows], stack([column[rows] for column in columns])]
        return np.concatenate(clues, axis=2), scene.is_candidate[rows]

    def settle(self, score: Callable[[str, Clues, Flags], Floats]) -> Floats:
        """Pools × chances: of each candidate and, last, of none of them."""
        for stage in STAGES:
            self.scores[stage] = score(stage, *self.question(stage))
        return chances(self.scores["pools"])
