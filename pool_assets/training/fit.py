"""Trains both networks of a model.

The screening network goes first, to find the false marks that the marker network must learn to
refuse. The marker network then teaches the screening network.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pool_assets.detector.cascade import Band
from pool_assets.detector.marks import CROP_PX
from pool_assets.detector.model import Model
from pool_assets.detector.networks import MarkerNetwork, ScreenNetwork
from pool_assets.networks.export import save_network
from pool_assets.networks.runtime import choose_device
from pool_assets.networks.torch_runtime import TorchNetwork, load_weights
from pool_assets.project.errors import InputError, ServiceError
from pool_assets.project.files import fingerprint
from pool_assets.training.crops import Batch, CropSampler
from pool_assets.training.loop import Schedule, replayed, run_steps
from pool_assets.training.loss import marking_loss
from pool_assets.training.recipes import Recipe
from pool_assets.training.scenes import Scene
from pool_assets.training.validation import Curve, curve_of, run_cascade

_MINING_BAND = Band(floor=0.02, high=0.0)
_UNLABELLED_POOL_SCORE = 0.93
_BATCHES_PER_DRAW = 8
_MARKER_SPREAD_PX = 10


def train_model(
    training: Sequence[Scene],
    validation: Sequence[Scene],
    folder: Path,
    *,
    start: Model | None,
    recipe: Recipe,
    seed: int = 0,
    device: str = "auto",
) -> Model:
    """Train from `start` (None: from ImageNet) and save the model in `folder`.

    After a kill, the same call carries on from the last finished round.
    """
    for name, scenes in (("training", training), ("validation", validation)):
        if not any(s.is_checked(s.pools[:, 0], s.pools[:, 1]).any() for s in scenes):
            raise InputError(f"The {name} ground has no labelled pool. Label more ground.")
    labels = [
        (s.pools.tolist(), s.negatives.tolist(), s.checked.sum(), s.pixels[::16, ::16].sum())
        for s in (*training, *validation)
    ]
    progress = folder / "progress" / fingerprint(labels, start and start.hash, recipe, seed)
    trainer = _Trainer(training, validation, progress, start, recipe, seed, choose_device(device))
    history = {} if start else {"warm_up": trainer.warm_up()}
    history |= {"marker": trainer.train_marker(), "screen": trainer.teach_screener()}
    threshold = trainer.curve(with_marker=True).best_threshold()
    save_network(trainer.screener, folder, "screen")
    save_network(trainer.marker, folder, "marker")
    facts = {"recipe": asdict(recipe), "seed": seed, "device": trainer.device, "history": history}
    model = Model.finish(folder, threshold, trainer.band, **facts)
    shutil.rmtree(progress.parent)
    return model


class _Trainer:
    def __init__(
        self,
        training: Sequence[Scene],
        validation: Sequence[Scene],
        progress: Path,
        start: Model | None,
        recipe: Recipe,
        seed: int,
        device: str,
    ) -> None:
        self.training, self.validation, self.progress = training, validation, progress
        self.recipe, self.seed, self.device = recipe, seed, device
        self.band = Band()
        # A trained model is adjusted gently, so that it keeps what it knows of other ground.
        self.rate_factor = 0.4 if start else 1.0
        torch.manual_seed(seed)
        self.screener = ScreenNetwork().to(device)
        self.marker = (MarkerNetwork() if start else _imagenet_marker()).to(device)
        if start:
            load_weights(self.screener, start.folder, "screen")
            load_weights(self.marker, start.folder, "marker")
        if device == "cpu":
            _freeze_depthwise(self.marker)
        self.sampler = CropSampler(training, device, props=recipe.props, seed=seed)
        self.batches: Iterator[tuple[Batch, Tensor | None]] = iter(())

    def warm_up(self) -> list[float]:
        def begin_round() -> None:
            self.batches = self._screen_batches(taught_share=0)

        schedule = Schedule(self.recipe.warm_up_steps, self.recipe.screen_rate, rounds=1)
        return self._run("warm-up", self.screener, schedule, begin_round, with_marker=False)

    def train_marker(self) -> list[float]:
        def begin_round() -> None:
            self.batches = self._marker_batches()

        self._mine()
        schedule = self._schedule(self.recipe.marker_steps, self.recipe.marker_rate)
        return self._run("marker", self.marker, schedule, begin_round, with_marker=True)

    def teach_screener(self) -> list[float]:
        def begin_round() -> None:
            self._mine()
            self.batches = self._screen_batches(self.recipe.taught_share)

        schedule = self._schedule(self.recipe.screen_steps, self.recipe.screen_rate)
        return self._run("screen", self.screener, schedule, begin_round, with_marker=False)

    def curve(self, *, with_marker: bool) -> Curve:
        marker = TorchNetwork(self.marker, self.device) if with_marker else None
        screener = TorchNetwork(self.screener, self.device)
        return curve_of(run_cascade(self.validation, screener, marker, self.band))

    def _schedule(self, steps: int, rate: float) -> Schedule:
        return Schedule(steps, rate * self.rate_factor, self.recipe.rounds)

    def _run(
        self,
        name: str,
        network: nn.Module,
        schedule: Schedule,
        begin_round: Callable[[], None],
        *,
        with_marker: bool,
    ) -> list[float]:
        forward = replayed(network, self.device)

        def step_loss() -> Tensor:
            batch, teacher_logits = next(self.batches)
            return marking_loss(forward(batch.pixels), batch, teacher_logits).mean()

        return run_steps(
            network,
            step_loss,
            schedule,
            validate=lambda: round(self.curve(with_marker=with_marker).merit().max(), 4),
            state_file=self.progress / f"{name}.pt",
            seed=self.seed,
            device=self.device,
            begin_round=begin_round,
        )

    def _mine(self) -> None:
        """Find the false marks on training ground. The very surest are mostly unlabelled pools."""
        screener = TorchNetwork(self.screener, self.device)
        false_marks = [
            outcome.marks[~outcome.hit & (outcome.marks["score"] < _UNLABELLED_POOL_SCORE)]
            for outcome in run_cascade(self.training, screener, None, _MINING_BAND)
        ]
        self.sampler.focus_on([np.column_stack([m["x"], m["y"], m["score"]]) for m in false_marks])

    def _marker_batches(self) -> Iterator[tuple[Batch, None]]:
        """It judges small centred crops, and teaches on the screening network's larger ones."""
        size = self.recipe.marker_batch
        large_size = size * CROP_PX**2 // self.recipe.screen_crop_px**2
        while True:
            crops = self.sampler.draw(2 * size * _BATCHES_PER_DRAW, CROP_PX, _MARKER_SPREAD_PX)
            judged = self._harder_half(crops)
            large = self._harder_half(self._draw_for_screener(4 * large_size))
            for first in range(_BATCHES_PER_DRAW):
                yield judged[first::_BATCHES_PER_DRAW], None
                if first % 4 == 3:
                    yield large[first // 4 :: 2], None

    def _harder_half(self, crops: Batch) -> Batch:
        """Favour the crops that the screening network gets wrong: they are the marker's job."""
        with torch.no_grad():
            losses = marking_loss(self.screener(_channels_last(crops.pixels)), crops)
            offsets_px = crops.pools[..., :2] - crops.pixels.shape[-1] / 2
            has_pool = offsets_px.abs().amax(2).amin(1) < crops.pixels.shape[-1] / 2
        # Crops with a pool always cost more, so each kind is measured against its own.
        typical = torch.where(has_pool, losses[has_pool].mean(), losses[~has_pool].mean())
        weights = (losses / (typical + 1e-6)).clamp(0.15, 3)
        return crops[torch.multinomial(weights, len(weights) // 2)]

    def _screen_batches(self, taught_share: float) -> Iterator[tuple[Batch, Tensor | None]]:
        size = self.recipe.screen_batch
        count = size * _BATCHES_PER_DRAW
        taught = round(count * taught_share)
        while True:
            crops = self._draw_for_screener(count)
            logits = torch.full_like(crops.checked, torch.nan)
            if taught:
                with torch.no_grad():
                    logits[:taught] = self.marker(_channels_last(crops.pixels[:taught]))[:, 0]
            for first in range(_BATCHES_PER_DRAW):
                share = slice(first, None, _BATCHES_PER_DRAW)
                yield crops[share], logits[share]

    def _draw_for_screener(self, count: int) -> Batch:
        return self.sampler.draw(count, self.recipe.screen_crop_px, self.recipe.screen_crop_px / 4)


def _channels_last(pixels: Tensor) -> Tensor:
    return pixels.contiguous(memory_format=torch.channels_last)


def _freeze_depthwise(network: nn.Module) -> None:
    """These few weights would take half of a step's time on a CPU."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.requires_grad_(False)


def _imagenet_marker() -> MarkerNetwork:
    try:
        return MarkerNetwork(imagenet=True)
    except OSError as error:
        raise ServiceError(
            f"The ImageNet weights could not be fetched from Hugging Face ({error}). "
            "Connect once, or start from the starter model."
        ) from None
