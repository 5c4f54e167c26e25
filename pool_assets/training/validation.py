"""Runs the cascade on labelled scenes: to score it, pick its threshold and mine its mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.cascade import PADDING_PX, Band, Screener, judge
from pool_assets.detector.marks import CELL_PX, CROP_PX, MARK, PIXEL_M, Marks
from pool_assets.detector.model import Model
from pool_assets.detector.nms import suppress_marks
from pool_assets.evaluation.scores import BOX_MARGIN_M, POINT_REACH_M, claim
from pool_assets.networks.runtime import Network, in_batches
from pool_assets.training.scenes import CONDITION, OPTIONAL, TYPE, Scene

THRESHOLDS = np.linspace(0.05, 0.95, 37).round(3)
_FALSE_MARK_WEIGHT = 1.25
_USUAL_THRESHOLD = 0.55
_WORST_KEPT = 24
_JUDGED_AT_ONCE = 64
_PLAIN_BAND = Band()


@dataclass(frozen=True)
class Mistake:
    score: float
    """The false mark's score, or for a miss the best that it got (0 if never a candidate)."""
    crop: NDArray[np.uint8]
    source: str


@dataclass(frozen=True)
class Curve:
    """Counts at each of `THRESHOLDS`."""

    true_marks: NDArray
    all_marks: NDArray
    pools: int
    thresholds = THRESHOLDS

    @property
    def precision(self) -> NDArray:
        return np.where(self.all_marks > 0, self.true_marks / np.maximum(self.all_marks, 1), 1.0)

    @property
    def recall(self) -> NDArray:
        return self.true_marks / max(self.pools, 1)

    @property
    def f1(self) -> NDArray:
        return 2 * self.true_marks / np.maximum(self.all_marks + self.pools, 1)

    def merit(self) -> NDArray:
        """F1 as training judges it: false marks count more, and nearby thresholds are averaged.

        Labelled ground is richer in pools than a whole area, and a small sample's peak is luck.
        """
        false_marks = (self.all_marks - self.true_marks) * _FALSE_MARK_WEIGHT
        f1 = 2 * self.true_marks / np.maximum(self.true_marks + false_marks + self.pools, 1)
        weights = np.exp(-(((THRESHOLDS[:, None] - THRESHOLDS) / 0.08) ** 2) / 2)
        return weights @ f1 / weights.sum(axis=1)

    def best_threshold(self) -> float:
        # The small pull settles the flat curves of small or easy validation ground.
        pull = 0.1 * (THRESHOLDS - _USUAL_THRESHOLD) ** 2
        return float(THRESHOLDS[(self.merit() - pull).argmax()])


@dataclass(frozen=True)
class Validation:
    threshold: float
    precision: float
    recall: float
    f1: float
    curve: Curve
    false_marks: list[Mistake]
    """The worst first, as are the misses."""
    misses: list[Mistake]


@dataclass(frozen=True)
class Outcome:
    """One scene's marks on checked ground, against its pools there."""

    scene: Scene
    marks: Marks
    pools: Marks
    """The true pools, with their true classes and the score of the mark that claimed each."""
    claimed: NDArray[np.intp]
    """For each mark, its row in `pools`, or -1."""

    @property
    def hit(self) -> NDArray[np.bool_]:
        return self.claimed >= 0


def validate(model: Model, scenes: Sequence[Scene], device: str = "cpu") -> Validation:
    outcomes = run_model(model, scenes, device)
    curve = curve_of(outcomes)
    false_marks = [(o, o.marks[~o.hit & (o.marks["score"] >= model.threshold)]) for o in outcomes]
    misses = [(o, o.pools[o.pools["score"] < model.threshold]) for o in outcomes]
    false_count, missed = (sum(len(marks) for _, marks in kind) for kind in (false_marks, misses))
    found = curve.pools - missed
    return Validation(
        model.threshold,
        found / max(found + false_count, 1),
        found / max(curve.pools, 1),
        2 * found / max(found + false_count + curve.pools, 1),
        curve,
        _worst(false_marks, sign=-1),
        _worst(misses, sign=1),
    )


