"""Sets a model's band from validation ground: what is judged, and what its scores mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from pool_assets.detector.cascade import Band
from pool_assets.detector.marks import PIXEL_M, logit
from pool_assets.training.validation import Outcome

LEAST_SCREEN_SCORE = 0.02
_GREATEST_LOW = 0.6
_PULL = np.array([10, 10, 3])
_USUAL_RECALL = 0.975
_LEAST_USUAL_POOLS = 100


def least_judged_score(screened: Sequence[Outcome], false_per_km2: float) -> float:
    """The screening score that lets this many false marks through to the marker network."""
    km2 = sum(outcome.scene.checked.sum() for outcome in screened) * PIXEL_M**2 / 1e6
    scores = np.sort(np.concatenate([o.marks["screen_score"][~o.hit] for o in screened]))[::-1]
    allowed = round(false_per_km2 * km2)
    low = scores[allowed] if allowed < len(scores) else LEAST_SCREEN_SCORE
    return round(min(float(low), _GREATEST_LOW), 3)


def calibrated(band: Band, outcomes: Sequence[Outcome]) -> Band:
    """The band whose scores are chances on this ground: a logistic fit to both networks' logits.

    The fit is pulled towards `band`, so a few dozen pools move it only a little.
    """
    marks = np.concatenate([outcome.marks for outcome in outcomes])
    judged = ~np.isnan(marks["marker_score"])
    signs = np.where(np.concatenate([outcome.hit for outcome in outcomes]), 1, -1)[judged]
    logits = [logit(marks[name][judged]) for name in ("screen_score", "marker_score")]
    features = np.column_stack([*logits, np.ones(len(signs))]) * signs[:, None]
    marker_gain = band.gain * band.marker_weight
    prior = np.array([band.gain - marker_gain, marker_gain, band.bias])
    screen_gain, marker_gain, bias = minimize(
        lambda weights: np.logaddexp(0, -features @ weights).sum() + _PULL @ (weights - prior) ** 2,
        prior,
        bounds=[(0.1, None), (0.1, None), (None, None)],
    ).x.tolist()
    gain = screen_gain + marker_gain
    fitted = {"marker_weight": marker_gain / gain, "gain": gain, "bias": bias}
    return replace(band, **{name: round(value, 3) for name, value in fitted.items()})


def usual_class_shift(outcomes: Sequence[Outcome], name: str) -> float:
    """What to add to the logit of `in_ground` or `clear`, so nearly all such pools are called so.

    Any more would only hide the rare classes.
    """
    marks = np.concatenate([o.marks[o.hit][o.pools[name][o.claimed[o.hit]] == 0] for o in outcomes])
    marks = marks[marks["score"] >= 0.5]
    if len(marks) < _LEAST_USUAL_POOLS:
        return 0
    doubts = logit(marks[f"{name}_confidence"]) * np.where(marks[name] == 0, -1, 1)
    return float(np.clip(np.quantile(doubts, _USUAL_RECALL), -3, 3))
