"""What the networks should say about each cell, and the cost of saying otherwise."""

import torch
from torch import Tensor
from torch.nn import functional

from pool_assets.detector.marks import CELL_PX, CLASS_OUTPUTS
from pool_assets.training.crops import Batch, cell_offsets_px
from pool_assets.training.scenes import CONDITION, OPTIONAL, TYPE

_CORE_PX = 9.0
_LONE_CORE_PX = 12.0
_FADE_PX = 8.0
_USUAL_SIZE_PX = 24.0
_SHAPE_WEIGHT = 0.4
_CLASS_WEIGHT = 0.45


def marking_loss(outputs: Tensor, batch: Batch) -> Tensor:
    """Each crop's cross-entropy of the cells' chances, plus errors in what it says of pools."""
    outputs = outputs.float()
    steps_px = outputs.new_tensor(cell_offsets_px(outputs.shape[-1]))
    centres_px = torch.stack(torch.meshgrid(steps_px, steps_px, indexing="xy"), dim=2)
    to_pools_px = batch.pools[:, None, None, :, :2] - centres_px[None, :, :, None]
    # A spa beside a pool must not hide the pool's cells.
    remoteness = to_pools_px.square().sum(4) * (
        1 + 3 * (batch.pools[:, None, None, :, OPTIONAL] == 1)
    )
    nearest = remoteness.argmin(3)
    pools = batch.pools[:, None, None].take_along_dim(nearest[..., None, None], 3)[:, :, :, 0]
    offsets_px = pools[..., :2] - centres_px
    sizes_px = (pools[..., 2] * pools[..., 3]).sqrt()
    sized, sizes_px = sizes_px.isfinite(), sizes_px.nan_to_num(_USUAL_SIZE_PX).clamp(4, 400)

    # Cells at a pool's middle should fire, and the chance fades outward. Every cell on the pool
    # points at its centre, so that whichever fire are suppressed as one.
    distances_px = offsets_px.abs().amax(3)
    core_px = (0.2 * sizes_px).clamp(min=_CORE_PX if len(steps_px) > 1 else _LONE_CORE_PX)
    chances = (1 - (distances_px - core_px) / _FADE_PX).clamp(0, 1)
    on_pool = (distances_px < torch.maximum(core_px + _FADE_PX, sizes_px / 2)) * batch.checked
    counted = batch.checked - on_pool * (pools[..., OPTIONAL] == 1)

    entropy = functional.binary_cross_entropy_with_logits(outputs[:, 0], chances, reduction="none")
    place_errors = (outputs[:, 1:3].movedim(1, 3) - offsets_px / CELL_PX).abs().sum(3)
    size_errors = (outputs[:, 3] - (sizes_px / CELL_PX).log()).abs() * sized
    shape_errors = (place_errors + 0.5 * size_errors) * on_pool * (0.25 + chances)
    losses = (entropy + _SHAPE_WEIGHT * shape_errors) * counted
    for channels, column in zip(CLASS_OUTPUTS.values(), (TYPE, CONDITION), strict=True):
        if outputs.shape[1] >= channels.stop:
            classes = pools[..., column].where(chances > 0, torch.nan).nan_to_num(-1).long()
            errors = functional.cross_entropy(
                outputs[:, channels], classes, reduction="none", ignore_index=-1
            )
            losses = losses + _CLASS_WEIGHT * errors * chances * batch.checked
    return losses.sum((1, 2))
