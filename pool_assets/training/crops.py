"""Draws training batches: crops around pools, hard negatives and plain ground."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pool_assets.detector.layout import Layout
from pool_assets.detector.marks import CELL_PX
from pool_assets.training.augment import (
    cast_shadows,
    compress,
    degrade,
    recolour,
    retone,
    tint_middle,
    turn_red_to_blue,
)
from pool_assets.training.scenes import CONDITION, OPTIONAL, POOL_COLUMNS, TYPE, Scene
from pool_assets.training.synthetic_conditions import change_condition
from pool_assets.training.synthetic_objects import OBJECT_PX, paint_objects

_SCALES = (0.75, 1.45)
_NEAREST_POOLS = 8
_GROUND_STEP_PX = 32
_GARDEN_PX = 110
_CLEAR_MIDDLE_PX = 36
_FAR_PX = 1e5
_SOURCE_EVENNESS = 0.45
_RARE_WEIGHT = 2.5
# A draw holds these shares of pools, false marks and gardens, then plain ground.
_SHARES = (0.4, 0.34, 0.16)
# Parts of a draw before it is shuffled.
_CHANGED, _PAINTED, _TINTED, _BLUED = (0, 0.1), (0.74, 0.83), (0.86, 0.93), (0.93, 0.98)

Places = tuple[Tensor, Tensor]
"""Rows of scene number, x and y, and the weight of each."""


@dataclass(frozen=True)
class View:
    """What a network is shown of the ground round a place, and which cells it must describe."""

    offsets_px: NDArray
    cells: int
    spread_px: float
    """How far from the middle the crop's subject may lie."""
    blur_factors: tuple[float, ...]
    jpeg_factor: float

    @classmethod
    def of_marker(cls, layout: Layout) -> "View":
        return cls(layout.crop_offsets_px, layout.judged_cells, 7, (1.3, 1.7, 1.5), 1.5)

    @classmethod
    def of_screener(cls, layout: Layout, side_px: int) -> "View":
        step_px = layout.screen_step_px
        offsets_px = np.arange((step_px - side_px) / 2, side_px / 2, step_px)
        return cls(offsets_px, side_px // CELL_PX, side_px / 6, (2.6 / step_px, 1.6), 2 / step_px)


@dataclass(frozen=True)
class Batch:
    pixels: Tensor
    """N × 3 × side × side."""
    checked: Tensor
    """N × cells × cells: 1 where the labels are complete."""
    pools: Tensor
    """N × K × 7, as in a `Scene`, but from the crop's middle. Spare rows lie far away."""

    def __getitem__(self, crops: slice | Tensor) -> "Batch":
        return Batch(self.pixels[crops], self.checked[crops], self.pools[crops])


class CropSampler:
    def __init__(self, scenes: Sequence[Scene], device: str, *, objects: int, seed: int) -> None:
        self._scenes, self._device = scenes, device
        self._sizes_px = torch.tensor([scene.checked.shape[::-1] for scene in scenes])
        self._pools = _numbered([scene.pools for scene in scenes])
        self.focus_on_pools([np.ones(len(scene.pools)) for scene in scenes])
        step = _GROUND_STEP_PX
        ground = [
            (np.argwhere(scene.checked[step // 2 :: step, step // 2 :: step])[:, ::-1] + 0.5) * step
            for scene in scenes
        ]
        self._hard = self._ground = self._places(ground)
        self._objects, self._object_pools = map(torch.from_numpy, paint_objects(objects, seed))

    def focus_on_pools(self, weights: Sequence[NDArray]) -> None:
        """Draw each scene's pools by these weights, and those of a rare class more often."""
        places, even = self._places([scene.pools[:, :2] for scene in self._scenes])
        pools = self._pools[:, 1:]
        rare = (pools[:, TYPE] > 0) | (pools[:, CONDITION] > 0)
        known = np.concatenate([s.is_checked(*s.pools[:, :2].T) for s in self._scenes])
        wanted = torch.from_numpy(known) & ((pools[:, OPTIONAL] != 1) | (pools[:, TYPE] > 0))
        given = torch.from_numpy(np.concatenate(weights))
        self._pool_places = places, even * given * wanted * torch.where(rare, _RARE_WEIGHT, 1)

    def focus_on_false_marks(self, false_marks: Sequence[NDArray]) -> None:
        """Draw hard negatives from each scene's rows of x, y and weight, and its rejected marks."""
        rows = [
            np.vstack([marks, np.insert(scene.negatives, 2, 1.0, axis=1)])
            for marks, scene in zip(false_marks, self._scenes, strict=True)
        ]
        places, even = self._places(rows)
        if len(places):
            self._hard = places[:, :3], even * places[:, 3]

    def draw(self, count: int, view: View) -> Batch:
        """Shuffled crops, turned, scaled and recoloured."""
        counts = [round(count * share) for share in _SHARES]
        kinds = (self._pool_places, self._hard, self._pool_places, self._ground)
        parts = [
            places[torch.multinomial(weights, n, True)]
            for (places, weights), n in zip(kinds, [*counts, count - sum(counts)], strict=True)
        ]
        gardens_px = parts[2][:, 1:] + _between(-_GARDEN_PX, _GARDEN_PX, counts[2], 2)
        inner_px = self._sizes_px[parts[2][:, 0].long()] - OBJECT_PX / 2
        parts[2][:, 1:] = gardens_px.clamp(min=OBJECT_PX / 2).minimum(inner_px)
        centres = torch.cat(parts)
        centres[:, 1:] += _between(-view.spread_px, view.spread_px, count, 2)
        with torch.autocast(self._device, enabled=False):
            to_scene = _random_views(count)
            pixels, checked = self._cut(centres, to_scene, view)
            pools = self._pools_in(centres, to_scene)
            self._add_synthetic(pixels, pools, view)
            order = torch.randperm(count)
            compressed = order[-count // 6 :]
            pixels[compressed] = compress(pixels[compressed], view.jpeg_factor)
            pixels, checked, pools = (t[order].to(self._device) for t in (pixels, checked, pools))
            pixels[: count // 6] = cast_shadows(pixels[: count // 6])
            return Batch(degrade(recolour(retone(pixels)), view.blur_factors), checked, pools)

    def _cut(self, centres: Tensor, to_scene: Tensor, view: View) -> tuple[Tensor, Tensor]:
        turns = to_scene.transpose(1, 2)[:, None]
        pixel_maps, cell_maps = (
            (_grid(offsets_px) @ turns + centres[:, None, None, 1:] - 0.5).numpy()
            for offsets_px in (view.offsets_px, cell_offsets_px(view.cells))
        )
        pixels, checked = [], []
        for number, pixel_map, cell_map in zip(
            centres[:, 0].int().tolist(), pixel_maps, cell_maps, strict=True
        ):
            scene = self._scenes[number]
            pixels.append(cv2.remap(scene.pixels, pixel_map, None, cv2.INTER_LINEAR))
            checked.append(
                cv2.remap(scene.checked.view(np.uint8), cell_map, None, cv2.INTER_NEAREST)
            )
        stacked = torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2).contiguous()
        return stacked.float(), torch.from_numpy(np.stack(checked)).float()

    def _pools_in(self, centres: Tensor, to_scene: Tensor) -> Tensor:
        # The table is in the order of the scenes, so each scene's pools are a run of its rows.
        numbers = self._pools[:, 0].contiguous()
        first, end = (torch.searchsorted(numbers, centres[:, 0] + extra) for extra in (0, 1))
        rows = first[:, None] + torch.arange(max(int((end - first).max()), _NEAREST_POOLS))
        pools = self._pools[rows.clamp(max=len(numbers) - 1), 1:]
        pools[..., :2] += (rows >= end[:, None])[..., None] * _FAR_PX - centres[:, None, 1:]
        nearest = pools[..., :2].abs().amax(2).topk(_NEAREST_POOLS, largest=False)[1]
        pools = pools.take_along_dim(nearest[..., None], 1)
        scale = to_scene[:, :1].norm(dim=2, keepdim=True)
        pools[..., :2] = pools[..., :2] @ to_scene / scale**2
        pools[..., 2:4] /= scale
        return pools

    def _add_synthetic(self, pixels: Tensor, pools: Tensor, view: View) -> None:
        """Change some clear pools' condition, and fake pools and look-alikes on free ground."""
        numbers = torch.arange(len(pixels))
        free = pools[..., :2].abs().amax(2).amin(1) > _CLEAR_MIDDLE_PX
        clear = ~(pools[:, 0, CONDITION] > 0) & (pools[:, 0, OPTIONAL] != 1)

        def part(shares: tuple[float, float], allowed: Tensor) -> Tensor:
            first, last = (share * len(pixels) for share in shares)
            return numbers[allowed & (numbers >= first) & (numbers < last)]

        if len(chosen := part(_CHANGED, clear)):
            pixels[chosen], conditions = change_condition(pixels[chosen])
            pools[chosen, :, CONDITION] = torch.nan
            pools[chosen, 0, CONDITION] = conditions.where(conditions != 0, torch.nan)
        for shares, fake in ((_TINTED, tint_middle), (_BLUED, turn_red_to_blue)):
            if len(chosen := part(shares, free)):
                pixels[chosen] = fake(pixels[chosen])
        if len(chosen := part(_PAINTED, free)):
            objects = torch.randint(len(self._objects), (len(chosen),))
            shifts_px = _between(-view.spread_px, view.spread_px, len(chosen), 1, 2)
            grid = (_grid(view.offsets_px) - shifts_px[:, None]) * 2 / OBJECT_PX
            paint = functional.grid_sample(self._objects[objects], grid, align_corners=False)
            pixels[chosen] = pixels[chosen] * (1 - paint[:, 3:]) + paint[:, :3]
            painted = self._object_pools[objects].clamp(max=_FAR_PX)
            rows = torch.zeros(len(chosen), 2, POOL_COLUMNS)
            rows[..., : TYPE + 1] = painted[..., [0, 1, 2, 2, 3]]
            rows[..., :2] += shifts_px
            pools[chosen, -2:] = rows

    def _places(self, points: Sequence[NDArray]) -> Places:
        """Places, with weights that keep a large source from drowning a small one."""
        places = _numbered(points)
        sources = [self._scenes[number].source for number in places[:, 0].int().tolist()]
        counts = Counter(sources)
        return places, torch.tensor([counts[source] ** -_SOURCE_EVENNESS for source in sources])


def cell_offsets_px(cells: int) -> NDArray:
    """The cells' centres along one side, from the crop's middle."""
    return (np.arange(cells) + 0.5 - cells / 2) * CELL_PX


def _grid(offsets_px: NDArray) -> Tensor:
    return torch.from_numpy(np.stack(np.meshgrid(offsets_px, offsets_px), axis=2)).float()


def _random_views(count: int) -> Tensor:
    """Matrices from offsets in a crop to offsets in its scene."""
    angle = _between(0, 2 * math.pi, count)
    scale = _between(math.log(_SCALES[0]), math.log(_SCALES[1]), count).exp()
    mirror = _between(-1, 1, count).sign()
    cos, sin = scale * angle.cos(), scale * angle.sin()
    return torch.stack([cos * mirror, -sin, sin * mirror, cos], dim=1).view(count, 2, 2)


def _between(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def _numbered(tables: Sequence[NDArray]) -> Tensor:
    """The tables' rows in one table, each led by the number of the table that it came from."""
    numbers = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    return torch.from_numpy(np.column_stack([numbers, np.concatenate(tables)])).float()
