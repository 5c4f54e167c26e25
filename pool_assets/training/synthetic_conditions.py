"""Turns the water of clear pools dark, green, empty or covered, which labels have too few of."""

import torch
from torch import Tensor
from torch.nn import functional

from pool_assets.detector.marks import CONDITIONS
from pool_assets.training.augment import blotches, uniform

# Each look is a condition and two colours to choose between. A deep blue lining looks like a cover.
_LOOKS = (
    ("", (20, 70, 190), (60, 130, 210)),
    ("", (25, 115, 200), (70, 165, 225)),
    ("clear", (30, 65, 85), (60, 120, 135)),
    ("green", (60, 135, 105), (125, 180, 140)),
    ("green", (35, 55, 42), (85, 115, 80)),
    ("green", (40, 90, 68), (90, 95, 65)),
    ("empty", (185, 178, 168), (238, 238, 235)),
    ("empty", (165, 165, 165), (210, 222, 225)),
    ("covered", (65, 90, 165), (125, 155, 215)),
    ("covered", (55, 65, 95), (130, 140, 165)),
)
_PAVING = (210, 205, 200)
_NUMBERS = [CONDITIONS.index(name) if name else torch.nan for name, *_ in _LOOKS]


def water_share(batch: Tensor) -> Tensor:
    """How much each pixel looks like the brightest water in the middle of its crop, from 0 to 1."""
    red, green, blue = batch.split(1, dim=1)
    blueness = (green + blue) / 2 - red - (green - blue - 10).clamp(min=0)
    blueness = blueness - blueness.flatten(2).median(2)[0][..., None, None]
    quarter_px = batch.shape[-1] // 4
    bluest = blueness[..., quarter_px:-quarter_px, quarter_px:-quarter_px].amax((2, 3), True)
    share = ((blueness - 8) / (0.4 * bluest - 8).clamp(min=10)).clamp_(0, 1) * (bluest > 40)
    # Deep shadows are bluish too.
    return share * ((torch.maximum(green, blue) - 45) / 25).clamp_(0, 1)


def _daylight(batch: Tensor, water: Tensor) -> Tensor:
    """How each crop's camera shows paving, over its usual colour."""
    weights = (batch.amin(1, True) * (1 - water) / 255) ** 6 + 1e-9
    paving = (batch * weights).sum((2, 3), True) / weights.sum((2, 3), True)
    return (paving / batch.new_tensor(_PAVING).view(3, 1, 1)) ** 0.7


def change_condition(batch: Tensor) -> tuple[Tensor, Tensor]:
    """The changed crops, and each one's condition as a number (NaN if it cannot be told)."""
    share = water_share(batch)
    looks = torch.randint(len(_LOOKS), (len(batch),), device=batch.device)
    ends = batch.new_tensor([colours for _, *colours in _LOOKS])[looks, ..., None, None]
    conditions = batch.new_tensor(_NUMBERS)[looks]
    is_empty, is_covered = (
        conditions.view(-1, 1, 1, 1) == CONDITIONS.index(name) for name in ("empty", "covered")
    )
    light = batch[:, 1:].mean(1, True)
    usual = (light * share).sum((2, 3), True) / share.sum((2, 3), True).clamp(min=1)
    # A cover hides the water's own shading, and the wall of an empty pool shades its floor.
    texture = (light / usual.clamp(min=1)) ** torch.where(is_covered | is_empty, 0.4, 0.8)
    texture = texture * (1 + blotches(batch, 20) * uniform(batch, 0, 0.06))
    reach_px = max(batch.shape[-1] // 24, 1)
    floor = share.roll(torch.randint(-reach_px, reach_px + 1, (2,)).tolist(), (2, 3))
    texture = texture * (1 - is_empty * (1 - floor) * uniform(batch, 0.25, 0.7))
    colour = torch.lerp(ends[:, 0], ends[:, 1], uniform(batch, 0, 1)) * texture
    colour = colour * _daylight(batch, share)
    # A rainwater puddle lies in the deep end.
    deep = functional.avg_pool2d(share, 5, 1, 2) * (blotches(batch, 10) - 0.5)
    colour = colour * (1 - is_empty * (deep * 3).clamp(0, 1) * uniform(batch, -0.6, 0.6).relu())
    conditions[share.amax((1, 2, 3)) == 0] = CONDITIONS.index("clear")
    return torch.lerp(batch, colour.clamp(0, 255), share), conditions
