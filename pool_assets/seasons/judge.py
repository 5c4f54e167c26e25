"""The pair judge: is a mark that only one flight has a pool, and is it absent from the other?"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from pool_assets.detector import marks as detector_marks
from pool_assets.detector.cascade import weigh_in
from pool_assets.detector.marks import MARK, logit, sigmoid
from pool_assets.detector.model import Model
from pool_assets.detector.points import Points
from pool_assets.detector.resampling import CpuResampler
from pool_assets.detector.workers import load_engine
from pool_assets.networks.runtime import in_batches, load_network
from pool_assets.project.files import read_versioned
from pool_assets.project.folder import SHIPPED_MODELS
from pool_assets.project.ground import Floats
from pool_assets.seasons.measures import measure
from pool_assets.seasons.pictures import PIXEL_M, VIEW_PX, Pictures, show_middle

JUDGE_FOLDER = SHIPPED_MODELS / "changes"
NETWORK_NAME = "judge"
WEIGHTS_NAME = "judge.json"
FORMAT_VERSION = 1
QUESTIONS = ("is_pool", "is_absent")
ANSWERS = (*QUESTIONS, "condition", "condition_confidence")
_PAIRS_AT_ONCE = 16
_MOST_LOGIT = 6.0
_USUAL_SIZE_M = 7.0
# Between these, the marker network's logit tells a trace of a pool from none. The bounds keep any
# one detector's scale from deciding.
_TRACE_LOGITS = (-5.0, 2.0)


class PairJudge:
    """Weighs its networks' view of two pictures, measures of them, and both scans' scores."""

    def __init__(self, model: Model, device: str = "cpu", folder: Path = JUDGE_FOLDER) -> None:
        self.model, self.device, self.folder = model, device, folder
        shape = _PAIRS_AT_ONCE, VIEW_PX, VIEW_PX, 6
        # It compiles while the pictures are read, and is small enough for a CPU on any device.
        self._network = ThreadPoolExecutor(1).submit(
            load_network, folder, NETWORK_NAME, build=NotImplementedError, shape=shape
        )

    def weigh(self, pools: Pictures, grounds: Pictures, marks: pd.DataFrame) -> pd.DataFrame:
        """For each mark, the chances that it `is_pool` and that it `is_absent` from its ground.

        `condition` is that of the pool on that ground, if the detector sees one there.
        """
        weights = read_versioned(self.folder / WEIGHTS_NAME, FORMAT_VERSION)
        looks = self.look(grounds)
        evidence = self.evidence(pools, grounds, marks, looks)
        is_pool, is_absent = (chances(evidence, weights[question]) for question in QUESTIONS)
        # With no picture of the ground, a scan that missed the pool is as likely as a change.
        is_absent = np.where(show_middle(grounds), is_absent, 0.5)
        condition = np.where((is_absent < 0.5) & (looks.marker_score >= 0.5), looks.condition, "")
        sureness = np.where(condition != "", looks.condition_confidence, np.nan)
        answers = is_pool, is_absent, condition, sureness
        return pd.DataFrame(dict(zip(ANSWERS, answers, strict=True)), marks.index)

    def evidence(
        self,
        pools: Pictures,
        grounds: Pictures,
        marks: pd.DataFrame,
        looks: Points,
        networks: slice = slice(None),
    ) -> dict[str, Floats]:
        """`marks` has their `score`, `size_m` and `type`, and the other scan's `faint_score`."""
        margin_px = (pools.shape[1] - VIEW_PX) // 2
        middle = slice(margin_px, margin_px + VIEW_PX)
        pairs = np.concatenate([pools[:, middle, middle], grounds[:, middle, middle]], axis=3)
        logits = in_batches(self._network.result(), pairs, _PAIRS_AT_ONCE)
        seen_pool, seen_absent = logits.reshape(len(pairs), -1, 2)[:, networks].mean(axis=1).T
        sizes_m = marks["size_m"].astype(float).fillna(_USUAL_SIZE_M).to_numpy()
        return {
            "bias": np.ones(len(pairs)),
            "seen_pool": seen_pool * show_middle(pools),
            "seen_absent": seen_absent,
            "score": np.clip(logit(marks["score"].to_numpy(float)), -_MOST_LOGIT, _MOST_LOGIT),
            "faint_score": 3 * marks["faint_score"].astype(float).fillna(0).to_numpy(),
            "trace": np.clip(logit(looks.marker_score), *_TRACE_LOGITS) - _TRACE_LOGITS[0],
            "size": 3 * np.log(np.clip(sizes_m / _USUAL_SIZE_M, 0.5, 2)),
            "above_ground": 2.0 * (marks["type"] == "above_ground").to_numpy(),
            **measure(pairs[..., :3], pairs[..., 3:]),
        }

    def look(self, pictures: Pictures) -> Points:
        """What the marker network sees in the middle of each, where the screen may have passed."""
        engine, cut = load_engine(self.model, self.device), CpuResampler().crops
        along = self.model.layout.crop_offsets_px[None] * detector_marks.PIXEL_M / PIXEL_M
        along = along + pictures.shape[1] / 2
        crops = np.concatenate([cut(picture, along, along) for picture in pictures])
        grids = in_batches(engine.marker, crops, engine.crops_at_once)
        return Points.of(weigh_in(np.zeros(len(crops), MARK), grids, self.model.band))


def chances(evidence: Mapping[str, Floats] | pd.DataFrame, weights: dict[str, float]) -> Floats:
    return sigmoid(np.array([*weights.values()]) @ np.array([evidence[name] for name in weights]))
