"""What the networks should say about each cell, and the cost of saying otherwise."""

import torch
from torch import Tensor
from torch.nn import functional

from pool_assets.detector.marks import CELL_PX
from pool_assets.training.crops import Batch

_CORE_PX = 9.0
_FADE_PX = 8.0
_TEACHER_WEIGHT = 0.6


def marking_loss(outputs: Tensor, batch: Batch, teacher_logits: Tensor | None = None) -> Tensor:
    """Each crop's cross-entropy of the cells' chances, plus errors in pools' places and sizes.

    `teacher_logits` (NaN for crops that the teacher did not see) soften the labels.
    """
    outputs = outputs.float()
    steps_px = (torch.arange(outputs.shape[-1], device=outputs.device) + 0.5) * CELL_PX
    centres_px = torch.stack(torch.meshgrid(steps_px, steps_px, indexing="xy"), dim=2)
    to_pools_px = batch.pools[:, None, None, :, :2] - centres_px[None, :, :, None]
    nearest = to_pools_px.square().sum(4).argmin(3)
    offsets_px = to_pools_px.take_along_dim(nearest[..., None, None], 3)[:, :, :, 0]
    sizes_px = batch.pools[..., 2].gather(1, nearest.flatten(1)).view(nearest.shape)
    sized, sizes_px = sizes_px.isfinite(), sizes_px.nan_to_num(24.0).clamp(4, 400)

    # Cells at a pool's middle should fire, and the chance fades outward. Every cell on the pool
    # points at its centre, so that whichever fire are suppressed as one.
    distances_px = offsets_px.abs().amax(3)
    core_px = (0.2 * sizes_px).clamp(min=_CORE_PX)
    chances = (1 - (distances_px - core_px) / _FADE_PX).clamp(0, 1)
    on_pool = (distances_px < torch.maximum(core_px + _FADE_PX, sizes_px / 2)) * batch.checked
    if teacher_logits is not None:
        taught = torch.lerp(chances, teacher_logits.float().sigmoid(), _TEACHER_WEIGHT)
        chances = torch.where(taught.isnan(), chances, taught)

    entropy = functional.binary_cross_entropy_with_logits(outputs[:, 0], chances, reduction="none")
    place_errors = (outputs[:, 1:3].movedim(1, 3) - offsets_px / CELL_PX).abs().sum(3)
    size_errors = (outputs[:, 3] - (sizes_px / CELL_PX).log()).abs() * sized
    shape_errors = (place_errors + 0.5 * size_errors) * on_pool * (0.25 + chances)
    return (entropy * batch.checked + 0.4 * shape_errors).sum((1, 2))
