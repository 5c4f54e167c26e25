"""Makes crops look as other sensors, seasons and processing would show them.

Batches are N × channels × H × W floats from 0 to 255, red, green and blue first.
"""

import torch
from torch import Tensor
from torch.nn import functional


def uniform(batch: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One random number for each crop (and channel), shaped to broadcast over the batch."""
    return torch.empty(len(batch), channels, 1, 1, device=batch.device).uniform_(low, high)


def recolour(batch: Tensor) -> Tensor:
    """Change each crop's saturation, hue, colour balance, contrast, haze and gamma."""
    count, channels = batch.shape[:2]
    strength = uniform(batch, 0.1, 1.0)
    identity = torch.eye(channels, device=batch.device)
    saturation = (strength * uniform(batch, -0.6, 0.6)).exp()[:, 0]
    drift = torch.randn(count, channels, channels, device=batch.device) * 0.13 * strength[:, 0]
    # Rows that sum to one leave greys alone, so this moves only hue and saturation.
    mixing = saturation * identity + (1 - saturation) / channels + drift - drift.mean(2, True)
    gain = (strength * (uniform(batch, -0.4, 0.35) + uniform(batch, -0.13, 0.13, channels))).exp()
    haze = strength * (uniform(batch, -0.12, 0.2) + uniform(batch, -0.03, 0.03, channels))
    with torch.autocast(batch.device.type, enabled=False):
        mixed = torch.bmm(mixing * gain[:, :, 0] / 255, batch.flatten(2)).view(batch.shape)
    gamma = (strength * uniform(batch, -0.35, 0.35)).exp()
    return mixed.mul_(1 - haze).add_(haze).clamp_(1e-4, 1).pow_(gamma).mul_(255)


def degrade(batch: Tensor) -> Tensor:
    """Show some crops as a coarser or blurrier sensor would, sharpen others, and add noise."""
    size_px = batch.shape[-2:]
    result = batch.clone()
    order = torch.randperm(len(batch), device=batch.device).tensor_split(9)
    # The last share is sharpened instead. A factor of 2 is 0.6 m imagery.
    for chosen, factor in zip(order, (1.4, 2.0, 2.5, 1.7), strict=False):
        if len(chosen):
            small_px = [round(side / factor) for side in size_px]
            small = functional.interpolate(batch[chosen], small_px, mode="bilinear", antialias=True)
            result[chosen] = functional.interpolate(small, size_px, mode="bilinear")
    result[order[3]] = 2 * batch[order[3]] - result[order[3]]
    noise = torch.randn(1, *batch.shape[1:], device=batch.device)
    return result.addcmul_(noise, uniform(batch, 0, 2.4).square()).clamp_(0, 255)


def turn_red_to_blue(batch: Tensor) -> Tensor:
    """Turn red roofs, cars and courts blue, which makes false pools with real texture."""
    red, green, blue = batch.split(1, dim=1)
    redness = (red - torch.maximum(green, blue)) / (red + 20)
    share = ((redness - uniform(batch, 0.06, 0.16)) * 14).clamp_(0, 1)
    swapped = torch.cat([blue, torch.lerp(green, red, uniform(batch, 0, 0.7)), red], dim=1)
    return torch.lerp(batch, swapped, share * uniform(batch, 0.6, 1))


def tint_middle(batch: Tensor) -> Tensor:
    """Give whatever is in the middle of each crop a dull blue or teal cast, as roofs have."""
    side_px = batch.shape[-1]
    middle = slice(side_px // 2 - 1, side_px // 2 + 1)
    difference = (batch - batch[..., middle, middle].mean((2, 3), True)).abs().amax(1, True)
    steps_px = (torch.arange(side_px, device=batch.device) - side_px / 2).abs()
    near = torch.maximum(steps_px, steps_px[:, None]) < uniform(batch, 8, 24)
    share = (2.5 - difference / uniform(batch, 8, 18)).clamp_(0, 1) * near
    cast = [uniform(batch, 0.68, 0.9), uniform(batch, 0.98, 1.1), uniform(batch, 1.0, 1.28)]
    return torch.lerp(batch, batch.mean(1, True) * torch.cat(cast, dim=1), share)


def dye_water(batch: Tensor) -> Tensor:
    """Make turquoise water deep blue or green, as other linings and neglect do."""
    red, green, blue = batch.split(1, dim=1)
    share = ((torch.minimum(green, blue) - red - 18) / 22).clamp_(0, 1)
    deep_blue = batch.new_tensor([0.1, 0.33, 0.9]).view(3, 1, 1)
    algae = batch.new_tensor([0.5, 0.8, 0.66]).view(3, 1, 1)
    dye = torch.where(uniform(batch, 0, 1) < 0.65, deep_blue, algae) * uniform(batch, 0.6, 1.1)
    return torch.lerp(batch, torch.maximum(green, blue) * dye, share * uniform(batch, 0.4, 1))
