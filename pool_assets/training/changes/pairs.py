"""Draws batches of pairs of pictures: real ones, and changes that are painted onto real ones.

Every way of painting occurs with and without a change, so that looking painted tells nothing.
"""

from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pool_assets.project.ground import Floats
from pool_assets.seasons.pictures import VIEW_PX, Pictures
from pool_assets.training.augment import (
    blotches,
    cast_shadows,
    compress,
    degrade,
    recolour,
    uniform,
)
from pool_assets.training.changes.sites import FALSE_MARK, GARDEN, SITE_PX, Sites
from pool_assets.training.synthetic_conditions import change_condition
from pool_assets.training.synthetic_objects import OBJECT_PX, paint_objects

VISIBLE = ["clear", "green", "empty", "covered"]
# For each kind of pair: how many a batch has, whether its first picture shows a pool, and whether
# the second lacks it.
_KINDS = {
    "kept": (11, 1, 0),
    "disguised": (9, 1, 0),
    "moved": (5, 1, 0),
    "hidden": (4, 1, 0),
    "changed": (4, 1, 1),
    "filled": (8, 1, 1),
    "built": (8, 1, 1),
    "painted": (5, 1, 1),
    "false": (10, 0, 0),
}
_OBJECTS = 900


class PairSampler:
    def __init__(self, sites: Sites, seed: int) -> None:
        self._pictures, self._random = sites.pictures, np.random.default_rng(seed)
        self._seed = seed
        rows = sites.rows.reset_index(names="row")
        pairs = rows.merge(rows, on=["city", "site"], suffixes=("", "_other"))
        # A pool that was flown once is paired with itself.
        pairs = pairs[(pairs["row"] != pairs["row_other"]) | (pairs["city"] == "")]
        first, second = pairs["state"], pairs["state_other"]
        is_pool, is_there = first.isin(VISIBLE), second.isin([*VISIBLE, "hidden"])
        is_plain = (first == "clear") & (pairs["type"] != "spa")
        self._pairs = pairs[["row", "row_other"]].to_numpy()
        shown = sites.pictures[:, 12:-12:4, 12:-12:4, :3].any(axis=3).mean(axis=(1, 2))
        is_whole = shown[pairs["row"]] > 0.95
        is_open = _openness(sites.pictures)[pairs["row_other"]]
        is_garden = (first == GARDEN) & (second == GARDEN) & is_whole
        weights = {
            "kept": (is_pool & is_there) * np.where(second == "clear", 1, 5),
            "plain": is_plain & (second == "clear"),
            "movable": is_plain & is_there & is_whole,
            "whole": is_pool & is_whole,
            "small": is_pool & (pairs["type"] == "above_ground"),
            "changed": is_pool & (second == "none"),
            "open": is_garden * is_open + ((second == "none") & (first != "hidden")) * 2,
            "garden": is_garden * is_open,
            "overgrown": is_garden * (is_open < 0.1) + (second == "hidden") * 4,
            "false": (first == FALSE_MARK) * 10 + (first == GARDEN) * 0.2 + (first == "none") * 3,
        }
        self._totals = {kind: np.cumsum(each.to_numpy(float)) for kind, each in weights.items()}

    @cached_property
    def _objects(self) -> tuple[Tensor, Tensor]:
        """Painted things, and which of them are pools."""
        objects, pools = paint_objects(_OBJECTS, self._seed)
        count = np.isfinite(pools[..., 0]).sum(axis=1)
        margin = [(VIEW_PX - OBJECT_PX // 2) // 2] * 4
        halved = functional.avg_pool2d(torch.from_numpy(objects[count < 2]), 2)
        return functional.pad(halved, margin), torch.from_numpy(count[count < 2]).float()

    def draw(self) -> tuple[Tensor, Tensor]:
        """N × 6 × side × side pixels, and the N × 2 answers."""
        counts = {kind: count for kind, (count, *_) in _KINDS.items()}
        objects, is_pool = self._objects
        chosen = torch.randint(len(objects), (counts["painted"],))
        parts = [
            self._cut("kept", counts["kept"]),
            self._disguised(counts["disguised"]),
            self._moved(counts["moved"]),
            self._built("overgrown", counts["hidden"], small=0),
            self._cut("changed", counts["changed"]),
            self._filled(counts["filled"]),
            self._built("open", counts["built"], small=2),
            self._painted(objects[chosen]),
            self._cut("false", counts["false"]),
        ]
        answers = {kind: torch.tensor([told] * n).float() for kind, (n, *told) in _KINDS.items()}
        answers["painted"][:, 0] = is_pool[chosen]
        pixels = torch.cat([part[:, :, :3] for part in parts], dim=1)
        return _as_other_flights(pixels), torch.cat([*answers.values()])

    def painted_over(self, count: int) -> tuple[Tensor, Tensor]:
        """That many disguised pools and as many filled ones, and which of them are absent."""
        pairs = torch.cat([self._disguised(count), self._filled(count)], dim=1)
        return _as_other_flights(pairs[:, :, :3].clone()), torch.arange(2 * count) >= count

    def _disguised(self, count: int) -> Tensor:
        """The pool is green, drained, covered or in deep shade in the second picture."""
        pair, shaded = self._cut("plain", count), count // 3
        second = pair[1, :, :3]
        second[shaded:] = change_condition(second[shaded:])[0]
        shade = _patch(pair[1, :shaded, 3:], 8)
        skylight = torch.tensor([0.9, 1.0, 1.15]).view(3, 1, 1) * uniform(shade, 0.12, 0.55)
        second[:shaded] = torch.lerp(second[:shaded], second[:shaded] * skylight, shade)
        return pair

    def _moved(self, count: int) -> Tensor:
        """Both years of a pool, set into both years of a garden."""
        pools = self._cut("movable", count)
        return _pasted(pools, self._cut("garden", count), _patch(pools[0, :, 3:], 5))

    def _filled(self, count: int) -> Tensor:
        """Other ground takes the place of the pool, with its deck or with the whole lot."""
        pair, ground = self._cut("plain", count), self._cut("open", count)[1]
        patch = _patch(pair[:, :, 3:].amax(0), 6, least_px=2)
        patch[0] = 1
        # Lawn and paving are often more even than a garden picked by chance.
        even = ground[..., 17:-17, 17:-17].mean((2, 3), True)
        ground = torch.lerp(ground, even, uniform(ground, -1, 1.3).clamp(0, 0.95))
        pair[1] = _pasted(ground, pair[1], patch)
        return pair

    def _built(self, ground: str, count: int, small: int) -> Tensor:
        """A pool, set into the first picture. The second is open ground, or could hide the pool."""
        pools = torch.cat([self._cut("small", small), self._cut("whole", count - small)], dim=1)[0]
        pair = self._cut(ground, count)
        patch = _patch(
            pools[:, 3:], torch.where(torch.arange(count) < small, 2, 5).view(-1, 1, 1, 1)
        )
        pair[0] = _pasted(pools, pair[0], patch)
        return pair

    def _painted(self, paint: Tensor) -> Tensor:
        """An above-ground pool, or a thing such as a tarpaulin, in one year of a garden."""
        pair = self._cut("garden", len(paint))
        paint = paint * uniform(paint, 0.7, 1)
        pair[0, :, :3] = pair[0, :, :3] * (1 - paint[:, 3:]) + paint[:, :3]
        return pair

    def _cut(self, kind: str, count: int) -> Tensor:
        """2 × N × 4 × side × side. The two pictures are turned alike, and lie a little apart."""
        random, totals = self._random, self._totals[kind]
        pairs = self._pairs[np.searchsorted(totals, random.random(count) * totals[-1])]
        turns = np.exp(random.normal(0, 0.13, count) + 1j * random.uniform(0, 2 * np.pi, count))
        down = 1j * turns * random.choice([-1, 1], count)
        jitter_px = random.normal(0, [[0.7], [0.8]], (count, 2, 2)).cumsum(axis=1) @ [1, 1j]
        corners = (
            jitter_px + ((SITE_PX - 1) * (1 + 1j) - (VIEW_PX - 1) * (turns + down))[:, None] / 2
        )
        cut = np.empty((2, count, VIEW_PX, VIEW_PX, 4), np.uint8)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for (number, side), row in np.ndenumerate(pairs):
            columns = np.array([turns[number], down[number], corners[number, side]])
            matrix = np.array([columns.real, columns.imag])
            cv2.warpAffine(self._pictures[row], matrix, (VIEW_PX,) * 2, cut[side, number], flags)
        return torch.from_numpy(cut).permute(0, 1, 4, 2, 3).contiguous().float()


def _openness(pictures: Pictures) -> Floats:
    """From 0 to 1: low in shade, under leaves and on roofs, which can all hide a pool."""
    middles = pictures[:, 35:-35, 35:-35, :3].astype(np.float32)
    light = middles.mean(axis=(1, 2, 3))
    warmth = (middles[..., 0] - middles[..., 2]).mean(axis=(1, 2))
    return np.interp(light, [65, 100, 175, 215], [0, 1, 1, 0.15]) * np.interp(
        warmth, [-6, 14], [0.1, 1]
    )


def _pasted(piece: Tensor, ground: Tensor, patch: Tensor) -> Tensor:
    """With the piece brought halfway to the colours of the ground's flight."""
    gains = (ground.mean((-2, -1), True) + 9) / (piece.mean((-2, -1), True) + 9)
    return torch.lerp(ground, (piece * gains.sqrt()).clamp_(max=255), patch)


def _patch(water: Tensor, most_px: int | Tensor, least_px: int = 1) -> Tensor:
    """From 0 to 1: the water and a ragged margin of it."""
    masks = (water[:, 0] < 128).numpy().view(np.uint8)
    distances_px = np.stack([cv2.distanceTransform(mask, cv2.DIST_L2, 3) for mask in masks])
    margins_px = least_px + uniform(water, 0, 1) * (most_px - least_px)
    margins_px = margins_px * (1 + 0.2 * blotches(water, 6))
    return ((margins_px - torch.from_numpy(distances_px)[:, None]) / 1.5 + 1).clamp_(0, 1)


def _as_other_flights(pixels: Tensor) -> Tensor:
    """Give each picture of 2 × N × 3 × side × side its own sun, colours and sharpness."""
    batch = pixels.flatten(0, 1)
    shown = batch.amax(1, True) > 3
    order = torch.randperm(len(batch))
    shaded, altered = order[: len(batch) // 12], order[: len(batch) // 2]
    batch[shaded] = cast_shadows(batch[shaded])
    batch[altered] = degrade(recolour(batch[altered]), (1.2, 1.5, 1.0)).clamp_(min=4)
    # The register keeps the ground as JPEGs.
    batch[order[::3]] = compress(batch[order[::3]], 1.0)
    first, second = (batch * shown).chunk(2)
    # A register that was made from old deliveries has no picture of its pools.
    first *= torch.rand(len(first), 1, 1, 1) > 0.06
    return torch.cat([first, second], dim=1)
