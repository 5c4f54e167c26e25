"""The rule by which marks claim true pools, and the figures that follow from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pool_assets.project.pairing import pair_in_order

BOX_MARGIN_M = 1.0
POINT_REACH_M = 4.0
"""A true pool given as a point counts as a box that reaches this far, before the margin."""


@dataclass(frozen=True)
class Score:
    hit: NDArray[np.bool_]
    """For each mark, whether it claimed a true pool."""
    claimed: NDArray[np.bool_]
    """For each true pool, whether a mark claimed it."""

    @property
    def tp(self) -> int:
        return int(self.hit.sum())

    @property
    def fp(self) -> int:
        return len(self.hit) - self.tp

    @property
    def fn(self) -> int:
        return len(self.claimed) - self.tp

    @property
    def precision(self) -> float:
        return self.tp / max(len(self.hit), 1)

    @property
    def recall(self) -> float:
        return self.tp / max(len(self.claimed), 1)

    @property
    def f1(self) -> float:
        return 2 * self.tp / max(len(self.hit) + len(self.claimed), 1)


def claim(scores: NDArray, marks: NDArray, boxes: NDArray, distances: NDArray) -> NDArray[np.intp]:
    """The box that each mark claims, or -1, given every pair of a mark and a box that holds it.

    Marks go by falling score, and each takes the unclaimed box with the nearest centre.
    """
    order = np.lexsort((distances, marks, -scores[marks]))
    return pair_in_order(marks[order], boxes[order], len(scores))
