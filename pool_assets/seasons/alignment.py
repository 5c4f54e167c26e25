"""Finds how far one flight lies from another at each place, from the pools that both show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from pool_assets.project.ground import FLIGHT_OFFSET_M, Floats
from pool_assets.project.pairing import Indexes, pair_nearest
from pool_assets.seasons.places import in_metres, moved, places, steps_m

# Two scans of aligned flights place a pool's centre this far apart at most.
ALIGNED_M = 4.5
REACH_M = FLIGHT_OFFSET_M + 2
_VOTERS = 16
_AGREEMENT_M = 2.0
_HALF_WEIGHT_M = 150.0
_FARTHEST_VOTER_M = 1500.0
# An offset is firm once this many pools agree on it.
_FIRM_VOTES = 2.5
_PLACES_AT_ONCE = 20_000


@dataclass(frozen=True)
class Alignment:
    """Every pair of pools that could be one, each a vote for an offset.

    True pairs agree with their neighbours and chance pairs do not. The nearest votes count most,
    so the offset can vary across an area and jump at a mosaic's seam.
    """

    voters: KDTree
    votes_m: Floats

    @classmethod
    def between(cls, first: Floats, second: Floats) -> Alignment:
        first_m = in_metres(first)
        pairs = KDTree(first_m).sparse_distance_matrix(
            KDTree(in_metres(second)), REACH_M, output_type="ndarray"
        )
        pairs = np.sort(pairs, order=["v", "i", "j"])
        return cls(KDTree(first_m[pairs["i"]]), steps_m(first[pairs["i"]], second[pairs["j"]]))

    def at(self, where: Floats) -> tuple[Floats, np.ndarray]:
        """Metres east and north from the first flight to the second, and whether that is firm."""
        if not (len(self.votes_m) and len(where)):
            return np.zeros_like(where), np.zeros(len(where), bool)
        parts = np.array_split(where, len(where) // _PLACES_AT_ONCE + 1)
        offsets_m, firm = zip(*map(self._elect, parts), strict=True)
        return np.concatenate(offsets_m), np.concatenate(firm)

    def carry(self, where: Floats) -> Floats:
        """Where the second flight shows these places of the first."""
        return moved(where, self.at(where)[0])

    def _elect(self, where: Floats) -> tuple[Floats, np.ndarray]:
        distances_m, nearest = self.voters.query(
            in_metres(where), _VOTERS, distance_upper_bound=_FARTHEST_VOTER_M
        )
        votes_m = (np.append(self.votes_m, [[0, 0]], axis=0) @ [1, 1j]).astype("c8")[nearest]
        weights = 1 / (1 + (distances_m / _HALF_WEIGHT_M) ** 2)
        agreement = np.exp(
            -0.5 * np.abs((votes_m[:, None] - votes_m[..., None]) / _AGREEMENT_M) ** 2
        )
        agreement *= weights[:, None] > 0
        # A row of evenly spaced pools also agrees with itself one pool along, so a large offset
        # needs more support than a small one.
        support = (agreement * weights[:, None]).sum(axis=2) * (1 - np.abs(votes_m) / (2 * REACH_M))
        backers = agreement[np.arange(len(where)), (support * (weights > 0)).argmax(axis=1)]
        shares = backers * weights
        offsets_m = (shares * votes_m).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-9)
        return places(offsets_m.real, offsets_m.imag), backers.sum(axis=1) >= _FIRM_VOTES


def pair_across(
    first: Floats,
    second: Floats,
    alignment: Alignment,
    sizes_m: Any = 0.0,
    owners: Indexes | None = None,
) -> Indexes:
    """For each pool of the first flight, the same pool in the second, or -1.

    A large pool's mark wanders further, so `sizes_m` widens the search. See `pair_nearest` for
    `owners`.
    """
    offsets_m, firm = alignment.at(first)
    reach_m = np.maximum(np.where(firm, ALIGNED_M, REACH_M), np.nan_to_num(sizes_m) / 2)
    return pair_nearest(in_metres(moved(first, offsets_m)), in_metres(second), reach_m, owners)
