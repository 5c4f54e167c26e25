"""The pair judge's network."""

import torch
from torch import Tensor, nn


def _block(given: int, made: int, kernel_px: int, stride: int, padding_px: int) -> nn.Module:
    convolution = nn.Conv2d(given, made, kernel_px, stride, padding_px, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(made), nn.ReLU(inplace=True))


class PairNetwork(nn.Module):
    """Takes two aligned RGB pictures as six channels, and gives two logits for their middle.

    The first is that the first picture shows a pool. The second is that, if so, the ground of the
    second picture has none. One tower reads each picture, and the rest compares them.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tower = nn.Sequential(
            _block(3, 16, 4, 2, 1), _block(16, 32, 4, 2, 0), _block(32, 32, 3, 1, 1)
        )
        self.trunk = nn.Sequential(
            _block(96, 48, 1, 1, 0),
            _block(48, 48, 3, 1, 0),
            _block(48, 64, 3, 2, 0),
            _block(64, 96, 3, 1, 0),
            nn.Conv2d(96, 2, 1),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.tower(_levelled(torch.cat([pixels[:, :3], pixels[:, 3:]])))
        first, second = features[: pixels.shape[0]], features[pixels.shape[0] :]
        return self.trunk(torch.cat([first, second, (first - second).abs()], dim=1))


def _levelled(picture: Tensor) -> Tensor:
    """Without the flight's colour cast and contrast. Ground with no data becomes zero."""
    shown = (picture.amax(1, True) > 3).float()
    share = shown.mean((2, 3), True) + 1e-3
    centred = (picture - picture.mean((2, 3), True) / share) * shown
    spread = centred.abs().mean((1, 2, 3), True) / share + 8
    return (centred / spread).contiguous(memory_format=torch.channels_last)


class Ensemble(nn.ModuleList):
    """The outputs of each network in turn."""

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.cat([network(pixels) for network in self], dim=1)
