"""Revises the model's chances by how much each mark looks like those that reviewers have judged."""

import threading
import time

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from pool_assets.detector.marks import sigmoid
from pool_assets.imagery import Imagery
from pool_assets.project.ground import Floats

CROP_PX, CROP_PIXEL_M = 48, 0.5
# The object's middle, its rim, its near surroundings and its setting.
_RING_EDGES_M = (1.5, 3.5, 7.0)
# Standard deviations, in log-odds, of what verdicts may teach about all marks, look-alikes and
# neighbours.
BIAS_SPREAD, LOOK_SPREAD, PLACE_SPREAD = 0.7, 2.5, 1.0
# The distances at which two marks cease to be alike, in their looks and on the ground.
LOOK_SCALE, PLACE_SCALE_M = 1.2, 60.0
_NEWTON_STEPS = 12
_CROPS_AT_ONCE = 200


class Looks:
    """The look of each place in one imagery, read once. No call reads for over `patience_s`."""

    def __init__(self, imagery: Imagery, patience_s: float = 1.5) -> None:
        self._imagery, self._patience_s, self._lock = imagery, patience_s, threading.Lock()
        self._known: dict[tuple[float, float], Floats] = {}

    def of(self, marks: pd.DataFrame) -> dict[int, Floats]:
        """The looks read so far, by position. The first marks are read first."""
        places = list(zip(marks["lon"], marks["lat"], strict=True))
        deadline = time.monotonic() + self._patience_s
        with self._lock:
            unread = [place for place in places if place not in self._known]
            while unread and time.monotonic() < deadline:
                some, unread = unread[:_CROPS_AT_ONCE], unread[_CROPS_AT_ONCE:]
                lon, lat = np.transpose(some)
                crops = self._imagery.crops(lon, lat, CROP_PX, CROP_PIXEL_M)
                self._known.update(zip(some, describe(crops), strict=True))
        return {row: self._known[place] for row, place in enumerate(places) if place in self._known}


def describe(crops: NDArray[np.uint8]) -> Floats:
    """Colour, its spread and roughness, in rings, so that a turned object looks the same."""
    flat = cv2.cvtColor(crops.reshape(-1, CROP_PX, 3), cv2.COLOR_RGB2LAB)
    lab = flat.reshape(crops.shape).astype(np.float32)
    roughness = np.hypot(*np.gradient(lab[..., 0], axis=(1, 2)))
    offsets_m = (np.indices((CROP_PX, CROP_PX)) - (CROP_PX - 1) / 2) * CROP_PIXEL_M
    rings = np.digitize(np.hypot(*offsets_m), _RING_EDGES_M)
    features = []
    for ring in np.unique(rings):
        colours, rough = lab[:, rings == ring], roughness[:, rings == ring]
        features += [colours.mean(1), np.log1p(colours.std(1)), np.log1p(rough.mean(1))[:, None]]
    return np.hstack(features).astype(float)


def revise(log_odds: Floats, looks: Floats, places_m: Floats, answers: Floats) -> Floats:
    """The log-odds that each mark is a pool, given `answers`: 1, 0, or NaN for those not judged.

    This is Gaussian-process classification (Laplace's approximation) of the model's errors.
    """
    looks = (looks - looks.mean(axis=0)) / (looks.std(axis=0) + 1e-6)
    judged = np.flatnonzero(~np.isnan(answers))
    unlike = cdist(looks, looks[judged], "sqeuclidean") / looks.shape[1]
    apart = cdist(places_m, places_m[judged], "sqeuclidean")
    kernel = (
        BIAS_SPREAD**2
        + LOOK_SPREAD**2 * np.exp(-unlike / LOOK_SCALE**2)
        + PLACE_SPREAD**2 * np.exp(-apart / PLACE_SCALE_M**2)
    )
    among, weights = kernel[judged], np.zeros(len(judged))
    for _ in range(_NEWTON_STEPS):
        chance = sigmoid(log_odds[judged] + among @ weights)
        # A floor under the curvature keeps a surprising verdict from throwing the step far off.
        curvature = np.maximum(chance * (1 - chance), 0.05)
        system = np.eye(len(judged)) + curvature[:, None] * among
        weights += np.linalg.solve(system, answers[judged] - chance - weights)
    return log_odds + kernel @ weights