def run_model(model: Model, scenes: Sequence[Scene], device: str = "cpu") -> list[Outcome]:
    screener = Screener(model.network("screen", device), model.band, model.layout)
    return Screened(scenes, screener).outcomes(model.network("marker", device), model.band)


class Screened:
    """Scenes' marks and crops, kept so that many marker networks can judge them."""

    def __init__(self, scenes: Sequence[Scene], screener: Screener) -> None:
        self._scenes, marks, crops = scenes, [], []
        for scene in scenes:
            picture = _padded(scene)
            marks.append(screener.marks(picture))
            crops.append(screener.crops(marks[-1], picture))
        self._marks, self._crops = np.concatenate(marks), np.concatenate(crops)
        self._is_judged = screener.band.is_judged(self._marks)
        self._ends = np.cumsum([len(part) for part in marks])

    def outcomes(self, marker: Network | None = None, band: Band = _PLAIN_BAND) -> list[Outcome]:
        """Without a marker network, the screening scores stand. `band` weighs the two."""
        marks = self._marks.copy()
        if marker and len(self._crops):
            batched = partial(in_batches, marker, size=_JUDGED_AT_ONCE)
            marks[self._is_judged] = judge(marks[self._is_judged], self._crops, batched, band)
        marks["x"] -= PADDING_PX
        marks["y"] -= PADDING_PX
        parts = map(suppress_marks, np.split(marks, self._ends[:-1]))
        return list(map(_match, self._scenes, parts))


def curve_of(outcomes: Sequence[Outcome]) -> Curve:
    reached = np.concatenate([o.marks["score"] for o in outcomes]) >= THRESHOLDS[:, None]
    hit = np.concatenate([o.hit for o in outcomes])
    return Curve(reached[:, hit].sum(1), reached.sum(1), sum(len(o.pools) for o in outcomes))


def _padded(scene: Scene) -> NDArray:
    below_px, right_px = (PADDING_PX + -side % CELL_PX for side in scene.checked.shape)
    return cv2.copyMakeBorder(
        scene.pixels, PADDING_PX, below_px, PADDING_PX, right_px, cv2.BORDER_CONSTANT
    )


def _match(scene: Scene, marks: Marks) -> Outcome:
    offsets_px = np.column_stack([marks["x"], marks["y"]])[:, None] - scene.pools[:, :2]
    halves_px = np.nan_to_num(scene.pools[:, 2:4] / 2, nan=POINT_REACH_M / PIXEL_M)
    holds = (np.abs(offsets_px) <= halves_px + BOX_MARGIN_M / PIXEL_M).all(axis=2)
    optional = scene.pools[:, OPTIONAL] == 1
    near, box = np.nonzero(holds & ~optional)
    claims = claim(marks["score"], near, box, np.linalg.norm(offsets_px[near, box], axis=1))
    hit, counts = claims >= 0, scene.counts
    pools = np.zeros(len(scene.pools), MARK)
    pools["x"], pools["y"], pools["type"], pools["condition"] = scene.pools.T[
        [0, 1, TYPE, CONDITION]
    ]
    pools["score"][claims[hit]] = marks["score"][hit]
    mark_counts = scene.is_checked(marks["x"], marks["y"]) & ~holds[:, optional].any(axis=1)
    mark_counts[hit] = counts[claims[hit]]
    claims[hit] = np.cumsum(counts)[claims[hit]] - 1
    return Outcome(scene, marks[mark_counts], pools[counts], claims[mark_counts])


def _worst(mistakes: list[tuple[Outcome, Marks]], sign: int) -> list[Mistake]:
    each = [(mark, outcome.scene) for outcome, marks in mistakes for mark in marks]
    each.sort(key=lambda pair: sign * pair[0]["score"])
    return [
        Mistake(
            float(mark["score"]),
            cv2.getRectSubPix(scene.pixels, (2 * CROP_PX,) * 2, (mark["x"], mark["y"])),  # type: ignore[arg-type]
            scene.source,
        )
        for mark, scene in each[:_WORST_KEPT]
    ]
