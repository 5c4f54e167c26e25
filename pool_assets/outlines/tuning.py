"""Thresholds, the least area and the least score, chosen for object F1 on validation chips."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.outlines.instances import Maps, central_object, separate

BODY_THRESHOLDS = (0.3, 0.4, 0.5, 0.6)
CORE_THRESHOLDS = (0.15, 0.3, 0.5, 0.7)
MIN_AREAS_PX = (20, 60, 100, 140, 180, 240, 320, 420)
MIN_SCORES = (0.0, 0.6, 0.7, 0.8)
F1_NOISE = 0.005


@dataclass(frozen=True)
class Cuts:
    """How chances become objects."""

    body_threshold: float = 0.5
    core_threshold: float = 0.5
    min_area_px: int = MIN_AREAS_PX[0]
    min_score: float = 0.0


def tune_objects(maps: Maps, instances: NDArray, known: NDArray) -> tuple[Cuts, float]:
    """The best cuts for ground with many objects, and their F1 at IoU 0.5.

    Objects at the edge of the known ground are left out: their scraps would pass for small ones.
    """
    truths = [np.where(seen, truth, 0) for truth, seen in zip(instances, known, strict=True)]
    plus = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    rims = [cv2.erode(k.view(np.uint8), plus, iterations=2, borderValue=0) == 0 for k in known]
    truth_count = sum(
        (_whole_areas(truth, rim) > 0).sum() for truth, rim in zip(truths, rims, strict=True)
    )
    f1 = {}
    for body, core in product(BODY_THRESHOLDS, CORE_THRESHOLDS):
        matches = [
            _match(separate(chances * seen, body, core), chances[0], truth, rim)
            for chances, truth, seen, rim in zip(maps, truths, known, rims, strict=True)
        ]
        areas, scores, right = np.concatenate(matches, axis=1)
        for least_px, least_score in product(MIN_AREAS_PX, MIN_SCORES):
            kept = (areas >= least_px) & (scores >= least_score)
            cuts = Cuts(body, core, least_px, least_score)
            f1[cuts] = 2 * right[kept].sum() / max(kept.sum() + truth_count, 1)
    # A larger least area throws real outbuildings away, so it has to earn more than noise.
    as_good = [cuts for cuts in f1 if f1[cuts] >= max(f1.values()) - F1_NOISE]
    best = min(as_good, key=lambda cuts: (cuts.min_area_px, -f1[cuts]))
    return best, float(f1[best])


def tune_central(maps: Maps, instances: NDArray) -> tuple[Cuts, float]:
    """The best cuts for crops round one object each, and their mean IoU."""
    truths = instances > 0
    iou = {}
    for body in sorted(BODY_THRESHOLDS, key=lambda threshold: abs(threshold - 0.5)):
        found = np.stack([central_object(chances, body) for chances in maps])
        shared, either = (found & truths).sum((1, 2)), (found | truths).sum((1, 2))
        iou[Cuts(body)] = float(np.mean(shared / either.clip(1)))
    best = max(iou, key=iou.__getitem__)
    return best, iou[best]


def _whole_areas(objects: NDArray, rim: NDArray) -> NDArray:
    """Each number's area, or 0 for the background and for objects that reach the rim."""
    areas = np.bincount(objects.ravel())
    areas[objects[rim]] = areas[0] = 0
    return areas


def _match(found: NDArray, bodies: Maps, truth: NDArray, rim: NDArray) -> NDArray:
    """Each found object's area (0 if it is left out), its score, and whether it is right.

    Objects in a raster do not overlap, so two can never pass IoU 0.5 with the same truth.
    """
    found_areas, true_areas = np.bincount(found.ravel()), np.bincount(truth.ravel())
    both = (found > 0) & (truth > 0)
    pairs, shared = np.unique(found[both] * len(true_areas) + truth[both], return_counts=True)
    ours, theirs = np.divmod(pairs, len(true_areas))
    close = 3 * shared > found_areas[ours] + true_areas[theirs]
    ours, theirs = ours[close], theirs[close]
    areas, right = _whole_areas(found, rim), np.zeros_like(found_areas)
    areas[ours], right[ours] = found_areas[ours] * (_whole_areas(truth, rim)[theirs] > 0), 1
    scores = np.bincount(found.ravel(), bodies.ravel()) / found_areas.clip(1)
    return np.stack([areas, scores, right])
