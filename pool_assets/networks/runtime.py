"""Loads a saved network as a plain function. The CPU path imports no PyTorch."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pool_assets.project.errors import InputError, require_extra

Network = Callable[[Any], NDArray[np.float32]]
"""From N × H × W × channels bytes to N × outputs × h × w floats. Threads may share one."""


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def choose_device(wish: str = "auto") -> str:
    """`cuda` or `cpu`. PyTorch is slow to import, so it is asked only where a driver is."""
    if wish == "cpu" or (wish == "auto" and not (find_spec("torch") and _has_cuda_driver())):
        return "cpu"
    require_extra("gpu", "Running on a GPU", "torch")
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if wish == "cuda":
        raise InputError("PyTorch finds no CUDA GPU. Set the device to 'auto' or 'cpu'.")
    return "cpu"


def _has_cuda_driver() -> bool:
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def import_openvino() -> ModuleType:
    """Import OpenVINO without its converter, which reports usage to its maker when imported."""
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino


def load_network(
    folder: Path,
    name: str,
    device: str = "cpu",
    *,
    build: Callable[[], Any],
    shape: tuple[int, ...] | None = None,
) -> Network:
    """Load a network that `save_network` wrote.

    `build` makes its PyTorch module, and is called only for a GPU. On a CPU each call takes one
    core, so call it from several threads. A fixed input `shape` speeds up deep networks.
    """
    if device == "cpu":
        return _OpenVinoNetwork(folder / f"{name}.onnx", shape)
    from pool_assets.networks.torch_runtime import GraphedNetwork, TorchNetwork, load_weights

    module = load_weights(build(), folder, name)
    return GraphedNetwork(module, shape) if shape else TorchNetwork(module, device)


def in_batches(network: Network, pixels: NDArray, size: int) -> NDArray:
    """The outputs for any number of pictures, from a network that takes exactly `size` at once."""
    batches = pixels[np.resize(np.arange(len(pixels)), (-(-len(pixels) // size), size))]
    return np.concatenate([network(batch) for batch in batches])[: len(pixels)]


# OpenVINO builds static tables in its first call, and deadlocks if two threads make it at once.
_FIRST_CALL = threading.Lock()


class _OpenVinoNetwork:
    def __init__(self, graph_file: Path, shape: tuple[int, ...] | None) -> None:
        core = import_openvino().Core()
        graph = core.read_model(graph_file)
        if shape:
            graph.reshape(list(shape))
        cores = core_count()
        options = {
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
        }
        if platform.machine().lower() not in ("x86_64", "amd64"):
            # Arm would default to float16, whose range the networks were not trained for.
            options["INFERENCE_PRECISION_HINT"] = "f32"  # type: ignore[assignment]
        self._compiled = core.compile_model(graph, "CPU", options)
        self._of_thread = threading.local()
        self._guard: AbstractContextManager[Any] = _FIRST_CALL

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        with self._guard:
            if not hasattr(self._of_thread, "request"):
                self._of_thread.request = self._compiled.create_infer_request()
            output = self._of_thread.request.infer(np.ascontiguousarray(pixels), share_inputs=True)
        self._guard = nullcontext()
        return output[0]
