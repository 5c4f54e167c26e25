"""The training loop of every network: seeded, mixed precision, early stopping, resumable."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from torch import Tensor, nn

from pool_assets.networks.torch_runtime import mixed_precision
from pool_assets.project.files import atomic_file
from pool_assets.project.progress import progress_bar


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    rounds: int = 4
    """The steps are split into rounds. Each ends with validation and a saved state."""
    patience_rounds: int = 2
    weight_decay: float = 0.02
    limit_s: float = math.inf
    """Time for all the steps. A machine too slow for it takes fewer, on a faster schedule."""


def run_steps(
    network: nn.Module,
    step_loss: Callable[[], Tensor],
    schedule: Schedule,
    *,
    validate: Callable[[], float],
    state_file: Path,
    seed: int,
    device: str,
    begin_round: Callable[[], None] = lambda: None,
) -> list[float]:
    """Train `network` in place, leave it at its best round, and return each round's validation.

    `step_loss` draws a batch with PyTorch's global generator, which is seeded anew each round, so
    a run resumed from `state_file` ends as an undisturbed one. `validate` gives more for better.
    """
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in network.parameters() if p.ndim > 1]},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
    state: dict[str, Any] = {"history": [], "best": None}
    if state_file.exists():
        state = torch.load(state_file, map_location=device, weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
    history: list[float] = state["history"]
    round_steps = math.ceil(schedule.steps / schedule.rounds)
    while len(history) < schedule.rounds and not _stalled(history, schedule):
        torch.manual_seed(seed * 1000 + len(history))
        begin_round()
        network.train()
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()
        started_s = monotonic()
        label = f"Training {state_file.stem}, round {len(history) + 1} of {schedule.rounds}"
        for step in progress_bar(range(round_steps), label, unit="step"):
            spent = (monotonic() - started_s) * schedule.rounds / schedule.limit_s
            if step and spent > 1:
                break
            progress = (len(history) + max(step / round_steps, spent)) / schedule.rounds
            rate = schedule.learning_rate * _rate_factor(progress)
            for group in optimizer.param_groups:
                group["lr"] = rate
            with mixed_precision(device):
                loss = step_loss()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
            del loss
        network.eval()
        history.append(float(validate()))
        if history[-1] >= max(history):
            state["best"] = deepcopy(network.state_dict())
        state |= {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
        with atomic_file(state_file) as scratch:
            torch.save(state, scratch)
    network.load_state_dict(state["best"])
    network.eval()
    return history


def replayed(network: nn.Module, device: str) -> Callable[[Tensor], Tensor]:
    """The network for training. On a GPU its passes replay as CUDA graphs, one for each shape.

    Python cannot launch the many small kernels of a step as fast as a GPU finishes them.
    """
    graphs: dict[torch.Size, Any] = {}

    def forward(pixels: Tensor) -> Tensor:
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        if device != "cuda":
            return network(pixels)
        if pixels.shape not in graphs:
            wrapper = nn.Sequential(network).train(network.training)
            graphs[pixels.shape] = torch.cuda.make_graphed_callables(wrapper, (pixels.clone(),))
        return graphs[pixels.shape](pixels)

    return forward


def _stalled(history: list[float], schedule: Schedule) -> bool:
    recent, earlier = history[-schedule.patience_rounds :], history[: -schedule.patience_rounds]
    return bool(earlier) and max(recent) < max(earlier)


def _rate_factor(progress: float) -> float:
    """A short warm-up, then half a cosine."""
    return min(1.0, 0.05 + progress / 0.05) * (0.505 + 0.495 * math.cos(math.pi * progress))
