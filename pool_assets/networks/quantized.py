"""A chain of convolutions in eight-bit integers, which a CPU runs about twice as fast."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

# CPUs without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_GREATEST_WEIGHT = 63
_GREATEST_INPUT = 255


class QuantizedChain(nn.Module):
    """From a sequence of convolution, batch norm and ReLU, that ends with a plain convolution.

    Each layer's range is the greatest that it meets in `samples`, which are pixels from 0 to 255.
    """

    def __init__(self, chain: nn.Sequential, samples: Tensor) -> None:
        super().__init__()
        *body, last = deepcopy(chain).cpu().eval()
        fused = map(fuse_conv_bn_eval, body[::3], body[1::3])  # type: ignore[arg-type]
        self.layers = nn.ModuleList([*fused, last]).requires_grad_(False)
        # OpenVINO leaves the first layer in floats if its input's step is exactly 1.
        self.layers[0].get_parameter("weight").mul_(_GREATEST_INPUT)
        self.steps, self.weight_steps, seen = [], [], samples.cpu() / _GREATEST_INPUT
        for layer in self.layers:
            self.steps.append(max(float(seen.max()), 1) / _GREATEST_INPUT)
            greatest = layer.get_parameter("weight").abs().amax((1, 2, 3))
            self.weight_steps.append(greatest.clamp(min=1e-6) / _GREATEST_WEIGHT)
            seen = layer(seen).relu()

    def forward(self, pixels: Tensor) -> Tensor:
        seen = pixels / _GREATEST_INPUT
        layer: Any
        for layer, step, steps in zip(self.layers, self.steps, self.weight_steps, strict=True):
            seen = torch.fake_quantize_per_tensor_affine(seen, step, 0, 0, _GREATEST_INPUT)
            weight = torch.fake_quantize_per_channel_affine(
                layer.get_parameter("weight"), steps, torch.zeros_like(steps).int(), 0, -128, 127
            )
            output = torch.conv2d(seen, weight, layer.bias, layer.stride, layer.padding)
            seen = output.relu()
        return output
