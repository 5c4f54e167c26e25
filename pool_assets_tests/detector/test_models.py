import shutil
import tarfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import torch

from pool_assets.detector.gpu_engine import GpuResampler
from pool_assets.detector.layout import CURRENT
from pool_assets.detector.marks import sigmoid
from pool_assets.detector.model import SHIPPED_NAMES, Model
from pool_assets.detector.networks import ScreenNetwork
from pool_assets.detector.resampling import CpuResampler
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.networks.export import save_network
from pool_assets.networks.quantized import QuantizedChain
from pool_assets.networks.runtime import load_network
from pool_assets.networks.torch_runtime import TorchNetwork, load_weights
from pool_assets.project.folder import SHIPPED_MODELS
from pool_assets_tests.detector.yards import write_ground


@pytest.fixture
def yard(tmp_path):
    return write_ground(tmp_path / "yard.tif", 300, 300, [[(150, 150)]])


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_detect_gives_each_pool_a_type_and_a_condition(cli, yard, tmp_path, name):
    assert cli("detect", yard, "--model", name, "-o", tmp_path / "pools.csv").exit_code == 0
    (pool,) = pd.read_csv(tmp_path / "pools.csv").itertuples()
    assert (pool.type, pool.condition) == ("in_ground", "clear")
    assert 0.5 < min(pool.type_confidence, pool.condition_confidence) <= 1


def test_green_water_is_still_a_pool(yard):
    with rasterio.open(yard, "r+") as dataset:
        pixels = dataset.read()
        water = pixels[2].astype(int) - pixels[0] > 40
        pixels[:, water] = pixels[1, water] * np.array([[0.4], [0.68], [0.35]])
        dataset.write(pixels)
    assert scan(open_imagery(yard), Model.starter()).pools.condition.tolist() == ["green"]


def test_no_mark_skips_the_marker_network(town):
    found = scan(open_imagery(town.imagery), Model.starter()).candidates
    assert found.screen_score.max() > 0.95
    assert not np.isnan(found.marker_score).any()


def test_a_checkpoint_of_the_first_format_scans_and_leaves_the_classes_blank(cli, town, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored/project-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    checkpoint, output = tmp_path / "old/checkpoints/cycle_1", tmp_path / "pools.geojson"
    assert cli("detect", town.imagery, "--model", checkpoint, "-o", output).exit_code == 0
    pools = gpd.read_file(output)
    assert len(pools) > 30
    assert set(pools["type"]) == set(pools["condition"]) == {""}


def test_detect_leaves_its_boundary_file_alone(cli, town, tmp_path):
    boundary = shutil.copy(town.truth, tmp_path)
    before = Path(boundary).read_bytes()
    assert cli("detect", town.imagery, "--boundary", boundary, "-o", boundary).exit_code
    assert Path(boundary).read_bytes() == before


def test_both_devices_cut_the_same_crops():
    random = np.random.default_rng(0)
    picture = random.integers(0, 256, (200, 300, 3), np.uint8)
    columns, rows = random.uniform(70, 130, (2, 300, 1)) + CURRENT.crop_offsets_px
    on_cpu = CpuResampler().crops(picture, columns, rows)
    on_gpu = GpuResampler().crops(torch.from_numpy(picture), columns, rows)
    assert np.abs(on_cpu.astype(int) - on_gpu).max() <= 8


def test_the_screener_in_integers_scores_as_it_does_in_floats(town, tmp_path):
    with rasterio.open(town.imagery) as dataset:
        pixels = dataset.read([1, 2, 3])[None, :, ::2, ::2]
    screener = load_weights(ScreenNetwork(), Model.starter().folder, "screen")
    quantized = QuantizedChain(screener, torch.from_numpy(pixels).float())
    save_network(screener, tmp_path, "screen", on_cpu=quantized)
    networks = TorchNetwork(screener, "cpu"), load_network(tmp_path, "screen", build=ScreenNetwork)
    exact, quick = (sigmoid(network(np.moveaxis(pixels, 1, 3))[0, 0]) for network in networks)
    assert (exact > 0.5).sum() > 30
    assert np.abs(exact - quick)[exact > 0.1].mean() < 0.03


def test_the_shipped_weights_are_small():
    assert sum(file.stat().st_size for file in SHIPPED_MODELS.rglob("*")) < 35e6
