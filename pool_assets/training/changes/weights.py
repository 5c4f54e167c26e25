"""Fits the judge's weights to pairs from cities that the network which saw them did not learn."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd
import torch

from pool_assets.detector.marks import sigmoid
from pool_assets.project.pairing import pair_nearest
from pool_assets.seasons.alignment import Alignment, pair_across
from pool_assets.seasons.comparison import CHANGED_FROM, other_side, picture_pairs
from pool_assets.seasons.judge import QUESTIONS, PairJudge, chances
from pool_assets.seasons.pictures import SIDE_PX, VIEW_PX
from pool_assets.seasons.places import in_metres, places_of
from pool_assets.training.changes.pairs import VISIBLE, PairSampler
from pool_assets.training.changes.sites import FOLDS, City, sites_of_city

_LABEL_REACH_M = 6.0
_PAINTED_PAIRS = 150
_MARGIN_PX = ((SIDE_PX - VIEW_PX) // 2,) * 2
_PAINTED_WEIGHT = 0.25
# The detector was trained on most of these chips, so its logits here are too telling.
_NOISE = {"score": 1.0, "trace": 1.5}
_NOISY_COPIES = 10
_WEIGHT_DECAY = 4.0
_EVIDENCE = {
    "is_pool": ["score", "seen_pool", "pool_blue", "size"],
    "is_absent": [
        "seen_absent", "faint_score", "trace", "above_ground", "warmth", "shade_around",
        "same_outline",
    ],
}  # fmt: skip


def examples(cities: list[City], judge: PairJudge) -> pd.DataFrame:
    """The judge's evidence, with the answers to its `QUESTIONS`, a `weight` and the `city`."""
    torch.manual_seed(0)
    parts: list[pd.DataFrame] = []
    for city in cities:
        number = next(n for n, fold in enumerate(FOLDS) if city.name not in fold)
        unseen = slice(number, number + 1)
        parts += _one_flight_marks(city, judge, unseen)
        # Real pairs have few drained or covered pools, and few that were filled in.
        sampler = PairSampler(sites_of_city(city, gardens_per_pool=1), seed=0)
        pixels, is_absent = sampler.painted_over(_PAINTED_PAIRS)
        pairs = pixels.permute(0, 2, 3, 1).byte().numpy()
        looks = judge.look(
            np.pad(pairs[..., 3:], [(0, 0), _MARGIN_PX, _MARGIN_PX, (0, 0)], "reflect")
        )
        marks = pd.DataFrame({"score": 0.95, "is_absent": is_absent, "weight": _PAINTED_WEIGHT})
        marks = marks.assign(size_m=np.nan, faint_score=np.nan, type="", is_pool=True)
        evidence = judge.evidence(pairs[..., :3], pairs[..., 3:], marks, looks, unseen)
        parts.append(marks.assign(city=city.name, **evidence))
    return pd.concat(parts, ignore_index=True)


def fit_weights(rows: pd.DataFrame) -> dict[str, dict[str, float]]:
    noisy, random = pd.concat([rows] * _NOISY_COPIES), np.random.default_rng(0)
    for name, spread in _NOISE.items():
        noisy[name] += random.normal(0, spread, len(noisy))
    asked = {"is_pool": noisy[noisy["weight"] == 1], "is_absent": noisy[noisy["is_pool"]]}
    return {
        question: _logistic(asked[question], ["bias", *_EVIDENCE[question]], question)
        for question in QUESTIONS
    }


def cross_validate(rows: pd.DataFrame, cities: list[City]) -> pd.DataFrame:
    """Each city, judged by a network and weights that were fitted without it."""
    counts = {}
    for city in cities:
        weights = fit_weights(rows[rows["city"] != city.name])
        own = rows[(rows["city"] == city.name) & (rows["weight"] == 1)]
        answers = [chances(own, weights[question]) for question in QUESTIONS]
        called, is_real = (
            np.prod(answers, axis=0) >= CHANGED_FROM,
            own["is_pool"] & own["is_absent"],
        )
        pools = city.pools[city.pools["type"] != "spa"]
        labelled = sum(
            (pools[f"state_{one}"].isin(VISIBLE) & (pools[f"state_{other}"] == "none")).sum()
            for one, other in permutations(city.flights, 2)
        )
        counts[city.name] = len(own), called.sum(), (called & is_real).sum(), labelled
    table = pd.DataFrame(counts, ["in one scan only", "called", "right", "real"]).T
    return pd.concat([table, table.sum().to_frame("all").T])


def _one_flight_marks(city: City, judge: PairJudge, networks: slice) -> Iterator[pd.DataFrame]:
    """Spas, and pools that are unsure in either year, are left out."""
    known_m = in_metres(places_of(city.pools))
    for (year, own), (other_year, other) in permutations(city.flights.items(), 2):
        pools = own.marks[own.marks["is_pool"]]
        alignment = Alignment.between(places_of(pools), other.marked_pools)
        partners = pair_across(places_of(pools), other.marked_pools, alignment, pools["size_m"])
        rows = pair_nearest(in_metres(places_of(pools)), known_m, _LABEL_REACH_M)
        labels = city.pools.reset_index().reindex(rows).set_axis(pools.index)
        states = labels[[f"state_{year}", f"state_{other_year}"]].fillna("none")
        is_pool, is_there = (states != "none").to_numpy().T
        told = ~states.isin(["", "unsure"]).any(axis=1) & (labels["type"] != "spa")
        marks = other_side(pools, other, alignment).assign(is_pool=is_pool, is_absent=~is_there)
        marks = marks[(partners < 0) & told & marks["is_shown"]]
        pictures, grounds, _ = picture_pairs(marks.assign(is_earlier=True), own, other)
        evidence = judge.evidence(pictures, grounds, marks, judge.look(grounds), networks)
        yield marks[[*QUESTIONS]].assign(city=city.name, weight=1.0, **evidence)


def _logistic(rows: pd.DataFrame, columns: list[str], answer: str) -> dict[str, float]:
    """Weighted logistic regression with weight decay, by Newton's method."""
    inputs, shares = rows[columns].to_numpy(float), rows["weight"].to_numpy() / _NOISY_COPIES
    weights, decay = np.zeros(len(columns)), np.diag([0, *[_WEIGHT_DECAY] * (len(columns) - 1)])
    for _ in range(20):
        fitted = sigmoid(inputs @ weights)
        slope = inputs.T @ (shares * (fitted - rows[answer].to_numpy(float))) + decay @ weights
        curve = (inputs.T * shares * fitted * (1 - fitted)) @ inputs + decay
        weights -= np.linalg.solve(curve, slope)
    return dict(zip(columns, weights.round(3).tolist(), strict=True))
