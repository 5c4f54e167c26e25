"""Fits the pair judge's network."""

import tempfile
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from pool_assets.training.changes.network import PairNetwork
from pool_assets.training.changes.pairs import PairSampler
from pool_assets.training.changes.sites import Sites
from pool_assets.training.loop import Schedule, run_steps


def fit(sites: Sites, steps: int, seed: int = 0) -> PairNetwork:
    torch.manual_seed(seed)
    network, sampler = PairNetwork(), PairSampler(sites, seed)

    def step_loss() -> Tensor:
        pixels, answers = sampler.draw()
        has_first = (pixels[:, :3].amax((1, 2, 3)) > 0).float()
        # Whether a pool is absent is asked only where there is a pool.
        weights = torch.stack([has_first, answers[:, 0]], dim=1)
        logits = network(pixels).flatten(1).float()
        return functional.binary_cross_entropy_with_logits(logits, 0.01 + 0.98 * answers, weights)

    with tempfile.TemporaryDirectory() as work:
        run_steps(
            network,
            step_loss,
            Schedule(steps, learning_rate=0.005, rounds=1, weight_decay=0.05),
            validate=lambda: 0.0,
            state_file=Path(work) / "judge.pt",
            seed=seed,
            device="cpu",
        )
    return network
