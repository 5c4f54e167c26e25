"""Makes crops look as other sensors, seasons and processing would show them.

Batches are N × channels × H × W floats from 0 to 255, red, green and blue first.
"""

import cv2
import numpy as np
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
    haze = strength * (uniform(batch, -0.2, 0.2) + uniform(batch, -0.03, 0.03, channels))
    with torch.autocast(batch.device.type, enabled=False):
        mixed = torch.bmm(mixing * gain[:, :, 0] / 255, batch.flatten(2)).view(batch.shape)
    gamma = (strength * uniform(batch, -0.35, 0.5)).exp()
    return mixed.mul_(1 - haze).add_(haze).clamp_(1e-4, 1).pow_(gamma).mul_(255)


def retone(batch: Tensor) -> Tensor:
    """Bend each channel's tone curve on its own, so that greys lean to teal or to brown."""
    strength = uniform(batch, -0.5, 1).clamp(min=0)
    shares = batch / 255
    bend, twist = (strength * uniform(batch, -limit, limit, 3) for limit in (0.25, 0.4))
    twist = twist + uniform(batch, -0.5, 0.9) * strength
    bent = shares + shares * (1 - shares) * (bend + twist * (2 * shares - 1))
    return torch.lerp(bent.mean(1, True), bent, 1 + strength * uniform(batch, -0.1, 0.6)) * 255


def blotches(batch: Tensor, across: int) -> Tensor:
    """Smooth noise with about that many blotches across each crop, and a spread of about 1."""
    coarse = torch.randn(len(batch), 1, across, across, device=batch.device)
    return functional.interpolate(coarse, batch.shape[-2:], mode="bicubic")


def cast_shadows(batch: Tensor) -> Tensor:
    """Darken ragged parts of each crop, as trees and houses do under a low sun."""
    share = ((blotches(batch, 5) + 0.3 * blotches(batch, 16) - 0.2) * 6).clamp_(0, 1)
    skylight = batch.new_tensor([0.9, 1.0, 1.2]).view(3, 1, 1) * uniform(batch, 0.25, 0.6)
    return torch.lerp(batch, batch * skylight, share)


def degrade(batch: Tensor, factors: tuple[float, ...] = (1.4, 2.0, 2.5, 1.7)) -> Tensor:
    """Show some crops as sensors coarser by `factors` would, sharpen others, and add noise."""
    size_px = batch.shape[-2:]
    result = batch.clone()
    order = torch.randperm(len(batch), device=batch.device).tensor_split(9)
    for chosen, factor in zip(order, factors, strict=False):
        if len(chosen):
            small_px = [round(side / factor) for side in size_px]
            small = functional.interpolate(batch[chosen], small_px, mode="bilinear", antialias=True)
            result[chosen] = functional.interpolate(small, size_px, mode="bilinear")
    # The last factor's share is sharpened instead.
    sharpened = order[len(factors) - 1]
    result[sharpened] = 2 * batch[sharpened] - result[sharpened]
    noise = torch.randn(1, *batch.shape[1:], device=batch.device)
    return result.addcmul_(noise, uniform(batch, 0, 2.4).square()).clamp_(0, 255)


def compress(batch: Tensor, factor: float) -> Tensor:
    """Show crops as a JPEG that is coarser by `factor` would, with its smeared colours."""
    count, _, side_px, _ = batch.shape
    column = batch.permute(0, 2, 3, 1).reshape(-1, side_px, 3).clamp(0, 255).byte().flip(2).numpy()
    small_px = round(side_px / factor)
    small = cv2.resize(column, (small_px, count * small_px), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(
        ".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(torch.randint(60, 92, ()))]
    )
    seen = cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)), column.shape[1::-1])
    return torch.from_numpy(seen).view(count, side_px, side_px, 3).permute(0, 3, 1, 2).float()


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
    near = torch.maximum(steps_px, steps_px[:, None]) < uniform(batch, 0.125, 0.45) * side_px
    share = (2.5 - difference / uniform(batch, 8, 18)).clamp_(0, 1) * near
    cast = [uniform(batch, 0.68, 0.9), uniform(batch, 0.98, 1.1), uniform(batch, 1.0, 1.28)]
    return torch.lerp(batch, batch.mean(1, True) * torch.cat(cast, dim=1), share)
