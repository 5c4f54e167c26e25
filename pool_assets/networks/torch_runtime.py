"""Runs networks in PyTorch: on a GPU, and while they train."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn


class FromPixels(nn.Module):
    """Gives a network the input that decoders make: N × H × W × channels bytes."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixels.float().permute(0, 3, 1, 2))


def load_weights(module: nn.Module, folder: Path, name: str) -> nn.Module:
    module.load_state_dict(load_file(folder / f"{name}.safetensors"))
    return module


def mixed_precision(device: str) -> torch.autocast:
    """Half precision on a GPU. CPUs stay in float32, which most of them run faster."""
    native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda", torch.bfloat16, enabled=native, cache_enabled=False)


class TorchNetwork:
    """A module as a function from pixels (an array or a tensor) to an array."""

    def __init__(self, module: nn.Module, device: str) -> None:
        self._module = FromPixels(module).to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._device = device

    def __call__(self, pixels: Any) -> NDArray[np.float32]:
        with torch.inference_mode(), mixed_precision(self._device):
            output = self._module(torch.as_tensor(pixels, device=self._device))
        return output.float().cpu().numpy()


class GraphedNetwork:
    """The same on a GPU, for one shape of input. A CUDA graph launches all its kernels at once.

    Launched one by one, a deep network's kernels keep Python busy for longer than the GPU.
    """

    def __init__(self, module: nn.Module, shape: tuple[int, ...]) -> None:
        self._module = FromPixels(module).to("cuda", memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._pixels = torch.zeros(shape, dtype=torch.uint8, device="cuda")
        self._graph, self._lock = torch.cuda.CUDAGraph(), threading.Lock()
        torch.cuda.synchronize()
        stream = torch.cuda.Stream()
        with torch.no_grad(), mixed_precision("cuda"):
            # cuDNN plans in the first call, which cannot be captured.
            with torch.cuda.stream(stream):
                self._module(self._pixels)
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._output = self._module(self._pixels).float()

    def __call__(self, pixels: Any) -> NDArray[np.float32]:
        with self._lock:
            self._pixels.copy_(torch.as_tensor(pixels))
            self._graph.replay()
            return self._output.cpu().numpy()
