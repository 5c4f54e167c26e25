"""How long and how hard to train. Importable without PyTorch."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    warm_up_steps: int
    """Of the screening network, when it starts from nothing."""
    marker_steps: int
    screen_steps: int
    marker_batch: int = 32
    screen_batch: int = 32
    screen_crop_px: int = 96
    marker_rate: float = 1.5e-3
    screen_rate: float = 4e-3
    rounds: int = 2
    synthetic_objects: int = 270
    adjusts: bool = True
    """Whether a model that it starts from is only adjusted, so that it keeps what it knows."""


SMALL = Recipe(200, 40, 200, marker_batch=16, synthetic_objects=45)
"""Seconds on two cores: enough for easy ground, such as the generated town."""

CYCLE = Recipe(1000, 500, 1500)
"""A few minutes on two cores."""

GPU_CYCLE = Recipe(1500, 1200, 6000, 128, 128, rounds=4, synthetic_objects=900)

OPEN = Recipe(2000, 9000, 16000, 48, 64, 96, 1e-3, rounds=5, synthetic_objects=1800, adjusts=False)

STARTER = replace(OPEN, marker_steps=11000, screen_steps=20000, marker_rate=8e-4)
