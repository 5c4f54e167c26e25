"""Greedy one-to-one matching: of marks to true pools, verdicts to marks, and pools to their IDs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Indexes = NDArray[np.intp]


def pair_in_order(claimants: NDArray, targets: NDArray, count: int) -> Indexes:
    """The target that each of `count` claimants takes, or -1, given the pairs, best first."""
    claimed = [-1] * count
    taken = set()
    for claimant, target in zip(claimants.tolist(), targets.tolist(), strict=True):
        if claimed[claimant] < 0 and target not in taken:
            claimed[claimant] = target
            taken.add(target)
    return np.array(claimed, np.intp)


def pair_nearest(
    claimants_m: NDArray, targets_m: NDArray, reach_m: ArrayLike, owners: Indexes | None = None
) -> Indexes:
    """The target that each claimant takes, or -1. Nearest pairs go first.

    With `owners`, a number for each target, an owner is taken once and is what is returned.
    """
    from scipy.spatial import KDTree

    reach_m = np.broadcast_to(np.asarray(reach_m, float), len(claimants_m))
    pairs = KDTree(claimants_m).sparse_distance_matrix(
        KDTree(targets_m), reach_m.max(initial=0), output_type="ndarray"
    )
    pairs = np.sort(pairs[pairs["v"] <= reach_m[pairs["i"]]], order=["v", "i", "j"])
    targets = pairs["j"] if owners is None else owners[pairs["j"]]
    return pair_in_order(pairs["i"], targets, len(claimants_m))
