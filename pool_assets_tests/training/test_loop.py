import numpy as np
import pytest
import torch

from pool_assets.detector.layout import CURRENT
from pool_assets.training.crops import CropSampler, View
from pool_assets.training.loop import Schedule, run_steps
from pool_assets.training.scenes import Scene


def fit(state_file, validate):
    torch.manual_seed(0)
    line = torch.nn.Linear(2, 1)

    def step_loss():
        inputs = torch.randn(8, 2)
        return (line(inputs) - inputs.sum(1, keepdim=True)).square().mean()

    schedule = Schedule(steps=50, learning_rate=0.05, rounds=5)
    options = {"state_file": state_file, "seed": 1, "device": "cpu"}
    history = run_steps(line, step_loss, schedule, validate=lambda: validate(line), **options)
    return line.weight.tolist(), history


def test_a_resumed_run_ends_as_an_undisturbed_one(tmp_path):
    calls = []

    def merit(line):
        return -(line.weight - 1).abs().sum().item()

    def dies_in_round_three(line):
        calls.append(line)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return merit(line)

    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "killed.pt", dies_in_round_three)
    assert fit(tmp_path / "killed.pt", dies_in_round_three) == fit(tmp_path / "whole.pt", merit)
    assert len(calls) == 6


def test_training_stops_early_and_keeps_its_best_round(tmp_path):
    seen, merits = [], iter([0.5, 0.9, 0.8, 0.7, 1.0])

    def validate(line):
        seen.append(line.weight.tolist())
        return next(merits)

    result = fit(tmp_path / "state.pt", validate)
    assert result == (seen[1], [0.5, 0.9, 0.8, 0.7])


@pytest.mark.parametrize("view", [View.of_marker(CURRENT), View.of_screener(CURRENT, 96)])
def test_labels_follow_their_pools_through_turning_and_scaling(monkeypatch, view):
    for change in ("recolour", "retone", "degrade", "compress", "cast_shadows", "tint_middle"):
        monkeypatch.setattr(f"pool_assets.training.crops.{change}", lambda pixels, *_: pixels)
    pixels, checked = np.zeros((300, 400, 3), np.uint8), np.ones((300, 400), bool)
    pixels[95:105, 245:255] = pixels[115:125, 265:275] = 255
    pools = np.array([[250.0, 100, 10, 10], [270, 120, 10, 10]])
    scenes = [Scene(pixels * 0, checked, pools[:0]), Scene(pixels, checked, pools)]
    torch.manual_seed(0)
    batch = CropSampler(scenes, "cpu", objects=9, seed=0).draw(100, view)
    places_px = batch.pools[:, :2, :2].numpy()
    crop, pool = (np.abs(places_px) < 30).all(2).nonzero()
    x, y = np.abs(places_px[crop, pool, :, None] - view.offsets_px).argmin(2).T
    assert len(crop) > 30
    assert batch.pixels[crop, 0, y, x].min() > 250
