"""Revises the model's chances by how much each mark looks like those that reviewers have judged."""

import math
import threading

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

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
_NEWTON_STEPS, _SETTLED_LOG_ODDS = 12, 0.02
_CROPS_AT_ONCE = 200
_WORTH_WAITING_FOR = 200
Place = tuple[float, float]


class Looks:
    """The look of each place in one imagery. A thread reads each once, while reviewers work."""

    def __init__(self, imagery: Imagery, patience_s: float | None = 1.0) -> None:
        self._imagery, self._patience_s, self._news = imagery, patience_s, threading.Condition()
        self._known: dict[Place, Floats] = {}
        self._unread: list[Place] = []
        self._is_reading = False

    def read_ahead(self, marks: pd.DataFrame) -> list[Place]:
        """Have these read, the first marks first, and return their places."""
        places = list(zip(marks["lon"].tolist(), marks["lat"].tolist(), strict=True))
        unread = [place for place in places if place not in self._known]
        # The rest go by strips of about 1 km, so that neighbours share the blocks that are decoded.
        rest = sorted(unread[_CROPS_AT_ONCE:], key=lambda place: (round(place[1], 2), place[0]))
        with self._news:
            self._unread = unread[:_CROPS_AT_ONCE] + rest
            if self._unread and not self._is_reading:
                self._is_reading = True
                threading.Thread(target=self._read).start()
        return places

    def of(self, marks: pd.DataFrame) -> dict[int, Floats]:
        """The looks read so far, by position. It waits only for the first, and not for long."""
        places = self.read_ahead(marks)
        awaited = places if self._patience_s is None else places[:_WORTH_WAITING_FOR]
        with self._news:
            self._news.wait_for(
                lambda: all(map(self._known.__contains__, awaited)), self._patience_s
            )
        return {row: self._known[place] for row, place in enumerate(places) if place in self._known}

    def _read(self) -> None:
        while some := self._take():
            lon, lat = np.transpose(some)
            looks = describe(self._imagery.crops(lon, lat, CROP_PX, CROP_PIXEL_M, draft=True))
            with self._news:
                self._known.update(zip(some, looks, strict=True))
                self._news.notify_all()

    def _take(self) -> list[Place]:
        """The next places to read. There are none once the program is ending."""
        with self._news:
            count = _CROPS_AT_ONCE if threading.main_thread().is_alive() else 0
            some, self._unread = self._unread[:count], self._unread[count:]
            self._is_reading = bool(some)
        return some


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
    # Distances as products, in single precision and in place: there may be ten million.
    scaled = (looks / (LOOK_SCALE * looks.shape[1] ** 0.5)).astype(np.float32)
    lengths = (scaled**2).sum(axis=1)
    kernel = 2 * scaled @ scaled[judged].T
    kernel -= lengths[:, None]
    kernel -= lengths[judged] - 2 * math.log(LOOK_SPREAD)
    np.exp(kernel, out=kernel)
    kernel += BIAS_SPREAD**2
    near = KDTree(places_m, balanced_tree=False).sparse_distance_matrix(
        KDTree(places_m[judged]), 3 * PLACE_SCALE_M, output_type="ndarray"
    )
    kernel[near["i"], near["j"]] += PLACE_SPREAD**2 * np.exp(-((near["v"] / PLACE_SCALE_M) ** 2))
    among, weights = kernel[judged], np.zeros(len(judged))
    for _ in range(_NEWTON_STEPS):
        chance = sigmoid(log_odds[judged] + among @ weights)
        # A floor under the curvature keeps a surprising verdict from throwing the step far off.
        curvature = np.maximum(chance * (1 - chance), 0.05)
        system = np.eye(len(judged)) + curvature[:, None] * among
        weights += (step := np.linalg.solve(system, answers[judged] - chance - weights))
        if np.abs(among @ step).max(initial=0) < _SETTLED_LOG_ODDS:
            break
    return log_odds + kernel @ weights.astype(np.float32)
