"""The two networks. Both take pixels from 0 to 255 and describe cells of 4.8 m.

Each cell gets four numbers: the logit of a pool centred near it, the x and y offset of that
centre in cells, and the logarithm of the pool's size in cells. The marker network adds the logits
of the pool's type and condition.
"""

import logging
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from pool_assets.detector.layout import CURRENT, FIRST, SECOND, Layout
from pool_assets.detector.marks import CELL_PX, CLASS_OUTPUTS

BACKBONE = "efficientnet_b1.ra4_e3600_r240_in1k"
_RARE_LOGIT = -4.0
_BLOCKS_TO_STRIDE_16 = 5


def _head(channels: int, kernel_px: int, outputs: int = 4, padding_px: int = 0) -> nn.Conv2d:
    head = nn.Conv2d(channels, outputs, kernel_px, padding=padding_px)
    nn.init.normal_(head.weight, std=0.005)
    head.bias = nn.Parameter(torch.tensor([_RARE_LOGIT, 0.0, 0.0, 0.5, *[0.0] * (outputs - 4)]))
    return head


class MarkerNetwork(nn.Module):
    """EfficientNet-B1 at stride 16, with its stages summed.

    The first layout also has the stride-32 stage, dilated. That doubles the cost of a crop.
    """

    def __init__(self, layout: Layout = CURRENT, *, imagenet: bool = False) -> None:
        super().__init__()
        # timm warns that the unused classifier is left out.
        logging.getLogger("timm").setLevel(logging.ERROR)
        backbone: Any = timm.create_model(
            BACKBONE,
            pretrained=imagenet,
            features_only=True,
            output_stride=CELL_PX,
            # Hard swish is nearly the same curve, and makes a crop a quarter cheaper.
            act_layer="swish" if layout in (FIRST, SECOND) else "hard_swish",
            out_indices=range(5 if layout == FIRST else 4),
        )
        if layout == FIRST:
            last = _head(256, 3, padding_px=1)
        else:
            del backbone.blocks[_BLOCKS_TO_STRIDE_16:]
            last = _head(256, 3, CLASS_OUTPUTS["condition"].stop)
        self.backbone, stages = backbone, backbone.feature_info
        self.shrink_factors = [CELL_PX // stride for stride in stages.reduction()]
        self.projections = nn.ModuleList(
            nn.Conv2d(channels, 256, 1, bias=False) for channels in stages.channels()
        )
        self.head = nn.Sequential(nn.BatchNorm2d(256), nn.ReLU(), last)

    @property
    def biases(self) -> Tensor:
        return self.get_parameter("head.2.bias").data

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

    def __init__(self, layout: Layout = CURRENT) -> None:
        layers: list[nn.Module] = []
        given, patch_px = 3, 4 // layout.screen_step_px
        for made, kernel_px, stride in (
            (16, patch_px, patch_px),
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
