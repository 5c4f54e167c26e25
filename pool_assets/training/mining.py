"""Turns a sampler's attention to what the networks got wrong on training ground."""

from collections.abc import Sequence

import numpy as np

from pool_assets.training.crops import CropSampler
from pool_assets.training.validation import Outcome

_UNLABELLED_POOL_SCORE = 0.9


def focus_on_mistakes(sampler: CropSampler, outcomes: Sequence[Outcome]) -> None:
    """Draw false marks and missed pools more often, the worse the mistake."""
    false_marks, pool_weights = [], []
    for outcome in outcomes:
        scene, marks = outcome.scene, outcome.marks[~outcome.hit]
        if not scene.complete:
            # The very surest are mostly pools that the labels lack.
            marks = marks[marks["score"] < _UNLABELLED_POOL_SCORE]
        weights = np.maximum(marks["score"], 0.15 * marks["screen_score"]) ** 0.85
        # Faint marks are so many that together they would drown the rest.
        weights *= np.minimum(marks["screen_score"] / 0.25, 1)
        false_marks.append(np.column_stack([marks["x"], marks["y"], weights]))
        pool_weights.append(np.ones(len(scene.pools)))
        pool_weights[-1][scene.counts] += 2 * (1 - outcome.pools["score"])
    sampler.focus_on_false_marks(false_marks)
    sampler.focus_on_pools(pool_weights)
