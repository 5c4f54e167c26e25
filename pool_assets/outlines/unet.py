"""The U-Net behind every target."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from pool_assets.outlines.recipes import PLAIN, Member
from pool_assets.project.errors import ServiceError

PLAIN_WIDTHS = (16, 32, 48, 64)
MAP_COUNT = 2
STAGE_STRIDES = (2, 4, 8, 16, 16)
# Together, the side of a training crop.
CELL_PX, NEAR_CELLS = 32, 7


class UNet(nn.Module):
    """Turns pixels of 0–255 [N,C,H,W] into the logits of bodies and cores [N,2,H,W].

    The decoder is thin and stops at half size, since a CPU pays most for the finest layers.
    """

    def __init__(self, member: Member, channels: int) -> None:
        super().__init__()
        self.shrink = member.shrink
        plain = member.encoder == PLAIN
        self.encoder = (
            _PlainEncoder(channels) if plain else _efficientnet(member, in_chans=channels)
        )
        skips = PLAIN_WIDTHS if plain else self.encoder.feature_info.channels()  # type: ignore[union-attr,operator]
        widths = (16, 24, 48, 48) if plain else (16, 40, 72, 72)
        self.lateral = nn.ModuleList(map(_layer, skips, widths, [1] * 4))
        self.narrow = nn.ModuleList(nn.Conv2d(wide, thin, 1) for thin, wide in pairwise(widths))
        self.mix = nn.ModuleList(_layer(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], MAP_COUNT, 3, padding=1)

    def forward(self, pixels: Tensor) -> Tensor:
        values = (pixels.float() - 114) / 58
        if self.shrink > 1:
            values = functional.avg_pool2d(values, self.shrink)
        skips = self.encoder(values)
        merged = self.lateral[-1](skips[-1])
        for level in (2, 1, 0):
            coarse = functional.interpolate(self.narrow[level](merged), scale_factor=2.0)
            merged = self.mix[level](coarse + self.lateral[level](skips[level]))
        return functional.interpolate(
            self.head(merged), scale_factor=2.0 * self.shrink, mode="bilinear"
        )

    def start_from(self, weights: Mapping[str, Tensor], bands: int) -> None:
        """Take weights made for RGB. They are spread over our bands, and map layers start at 0."""
        ours = self.state_dict()
        with torch.no_grad():
            for name in ours.keys() & weights.keys():
                given = weights[name]
                if given.shape != ours[name].shape:
                    given = timm.models.adapt_input_conv(bands, given.float())
                    given = functional.pad(given, (0, 0, 0, 0, 0, ours[name].shape[1] - bands))
                ours[name].copy_(given)


def imagenet_weights(member: Member) -> dict[str, Tensor]:
    """The encoder's ImageNet weights, downloaded by name."""
    if member.encoder == PLAIN:
        return {}
    try:
        return _efficientnet(member, pretrained=True).state_dict(prefix="encoder.")
    except OSError as error:
        raise ServiceError(
            f"Hugging Face did not give {member.encoder} ({error}). Start from the shipped model."
        ) from None


def _efficientnet(member: Member, **options: Any) -> Any:
    """The stages down to 1/16 of the input. Those below hold most weights and add little here."""
    encoder: Any = timm.create_model(
        member.encoder, features_only=True, out_indices=range(4), **options
    )
    del encoder.blocks[len(STAGE_STRIDES) :]
    for stage, stride in zip(encoder.blocks, STAGE_STRIDES, strict=True):
        for block in stage:
            block.se = _LocalExcitation(block.se, CELL_PX // stride)
    return encoder


class _LocalExcitation(nn.Module):
    """Squeeze-and-excitation that averages over as much ground as it did in training.

    Averaged over a whole window, it would make each house depend on where the windows fall.
    """

    def __init__(self, whole: Any, cell: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand, self.cell = whole.conv_reduce, whole.conv_expand, cell

    def forward(self, values: Tensor) -> Tensor:
        if self.training:
            return values * self._gate(values.mean((2, 3), keepdim=True))
        cells = functional.avg_pool2d(values, self.cell)
        near = functional.avg_pool2d(cells, NEAR_CELLS, 1, NEAR_CELLS // 2, count_include_pad=False)
        return values * functional.interpolate(self._gate(near), scale_factor=float(self.cell))

    def _gate(self, means: Tensor) -> Tensor:
        return self.conv_expand(functional.silu(self.conv_reduce(means))).sigmoid()


class _PlainEncoder(nn.ModuleList):
    def __init__(self, channels: int) -> None:
        super().__init__([_layer(channels, PLAIN_WIDTHS[0], 5, stride=2)])
        for thin, wide in pairwise(PLAIN_WIDTHS):
            self.append(nn.Sequential(_layer(thin, wide, stride=2), _layer(wide, wide)))

    def forward(self, values: Tensor) -> list[Tensor]:
        return [values := stage(values) for stage in self]


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
