"""The two networks. Both take pixels from 0 to 255 and describe cells of 16 × 16 of them.

Each cell gets four numbers: the logit of a pool centred near it, the x and y offset of that
centre in cells, and the logarithm of the pool's size in cells.
"""

import logging

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from pool_assets.detector.marks import CELL_PX

BACKBONE = "efficientnet_b1.ra4_e3600_r240_in1k"
_RARE_LOGIT = -4.0


def _head(channels: int, kernel_px: int) -> nn.Conv2d:
    head = nn.Conv2d(channels, 4, kernel_px, padding=kernel_px // 2)
    nn.init.normal_(head.weight, std=0.005)
    head.bias = nn.Parameter(torch.tensor([_RARE_LOGIT, 0.0, 0.0, 0.5]))
    return head


class MarkerNetwork(nn.Module):
    """EfficientNet-B1 with its last stride dilated away and all its stages summed."""

    def __init__(self, *, imagenet: bool = False) -> None:
        super().__init__()
        # timm warns that the unused classifier is left out.
        logging.getLogger("timm").setLevel(logging.ERROR)
        self.backbone = timm.create_model(
            BACKBONE, pretrained=imagenet, features_only=True, output_stride=CELL_PX
        )
        stages = self.backbone.feature_info
        self.shrink_factors = [CELL_PX // stride for stride in stages.reduction()]  # type: ignore[operator,union-attr]
        self.projections = nn.ModuleList(
            nn.Conv2d(channels, 256, 1, bias=False)
            for channels in stages.channels()  # type: ignore[operator,union-attr]
        )
        self.head = nn.Sequential(nn.BatchNorm2d(256), nn.ReLU(), _head(256, 3))

    def forward(self, pixels: Tensor) -> Tensor:
        stages = self.backbone(pixels / 127.5 - 1)
        cells = [
            project(functional.avg_pool2d(stage, factor) if factor > 1 else stage)
            for stage, factor, project in zip(
                stages, self.shrink_factors, self.projections, strict=True
            )
        ]
        return self.head(sum(cells[1:], cells[0]))


class ScreenNetwork(nn.Sequential):
    """Six plain convolutions: cheap enough to see every pixel.

    The first batch norm absorbs the scale of the pixels, so they need no normalizing.
    """

    def __init__(self) -> None:
        layers: list[nn.Module] = []
        given = 3
        for made, kernel_px, stride in (
            (16, 4, 4),
            (24, 3, 2),
            (24, 3, 1),
            (48, 3, 2),
            (48, 3, 1),
            (48, 3, 1),
        ):
            padding_px = (kernel_px - stride + 1) // 2
            convolution = nn.Conv2d(given, made, kernel_px, stride, padding_px, bias=False)
            layers += [convolution, nn.BatchNorm2d(made), nn.ReLU(inplace=True)]
            given = made
        super().__init__(*layers, _head(given, 1))
