"""What two flights say of a place where only one of them has a pool marked."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from pool_assets.detector import marks as detector_marks
from pool_assets.detector.cascade import judge
from pool_assets.detector.marks import MARK, Marks, logit
from pool_assets.detector.model import Model
from pool_assets.detector.resampling import CpuResampler
from pool_assets.detector.workers import load_engine
from pool_assets.networks.runtime import core_count
from pool_assets.project.ground import Floats
from pool_assets.seasons.likeness import (
    MEASURES,
    PIXEL_M,
    SEARCH_PX,
    SIDE_PX,
    Picture,
    best_shift_px,
    measure,
    shows_middle,
)

WIDE_PX = SIDE_PX + 2 * SEARCH_PX
SCORES = ("pool_score", "faint_score", "marker_score")
FEATURES = (*SCORES, "above_ground", *MEASURES)
# What a scan is taken to have scored where it kept no mark.
UNMARKED_SCORE = 0.02
_MOST_LOGIT = 6.0


@dataclass(frozen=True)
class Evidence:
    features: Floats
    """N × `FEATURES`."""
    shifts_m: Floats
    """East and north from the middle of each wide picture to the place."""
    pictures: Picture
    """The place in the flight that has no pool marked."""
    marks: Marks
    """What the marker network makes of those pictures."""


def weigh(
    pools: Picture,
    wide: Picture,
    scanned: pd.DataFrame,
    model: Model,
    device: str = "cpu",
) -> Evidence:
    """`pools` are pictures of the marked pools, and `wide` of the same ground in the other flight.

    `scanned` has their `score` and `type`, the other flight's `faint_score`, and `is_aligned`.
    A picture that is not to be had is black.
    """
    shifts_px = np.zeros((len(pools), 2))
    others, is_aligned = np.zeros_like(pools), scanned["is_aligned"].to_numpy()
    for row, (pool, ground) in enumerate(zip(pools, wide, strict=True)):
        right, down = best_shift_px(pool, ground, is_aligned[row])
        others[row] = ground[SEARCH_PX + down :, SEARCH_PX + right :][:SIDE_PX, :SIDE_PX]
        shifts_px[row] = right, -down
    shown = np.array([shows_middle(picture) for picture in others], bool)
    marks = np.full(len(pools), np.nan, MARK)
    marks[shown] = ask_marker(others[shown], model, device)
    scores = np.column_stack([scanned[["score", "faint_score"]], marks["marker_score"]])
    measures = np.reshape([*map(measure, pools, others)], (-1, len(MEASURES)))
    logits = np.clip(logit(scores), -_MOST_LOGIT, _MOST_LOGIT)
    features = np.column_stack([logits, scanned["type"] == "above_ground", measures])
    return Evidence(features, shifts_px * PIXEL_M, others, marks)


def ask_marker(pictures: Picture, model: Model, device: str) -> Marks:
    """The marker network's view of the middle of each picture."""
    marks = np.zeros(len(pictures), MARK)
    if not len(pictures):
        return marks
    engine = load_engine(model, device)
    scale = PIXEL_M / detector_marks.PIXEL_M
    along = (model.layout.crop_offsets_px + SIDE_PX * scale / 2)[None]
    cut = CpuResampler().crops
    crops = np.concatenate(
        [cut(cv2.resize(picture, None, fx=scale, fy=scale), along, along) for picture in pictures]
    )
    shape = -(-len(crops) // engine.crops_at_once), engine.crops_at_once
    with ThreadPoolExecutor(core_count()) as threads:
        grids = threads.map(engine.marker, crops[np.resize(np.arange(len(crops)), shape)])
        return judge(marks, np.concatenate([*grids])[: len(crops)], model.band)
