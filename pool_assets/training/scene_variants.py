"""Copies of scenes with other colours, or with their pools' unknown classes filled in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from pool_assets.detector.model import Model
from pool_assets.training.augment import recolour, retone
from pool_assets.training.scenes import CONDITION, TYPE, Scene
from pool_assets.training.validation import run_model

_LEAST_GUESS_CONFIDENCE = 0.7


def in_other_colours(scenes: Sequence[Scene], seed: int) -> list[Scene]:
    """Each scene as another camera might show it."""
    torch.manual_seed(seed)
    batches = (torch.tensor(scene.pixels).permute(2, 0, 1)[None].float() for scene in scenes)
    changed = (recolour(retone(batch.contiguous()))[0].permute(1, 2, 0) for batch in batches)
    return [
        replace(scene, pixels=pixels.byte().contiguous().numpy())
        for scene, pixels in zip(scenes, changed, strict=True)
    ]


def with_guessed_classes(scenes: Sequence[Scene], start: Model | None, device: str) -> list[Scene]:
    """Where no reviewer gave a type or condition, take the start model's, or else the usual one.

    Reviewers correct only what is wrong, and corrections alone would teach that no pool is clear.
    """
    guesses = [np.full((len(scene.pools), 2), np.nan if start else 0) for scene in scenes]
    for guess, outcome in zip(
        guesses, run_model(start, scenes, device) if start else (), strict=False
    ):
        marks = outcome.marks[outcome.hit]
        rows = np.flatnonzero(outcome.scene.counts)[outcome.claimed[outcome.hit]]
        for column, name in enumerate(("type", "condition")):
            sure = marks[f"{name}_confidence"] >= _LEAST_GUESS_CONFIDENCE
            guess[rows[sure], column] = marks[name][sure]
    filled = [replace(scene) for scene in scenes]
    for scene, guess in zip(filled, guesses, strict=True):
        classes = scene.pools[:, TYPE : CONDITION + 1]
        np.copyto(classes, guess, where=np.isnan(classes))
    return filled
