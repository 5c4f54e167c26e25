"""The learned ranker: small networks that assign a scene's addresses in several passes.

The first pass scores each structure alone. Each later pass uses the neighbours' choices from the
pass before, so that a pool follows its house, two houses do not take one address, and a house
rarely gets two pools.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pool_assets.addresses.linking.features import Features
from pool_assets.addresses.linking.geometry_features import GeometryFeatures
from pool_assets.addresses.linking.neighbour_features import NeighbourFeatures
from pool_assets.addresses.linking.plain_cases import PlainCases
from pool_assets.addresses.linking.plane import Rows
from pool_assets.project.errors import InputError, require_format
from pool_assets.project.folder import SHIPPED_MODELS
from pool_assets.project.ground import Floats

FORMAT_VERSION = 2
SHIPPED_RANKER = SHIPPED_MODELS / "linker" / "ranker.npz"
STAGES = ("first", "same_lot", "second", "third", "pools")
LAYERS = ("input", "input_bias", "hidden", "context", "hidden_bias", "output", "output_bias")
IMPOSSIBLE = -30.0
ROWS_IN_CACHE = 128


@dataclass(frozen=True)
class Ranker:
    """For each stage, its features' names and the weights of one or more networks."""

    arrays: Mapping[str, NDArray]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            arrays = dict(stored)
        require_format(path, int(arrays.pop("format_version")), FORMAT_VERSION)
        return cls(arrays)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, allow_pickle=False, format_version=FORMAT_VERSION, **self.arrays)

    def score(self, stage: str, features: Features) -> Floats:
        """Log odds for each option of each structure: the mean over the stage's networks."""
        if (fitted := tuple(self.arrays[f"{stage}.features"].tolist())) != features.names:
            differing = ", ".join(sorted({*fitted} ^ {*features.names})[:5]) or "their order"
            raise InputError(
                f"The ranker was fitted to other features than this release computes (stage "
                f"'{stage}' differs in {differing}). Fit it again: "
                "python -m pool_assets.addresses.linking.training --help"
            )
        networks = list(zip(*(self.arrays[f"{stage}.{name}"] for name in LAYERS), strict=True))
        scores = np.zeros(features.is_option.shape, np.float32)
        for start in range(0, len(scores), ROWS_IN_CACHE):
            rows = slice(start, start + ROWS_IN_CACHE)
            for network in networks:
                scores[rows] += _evaluate(features.take(rows), *network)
        return np.where(features.is_option, scores / len(networks), IMPOSSIBLE)


def _evaluate(features: Features, *layers: NDArray) -> Floats:
    """Two layers. The second also sees the most that any of the structure's options gave."""
    first, first_bias, second, context, second_bias, last, last_bias = layers
    real = features.is_option
    # What is the same for all of a structure's options (two dimensions) is multiplied only once.
    sums: dict[int, NDArray] = {2: first_bias, 3: np.zeros_like(first_bias)}
    start = 0
    for table in features.tables:
        product = table.reshape(len(table), -1).T @ first[start : start + len(table)]
        product += sums[table.ndim]
        sums[table.ndim], start = product, start + len(table)
    hidden = sums[3].reshape(*real.shape, -1)
    hidden += sums[2][:, None]
    hidden[~real] = 0
    np.maximum(hidden, 0, out=hidden)
    top = (hidden.reshape(real.size, -1) @ second).reshape(*real.shape, -1)
    top += (hidden[..., : len(context)].max(axis=1) @ context + second_bias)[:, None]
    return np.maximum(top, 0, out=top) @ last + last_bias


@cache
def shipped_ranker() -> Ranker:
    return Ranker.load(SHIPPED_RANKER)


class RankingState:
    """A scene's scores between stages. Fitting and linking both step through `STAGES` with it.

    It ranks the structures in `rows`, of which the pools come first. By default that is all.
    """

    def __init__(self, geometry: GeometryFeatures, rows: Rows | None = None) -> None:
        self.geometry, self.scene = geometry, geometry.scene
        self.part = self.scene if rows is None else self.scene.only(rows)
        self.scores: dict[str, Floats] = {}
        self._first = Features.of(geometry.of_candidates(self.part), self.part.is_candidate)

    @cached_property
    def _neighbours(self) -> NeighbourFeatures:
        return NeighbourFeatures(self.geometry, self.part, self.scores["first"])

    def features(self, stage: str) -> Features:
        """A stage's input, once the stages before it have scores. The last has pools alone."""
        part = self.part
        if stage == "first":
            return self._first
        if stage == "same_lot":
            columns = self.geometry.of_neighbours(part) | self._neighbours.of_neighbours()
            return Features.of(columns, part.is_neighbour)
        latest = self.scores["first" if stage == "second" else STAGES[STAGES.index(stage) - 1]]
        columns = self._neighbours.of_candidates(self.scores["same_lot"], latest)
        features = self._first.joined(Features.of(columns, part.is_candidate))
        pools = part.structures.is_pool[part.rows].sum()
        return features.take(slice(pools)) if stage == "pools" else features


def rank(geometry: GeometryFeatures, ranker: Ranker) -> dict[str, Floats]:
    """Every structure's scores after each stage. Plain cases are settled first, and stay so."""
    plain = PlainCases(geometry)
    if len(plain.pools):
        first = RankingState(geometry, plain.pools).features("first")
        plain.settle_pools(ranker.score("first", first))
    state = RankingState(geometry, plain.open_rows())
    for stage in STAGES:
        scores = ranker.score(stage, state.features(stage))
        state.scores[stage] = plain.same_lot() if stage == "same_lot" else np.copy(plain.scores)
        state.scores[stage][state.part.rows[: len(scores)]] = scores
    return state.scores
