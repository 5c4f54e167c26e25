"""Non-maximum suppression in ground metres."""

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import PIXEL_M, Marks

LEAST_RADIUS_M = 3.0
GREATEST_RADIUS_M = 20.0
_RADIUS_PER_SIZE = 0.35
_CELLS_A_ROW = 2**24


def suppress(places_m: NDArray, scores: NDArray, sizes_m: NDArray) -> NDArray[np.intp]:
    """Indices of the marks to keep, best first.

    A kept mark removes the weaker ones within a radius that grows with its size, so that a large
    pool gives one point and two small ones across a lot line give two. Ties go by place, so the
    order of the input does not matter.
    """
    order = np.lexsort((*places_m.T, -scores))
    places_m = places_m[order]
    radii_m = np.clip(sizes_m[order] * _RADIUS_PER_SIZE, LEAST_RADIUS_M, GREATEST_RADIUS_M)
    better, worse = _nearby_pairs(places_m, radii_m.max(initial=LEAST_RADIUS_M))
    close = np.linalg.norm(places_m[better] - places_m[worse], axis=1) < radii_m[better]
    better, worse = better[close], worse[close]
    # Each pass settles at least one more link of every chain, which gives the greedy result.
    kept = np.ones(len(order), bool)
    while True:
        survivors = np.ones(len(order), bool)
        survivors[worse[kept[better]]] = False
        if np.array_equal(survivors, kept):
            return order[kept]
        kept = survivors


def _nearby_pairs(places_m: NDArray, reach_m: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every pair within reach, and some beyond, lower index first.

    SciPy's tree takes 0.3 s to import, and training machines may lack Shapely's.
    """
    # Of three axes from the Earth's centre, the one that points most nearly up is left out.
    level = np.argsort(np.abs(places_m.sum(axis=0)))[:2]
    cells = (places_m[:, level] // reach_m).astype(np.int64) @ [_CELLS_A_ROW, 1]
    order = np.argsort(cells)
    middles = cells[:, None] + [-_CELLS_A_ROW, 0, _CELLS_A_ROW]
    starts, stops = (np.searchsorted(cells[order], middles.ravel() + step) for step in (-1, 2))
    counts = stops - starts
    first = np.repeat(np.arange(middles.size) // 3, counts)
    second = order[np.repeat(stops - counts.cumsum(), counts) + np.arange(len(first))]
    return first[first < second], second[first < second]


def suppress_marks(marks: Marks) -> Marks:
    """Suppression among the marks of one picture."""
    places_m = np.column_stack([marks["x"], marks["y"]]) * PIXEL_M
    return marks[suppress(places_m, marks["score"], marks["size_m"])]
