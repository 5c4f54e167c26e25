"""All training pixels on the training device, cut into turned and scaled crops there."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pool_assets.training.scenes import Scene

_CROPS_IN_CACHE = 8


class Atlas:
    """Scenes end to end in one buffer. A place is a row of scene number, x and y."""

    def __init__(self, scenes: Sequence[Scene], device: str) -> None:
        shapes = np.array([scene.checked.shape for scene in scenes])
        starts = np.cumsum([0, *shapes.prod(axis=1)])
        # The spare last pixel, black and unchecked, stands for everything outside a scene.
        rgba = np.zeros((starts[-1] + 1, 4), np.uint8)
        for scene, start, end in zip(scenes, starts, starts[1:], strict=False):
            rgba[start:end, :3] = scene.pixels.reshape(-1, 3)
            rgba[start:end, 3] = scene.checked.ravel()
        self._pixels = torch.from_numpy(rgba.view(np.int32).ravel()).to(device)
        self._starts = torch.from_numpy(starts).to(device)
        self._shapes = torch.from_numpy(shapes).to(device)

    def cut(self, centres: Tensor, to_scene: Tensor, side_px: int, reach: float) -> Tensor:
        """N × 4 × side × side crops: red, green, blue, and 1 where the ground is checked.

        `centres` are places on whole pixels. `to_scene` (N × 2 × 2) maps offsets in a crop to
        offsets in its scene, and stretches none by more than `reach` along an axis.
        """
        # A CPU works twice as fast on as many crops as fit its cache.
        size = len(centres) if centres.is_cuda else _CROPS_IN_CACHE
        parts = zip(centres.split(size), to_scene.split(size), strict=True)
        return torch.cat([self._cut(*part, side_px, reach) for part in parts])

    def _cut(self, centres: Tensor, to_scene: Tensor, side_px: int, reach: float) -> Tensor:
        half_px = math.ceil(side_px * reach / 2)
        scenes, x_px, y_px = centres.long().unbind(1)
        steps = torch.arange(-half_px, half_px, device=centres.device)
        rows, columns = y_px[:, None] + steps, x_px[:, None] + steps
        heights, widths = self._shapes[scenes].split(1, dim=1)
        outside = len(self._pixels) - 1
        row_starts = self._starts[scenes, None] + rows * widths
        row_starts = row_starts.masked_fill((rows < 0) | (rows >= heights), outside)
        columns = columns.masked_fill((columns < 0) | (columns >= widths), outside)
        indices = (row_starts[:, :, None] + columns[:, None]).clamp_(max=outside)
        patches = self._pixels.take(indices)[..., None].view(torch.uint8).permute(0, 3, 1, 2)
        affine = functional.pad(to_scene * side_px / (2 * half_px), (0, 1))
        grid = functional.affine_grid(affine, [len(centres), 4, side_px, side_px], False)
        return functional.grid_sample(patches.float(), grid, align_corners=False)
