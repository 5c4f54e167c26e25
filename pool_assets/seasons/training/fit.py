"""Turns labelled pairs into examples, and fits the pair judge to them."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from pool_assets.detector.marks import sigmoid
from pool_assets.detector.model import Model
from pool_assets.project.ground import Floats
from pool_assets.seasons.evidence import FEATURES, UNMARKED_SCORE, weigh
from pool_assets.seasons.judge import PairJudge, network_inputs
from pool_assets.seasons.likeness import (
    GROUND_MEASURES,
    PAIR_MEASURES,
    POOL_MEASURES,
    SEARCH_PX,
)
from pool_assets.seasons.training.examples import Pairs
from pool_assets.seasons.training.variants import degraded, disguised, filled_in

_DEGRADED_COPIES = 4
_PAINTED_WEIGHT = 0.08
# The detector was trained on most of these pictures, so it is surer of them than of new ones.
_SCORE_NOISE = {"pool_score": 1.0, "faint_score": 0.7, "marker_score": 1.5}
_NOISY_COPIES = 3
_BLIND_WEIGHT = 0.3
_HIDDEN_UNITS = 8
_WEIGHT_DECAY = 4.0


def examples(pairs: Pairs, model: Model) -> pd.DataFrame:
    """`FEATURES`, with `changed`, a `weight`, and the `variant` of the pair that each shows."""
    random, rows = np.random.default_rng(0), pairs.rows

    def variant(name: str, chosen: pd.Series, wide: list, weight: float) -> pd.DataFrame:
        part = rows[chosen]
        faint = part["other_score"].where(part["other_score"] < model.threshold, UNMARKED_SCORE)
        evidence = weigh(pairs.pools[chosen], np.array(wide), part.assign(faint_score=faint), model)
        return part.assign(
            variant=name,
            weight=weight,
            changed=(part["other_state"] == "none") | (name == "filled in"),
            **dict(zip(FEATURES, evidence.features.T, strict=True)),
        )

    missed = rows["other_score"] < model.threshold
    parts = [variant("real", missed, list(pairs.wide[missed]), 1.0)]
    # A poorer flight would also have missed some of the pools that were found.
    hard = missed | (rows["other_state"] != "clear") | (rows["other_score"] < 0.95)
    for _ in range(_DEGRADED_COPIES):
        poorer = [degraded(wide, random) for wide in pairs.wide[hard]]
        parts.append(variant("degraded", hard, poorer, 1 / _DEGRADED_COPIES))

    plain = ~hard & (rows["state"] == "clear")
    # Half are painted on the pool's own picture, as two flights can be much more alike than these.
    own = np.pad(
        pairs.pools[plain], [(0, 0), (SEARCH_PX,) * 2, (SEARCH_PX,) * 2, (0, 0)], "reflect"
    )
    grounds = np.where(random.random((len(own), 1, 1, 1)) < 0.5, own, pairs.wide[plain])
    for name, paint in (("disguised", disguised), ("filled in", filled_in)):
        parts.append(variant(name, plain, [paint(one, random) for one in grounds], _PAINTED_WEIGHT))
    return pd.concat(parts, ignore_index=True)


def fit(rows: pd.DataFrame) -> PairJudge:
    random = np.random.default_rng(0)
    rows = rows.dropna(subset=list(FEATURES))
    means, deviations = (rows[list(FEATURES)].agg(name).to_numpy() for name in ("mean", "std"))
    rows = pd.concat([rows] * _NOISY_COPIES, ignore_index=True)
    for name, deviation in _SCORE_NOISE.items():
        rows[name] += random.normal(0, deviation, len(rows))
    # The judge must also answer when one flight's pictures are gone.
    unpictured = [
        kept.assign(**dict.fromkeys(lost, np.nan), weight=kept["weight"] * _BLIND_WEIGHT)
        for kept, lost in (
            (rows, (*POOL_MEASURES, *PAIR_MEASURES)),
            (rows[rows["variant"] == "real"], ("marker_score", *GROUND_MEASURES, *PAIR_MEASURES)),
        )
    ]
    rows = pd.concat([rows, *unpictured])
    inputs = network_inputs(rows[list(FEATURES)].to_numpy(float), means, deviations)
    weights = rows["weight"].to_numpy() / _NOISY_COPIES
    return PairJudge(means, deviations, *_minimise(inputs, rows["changed"].to_numpy(), weights))


def _minimise(inputs: Floats, changed: np.ndarray, weights: Floats) -> tuple[Floats, ...]:
    """Weighted log loss with weight decay, by L-BFGS."""
    count = inputs.shape[1]

    def unpack(values: Floats) -> tuple[Floats, ...]:
        hidden, bias, output = np.split(values, np.cumsum([count * _HIDDEN_UNITS, _HIDDEN_UNITS]))
        return hidden.reshape(count, -1), bias, output

    def loss(values: Floats) -> tuple[float, Floats]:
        hidden, bias, output = unpack(values)
        units = np.tanh(inputs @ hidden + bias)
        logits = inputs @ output[:count] + units @ output[count:-1] + output[-1]
        errors = weights * (sigmoid(logits) - changed)
        back = errors[:, None] * output[count:-1] * (1 - units**2)
        parts = (inputs.T @ back).ravel(), back.sum(0), errors @ inputs, errors @ units
        total = weights @ (np.logaddexp(0, logits) - changed * logits)
        slope = np.concatenate([*parts, [errors.sum()]])
        return total + _WEIGHT_DECAY * values @ values / 2, slope + _WEIGHT_DECAY * values

    size = (count + 2) * _HIDDEN_UNITS + count + 1
    start = np.random.default_rng(0).normal(0, 0.1, size)
    return unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x)
