import numpy as np
import torch

from pool_assets.detector.networks import ScreenNetwork
from pool_assets.networks.export import save_network
from pool_assets.networks.runtime import load_network
from pool_assets.networks.torch_runtime import TorchNetwork, load_weights


def test_a_saved_network_gives_the_same_answers_in_openvino_and_pytorch(tmp_path):
    torch.manual_seed(0)
    module = ScreenNetwork()
    for _ in range(20):
        module(torch.rand(2, 3, 64, 64) * 255)
    module[-1].weight.data *= 120
    save_network(module, tmp_path, "screen")
    pixels = np.random.default_rng(0).integers(0, 255, (2, 80, 112, 3), np.uint8)
    expected = TorchNetwork(module, "cpu")(pixels)
    assert expected.std(axis=(0, 2, 3)).min() > 0.3
    reloaded = TorchNetwork(load_weights(ScreenNetwork(), tmp_path, "screen"), "cpu")
    for network in (reloaded, load_network(tmp_path, "screen", build=ScreenNetwork)):
        np.testing.assert_allclose(network(pixels), expected, atol=0.15)
