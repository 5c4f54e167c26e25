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
    """Change saturation, hue, colour balance, contrast, haze and gamma; each crop by its own amount."""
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
    order = torch.randperm(len(batch), device=batch.device).tensor_split(10)
    # The last share is sharpened instead. A factor of 2 is 0.6 m imagery.
    for chosen, factor in zip(order, (1.4, 2.0, 2.0, 2.7, 1.7), strict=False):
        if len(chosen):
            small_px = [round(side / factor) for side in size_px]
            small = functional.interpolate(batch[chosen], small_px, mode="bilinear", antialias=True)
            result[chosen] = functional.interpolate(small, size_px, mode="bilinear")
    result[order[4]] = 2 * batch[order[4]] - result[order[4]]
    noise = torch.randn(1, *batch.shape[1:], device=batch.device)
    return result.addcmul_(noise, uniform(batch, 0, 2.4).square()).clamp_(0, 255)


def turn_red_to_blue(batch: Tensor) -> Tensor:
    """Turn red roofs, cars and courts blue, which makes false pools with real texture."""
    red, green, blue = batch.split(1, dim=1)
    redness = (red - torch.maximum(green, blue)) / (red + 20)
    share = ((redness - uniform(batch, 0.06, 0.16)) * 14).clamp_(0, 1)
    swapped = torch.cat([blue, torch.lerp(green, red, uniform(batch, 0, 0.7)), red], dim=1)
    return torch.lerp(batch, swapped, share)
