"""Draws training crops from chips, on the device that trains."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pool_assets.outlines.chips import Chip, snap_to_edges
from pool_assets.outlines.instances import MAX_WEIGHT, draw_targets
from pool_assets.outlines.recipes import Recipe
from pool_assets.training.augment import degrade, recolour, uniform

# About a metre, which is how far a detection lies from its pool's centre.
CENTRE_SPREAD_PX = 5


class Sampler:
    def __init__(self, chips: Sequence[Chip], bands: int, recipe: Recipe, device: str) -> None:
        self._bands, self._recipe = bands, recipe
        self._planes = torch.from_numpy(np.stack([self._stack(chip) for chip in chips])).to(device)
        shares = [chip.weight * (1 if recipe.centred else chip.known.mean()) for chip in chips]
        self._shares = torch.tensor(shares, dtype=torch.float32, device=device)

    def _stack(self, chip: Chip) -> np.ndarray:
        instances = chip.instances
        if self._recipe.snap:
            instances = snap_to_edges(chip.pixels, instances)
        targets = draw_targets(instances) * 255
        targets[2] *= chip.known / MAX_WEIGHT
        return np.concatenate([chip.pixels.transpose(2, 0, 1), targets.astype(np.uint8)])

    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        """Pixels, the bodies and cores in them, and each pixel's weight."""
        with torch.autocast(self._planes.device.type, enabled=False):
            crops = self._crops()
            if not self._recipe.centred:
                crops = _patch(crops, self._recipe.paste_share)
            pixels, layers, targets = crops.tensor_split([self._bands, -3], dim=1)
            pixels = degrade(recolour(_shade(pixels)))
            return torch.cat([pixels, layers], 1), targets[:, :2] / 255, targets[:, 2:] / 255

    def _crops(self) -> Tensor:
        """Turned, mirrored, stretched and zoomed at random. Beyond a chip, the weight is 0."""
        recipe = self._recipe
        chips = self._planes[torch.multinomial(self._shares, recipe.batch, replacement=True)]
        chip_px = chips.shape[-1]
        least, greatest = (math.log(zoom) for zoom in recipe.zooms)
        zoom = (uniform(chips, least, greatest) + uniform(chips, -0.1, 0.1, 2)).exp()[:, :, 0, 0]
        angle, mirror = uniform(chips, -math.pi, math.pi, 2)[:, :, 0, 0].T
        cos, sin, flip = angle.cos(), angle.sin(), mirror.sign()
        turn = torch.stack([cos * flip, -sin, sin * flip, cos], dim=1).view(-1, 2, 2)
        reach = recipe.crop_px / chip_px / zoom[:, None, :]
        if recipe.centred:
            centre = torch.randn_like(zoom) * 2 * CENTRE_SPREAD_PX / chip_px / zoom
        else:
            centre = (torch.rand_like(zoom) * 2 - 1) * (1 - 0.6 * reach[:, 0]).clamp(min=0)
        size = [recipe.batch, 1, recipe.crop_px, recipe.crop_px]
        matrices = torch.cat([turn * reach, centre[:, :, None]], dim=2)
        grid = functional.affine_grid(matrices, size, align_corners=False)
        return functional.grid_sample(chips.float(), grid, align_corners=False)


def _patch(crops: Tensor, paste_share: float) -> Tensor:
    """Fill each crop's unknown ground from another, and crowd some with that one's objects too."""
    other = crops.roll(1, dims=0)
    near_theirs = functional.max_pool2d(other[:, -3:-2], 7, 1, 3) > 127
    near_ours = functional.max_pool2d(crops[:, -3:-2], 3, 1, 1) > 127
    pasted = near_theirs & ~near_ours & (uniform(crops, 0, 1) < paste_share)
    return torch.where(pasted | (crops[:, -1:] == 0), other, crops)


def _shade(pixels: Tensor) -> Tensor:
    """Cast patches of bluish shadow, as trees and walls do, on some of the crops."""
    count, bands, side, _ = pixels.shape
    cells = side // 24 + 1
    noise = torch.randn(count, 1, cells, cells, device=pixels.device)
    field = functional.interpolate(noise, (side, side), mode="bicubic")
    shadow = ((field - uniform(pixels, 0.2, 3.5)) * 12).clamp_(0, 1)
    tint = torch.linspace(0.85, 1.15, bands, device=pixels.device)[:, None, None]
    return pixels * (1 - shadow * (1 - uniform(pixels, 0.25, 0.6) * tint))
