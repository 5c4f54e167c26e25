"""Draws training batches: crops around pools, hard negatives and plain ground."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pool_assets.detector.marks import CELL_PX
from pool_assets.training.augment import degrade, dye_water, recolour, tint_middle, turn_red_to_blue
from pool_assets.training.crop_buffer import Atlas
from pool_assets.training.scenes import Scene
from pool_assets.training.synthetic_objects import PROP_PX, paint_props

_SCALES = (0.78, 1.5)
_REACH = _SCALES[1] * 1.3
_NEAREST_POOLS = 8
_GROUND_STEP_PX = 24
_FAR_PX = 1e5
_POOL_SHARE, _HARD_SHARE = 0.32, 0.3
# Parts of a draw before it is shuffled: it starts with pools and ends with plain ground.
_DYED, _TINTED, _BLUED, _PAINTED = (0, 0.04), (0.72, 0.79), (0.79, 0.9), (0.9, 1)


@dataclass(frozen=True)
class Batch:
    pixels: Tensor
    """N × 3 × side × side."""
    checked: Tensor
    """N × cells × cells: 1 where the labels are complete."""
    pools: Tensor
    """N × K × 3: x, y and size in pixels, NaN size if unknown. Spare rows lie far away."""

    def __getitem__(self, crops: slice | Tensor) -> "Batch":
        return Batch(self.pixels[crops], self.checked[crops], self.pools[crops])


class CropSampler:
    def __init__(self, scenes: Sequence[Scene], device: str, *, props: int, seed: int) -> None:
        self._scenes, self._device = scenes, device
        self._atlas = Atlas(scenes, device)
        pools = _numbered([scene.pools for scene in scenes])
        sizes_px = np.sqrt(pools[:, 3] * pools[:, 4])
        self._pools = self._tensor(np.column_stack([pools[:, :3], sizes_px]))
        self._pool_places = self._places(
            [s.pools[s.is_checked(s.pools[:, 0], s.pools[:, 1]), :2] for s in scenes]
        )
        step = _GROUND_STEP_PX
        self._ground = self._places(
            [np.argwhere(scene.checked[::step, ::step])[:, ::-1] * step for scene in scenes]
        )
        self._hard = self._ground
        self._props, self._prop_pools = map(self._tensor, paint_props(props, seed))

    def focus_on(self, false_marks: Sequence[NDArray]) -> None:
        """Draw hard negatives from each scene's rows of x, y and score, and its rejected marks."""
        rows = [
            np.vstack([marks, np.insert(scene.negatives, 2, 1.0, axis=1)])
            for marks, scene in zip(false_marks, self._scenes, strict=True)
        ]
        places, weights = self._places(rows)
        if len(places):
            self._hard = places[:, :3], weights * places[:, 3].sqrt()

    def draw(self, count: int, side_px: int, spread_px: float) -> Batch:
        """Shuffled crops, each with its subject within `spread_px` of the middle."""
        pools, hard = round(count * _POOL_SHARE), round(count * _HARD_SHARE)
        shares = (
            (self._pool_places, pools),
            (self._hard, hard),
            (self._ground, count - pools - hard),
        )
        centres = torch.cat(
            [places[torch.multinomial(weights, n, True)] for (places, weights), n in shares]
        )
        centres[:, 1:] = (centres[:, 1:] + self._between(-spread_px, spread_px, count, 2)).round()
        with torch.autocast(self._device, enabled=False):
            to_scene = self._random_views(count)
            crops = self._atlas.cut(centres, to_scene, side_px, _REACH)
            pools_px = self._pools_in(centres, to_scene, side_px)
        pixels, checked = crops[:, :3], functional.avg_pool2d(crops[:, 3], CELL_PX) > 0.6
        dyed, tinted, blued, painted = (
            slice(round(count * first), round(count * last))
            for first, last in (_DYED, _TINTED, _BLUED, _PAINTED)
        )
        no_pool = (pools_px[..., :2] - side_px / 2).abs().amax(2).amin(1) > side_px / 2 + 8
        pixels[dyed] = dye_water(pixels[dyed])
        for part, fake in ((tinted, tint_middle), (blued, turn_red_to_blue)):
            pixels[part] = fake(pixels[part]).where(no_pool[part, None, None, None], pixels[part])
        self._add_props(pixels[painted], pools_px[painted], no_pool[painted])
        batch = Batch(degrade(recolour(pixels.contiguous())), checked.float(), pools_px)
        return batch[torch.randperm(count, device=self._device)]

    def _random_views(self, count: int) -> Tensor:
        angle = self._between(0, 2 * math.pi, count)
        scale = self._between(math.log(_SCALES[0]), math.log(_SCALES[1]), count).exp()
        mirror = self._between(-1, 1, count).sign()
        cos, sin = scale * angle.cos(), scale * angle.sin()
        return torch.stack([cos * mirror, -sin, sin * mirror, cos], dim=1).view(count, 2, 2)

    def _pools_in(self, centres: Tensor, to_scene: Tensor, side_px: int) -> Tensor:
        offsets = self._pools[None, :, :3] - centres[:, None]
        offsets = offsets[..., 1:] + offsets[..., :1] * _FAR_PX
        nearest = (
            offsets.abs().amax(2).topk(min(_NEAREST_POOLS, len(self._pools)), largest=False)[1]
        )
        scale = to_scene[:, :1].norm(dim=2, keepdim=True)
        in_crop = offsets.take_along_dim(nearest[..., None], 1) @ to_scene / scale**2 + side_px / 2
        pools_px = torch.cat([in_crop, self._pools[nearest, 3:] / scale], dim=2)
        # Two spare rows take the pools of a prop.
        return functional.pad(pools_px, (0, 0, 0, 2), value=_FAR_PX)

    def _add_props(self, pixels: Tensor, pools_px: Tensor, free: Tensor) -> None:
        count, side_px = len(pixels), pixels.shape[-1]
        chosen = torch.randint(len(self._props), (count,), device=self._device)
        margin_px = (side_px - PROP_PX) // 2
        props = functional.pad(self._props[chosen] * free[:, None, None, None], (margin_px,) * 4)
        shift_px = torch.randint(-6, 7, (2,)).tolist()
        props = props.roll(shift_px, dims=(3, 2))
        pixels.mul_(1 - props[:, 3:]).add_(props[:, :3])
        pools = self._prop_pools[chosen].clamp(max=_FAR_PX) + ~free[:, None, None] * _FAR_PX
        for axis in (0, 1):
            pools[..., axis] += side_px / 2 + shift_px[axis]
        pools_px[:, -2:] = pools

    def _places(self, points: Sequence[NDArray]) -> tuple[Tensor, Tensor]:
        """Places and their weights, which keep a large source from drowning a small one."""
        places = _numbered(points)
        sources = [self._scenes[number].source for number in places[:, 0].astype(int).tolist()]
        counts = Counter(sources)
        return self._tensor(places), self._tensor(np.array([counts[s] ** -0.6 for s in sources]))

    def _between(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self._device).uniform_(low, high)

    def _tensor(self, values: NDArray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)


def _numbered(tables: Sequence[NDArray]) -> NDArray:
    """The tables' rows in one table, each led by the number of the table that it came from."""
    numbers = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    return np.column_stack([numbers, np.concatenate(tables)])
