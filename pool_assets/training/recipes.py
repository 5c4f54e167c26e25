"""How long and how hard to train. Importable without PyTorch."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    warm_up_steps: int
    """Of the screening network alone, when it starts from nothing."""
    marker_steps: int
    screen_steps: int
    marker_batch: int = 32
    screen_batch: int = 32
    screen_crop_px: int = 80
    taught_share: float = 0.04
    """The share of the screening network's crops that the marker network also labels."""
    marker_rate: float = 7e-4
    screen_rate: float = 4e-3
    rounds: int = 2
    props: int = 270


SMALL = Recipe(200, 30, 200, marker_batch=16, taught_share=0.02, rounds=2, props=45)
"""Seconds on two cores: enough for easy ground, such as the generated town."""

CYCLE = Recipe(1000, 240, 1500)
"""A few minutes on two cores."""

GPU_CYCLE = Recipe(1500, 1200, 6000, 128, 128, 96, taught_share=0.3, rounds=4, props=900)

STARTER = Recipe(3000, 7000, 20000, 192, 192, 96, taught_share=0.25, rounds=3, props=1800)
"""About five minutes on an H100."""

LEAVE_ONE_OUT = replace(STARTER, warm_up_steps=1500, marker_steps=1100, screen_steps=4900, rounds=2)
