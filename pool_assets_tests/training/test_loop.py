import numpy as np
import pytest
import torch

from pool_assets.training.crops import CropSampler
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


def test_labels_follow_their_pools_through_turning_and_scaling(monkeypatch):
    for change in ("recolour", "degrade", "dye_water"):
        monkeypatch.setattr(f"pool_assets.training.crops.{change}", lambda pixels: pixels)
    pixels, checked = np.zeros((300, 400, 3), np.uint8), np.ones((300, 400), bool)
    pixels[96:104, 246:254] = pixels[116:124, 266:274] = 255
    pools = np.array([[250.0, 100, 8, 8], [270, 120, 8, 8]])
    scenes = [Scene(pixels * 0, checked, pools[:0]), Scene(pixels, checked, pools)]
    torch.manual_seed(0)
    batch = CropSampler(scenes, "cpu", props=9, seed=0).draw(100, 80, 20)
    places = batch.pools[:, :2, :2].long()
    crop, pool = ((places >= 0) & (places < 80)).all(2).nonzero().T
    assert len(crop) > 30
    assert batch.pixels[crop, 0, places[crop, pool, 1], places[crop, pool, 0]].min() > 250
