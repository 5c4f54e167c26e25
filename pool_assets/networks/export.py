"""Saves a network as `NAME.safetensors`, and an ONNX graph that reads its weights from that file.

One copy of the weights thus serves PyTorch (GPU, further training) and OpenVINO (CPU).
"""

import io
import json
import warnings
from copy import deepcopy
from pathlib import Path

import onnx
import torch
from safetensors.torch import save
from torch import nn

from pool_assets.networks.torch_runtime import FromPixels

_LENGTH_BYTES = 8


def save_network(
    module: nn.Module, folder: Path, name: str, channels: int = 3, on_cpu: nn.Module | None = None
) -> None:
    """Save a module that takes N × channels × H × W floats from 0 to 255.

    `on_cpu` is a small, quicker form of it. The graph is then of that, with weights of its own.
    """
    module = deepcopy(module).cpu().eval()
    # Kernels lose nothing that matters in half precision; batch-norm statistics would.
    weights = {
        key: (tensor.half() if tensor.ndim > 1 else tensor).contiguous()
        for key, tensor in module.state_dict().items()
    }
    stored = save(weights)
    graph = _trace(on_cpu or module, channels)
    if not on_cpu:
        _refer_to_weights(graph.graph, stored, f"{name}.safetensors")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.safetensors").write_bytes(stored)
    (folder / f"{name}.onnx").write_bytes(graph.SerializeToString())


def _trace(module: nn.Module, channels: int) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            FromPixels(module).eval(),
            (torch.zeros(1, 64, 64, channels, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=["pixels"],
            dynamic_axes={"pixels": {0: "batch", 1: "height", 2: "width"}},
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _refer_to_weights(graph: onnx.GraphProto, stored: bytes, file_name: str) -> None:
    data_start = _LENGTH_BYTES + int.from_bytes(stored[:_LENGTH_BYTES], "little")
    header = json.loads(stored[_LENGTH_BYTES:data_start])
    for tensor in graph.initializer:
        entry = header[tensor.name.removeprefix("network.")]
        start, end = entry["data_offsets"]
        onnx.external_data_helper.set_external_data(
            tensor, file_name, data_start + start, end - start
        )
        tensor.ClearField("raw_data")
        if entry["dtype"] == "F16":
            name = tensor.name
            tensor.name, tensor.data_type = f"{name}.half", onnx.TensorProto.FLOAT16
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
