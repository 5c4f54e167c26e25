"""A simulated reviewer, who answers from known truth through the real grid, queue and journal."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.evaluation.points import score_points
from pool_assets.review.apply import merge_marks
from pool_assets.review.entries import Check, Entry, Mark
from pool_assets.review.grid import add_progress, sum_by_cell
from pool_assets.review.queue import review_queue
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training.labels import centres

SOURCE = "simulation"


@dataclass(frozen=True)
class Review:
    """One round's work. `pools` counts the true ones in its cells."""

    cells: int
    pools: int
    false_marks: int
    missed_pools: int

    @property
    def corrections(self) -> int:
        return self.false_marks + self.missed_pools


def choose_first_cells(
    grid: gpd.GeoDataFrame, truth: gpd.GeoDataFrame, pools: int, seed: int = 0
) -> gpd.GeoDataFrame:
    """Whole cells, taken at random, that hold as near to so many pools as can be without more."""
    counts, chosen = sum_by_cell(grid, _points(truth)), []
    for row in np.random.default_rng(seed).permutation(len(grid)):
        if pools and counts[row] <= pools:
            chosen.append(row)
            pools -= counts[row]
    return grid.iloc[chosen]


def pools_in(cells: gpd.GeoDataFrame, truth: gpd.GeoDataFrame) -> np.ndarray:
    return shapely.intersects_xy(cells.union_all(), *centres(truth))


def review_cells(
    grid: gpd.GeoDataFrame,
    candidates: gpd.GeoDataFrame,
    threshold: float,
    verdicts: VerdictStore,
    truth: gpd.GeoDataFrame,
    share: float,
) -> tuple[Review, list[Entry]]:
    """Check the best open cells, up to `share` of the marks that are left.

    Every mark in their queue is judged and every missed pool added. The entries are not recorded.
    """
    marks = merge_marks(candidates, verdicts, threshold)
    grid = add_progress(grid, marks, verdicts.checked_ground(), {})
    grid = grid[grid["status"] != "checked"]
    work = grid["pools"] + 1  # Ground with no marks takes a look too.
    cells = grid[work.cumsum() - work / 2 <= max(share * work.sum(), work[:1].sum())]
    queue = review_queue(marks, threshold)
    queue = queue[queue.intersects(cells.union_all()) & (queue["verdict"] == "")]

    confirmed = marks[marks["verdict"] == "pool"].assign(score=np.inf)
    matched = score_points(pd.concat([confirmed, queue]), truth)
    right, found = matched.hit[len(confirmed) :], (queue["score"] >= threshold).to_numpy()
    # A second mark on one pool is deleted, but does not make its ground background.
    on_a_pool = queue.intersects(truth[matched.claimed].union_all())
    answers = np.select([right, on_a_pool], ["pool", "removed"], "not_pool").tolist()
    entries: list[Entry] = [
        Mark(lon, lat, answer, was_found=was_found)
        for lon, lat, answer, was_found in zip(
            queue["lon"], queue["lat"], answers, found.tolist(), strict=True
        )
    ]
    here = pools_in(cells, truth)
    unmarked = zip(*centres(truth[here & ~matched.claimed]), strict=True)
    entries += [Mark(float(lon), float(lat), "pool", was_found=False) for lon, lat in unmarked]
    entries += [Check.of(*cell) for cell in zip(cells["cell"], cells.geometry, strict=True)]

    missed = here & ~score_points(candidates[candidates["score"] >= threshold], truth).claimed
    review = Review(len(cells), int(here.sum()), int((found & ~right).sum()), int(missed.sum()))
    return review, entries


def _points(truth: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(geometry=gpd.points_from_xy(*centres(truth)), crs=truth.crs)
