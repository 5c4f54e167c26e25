"""Trains both networks of a model.

The screening network goes first, to find the false marks that the marker network must learn to
refuse. Each round draws most often from what the networks got wrong before it.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from pool_assets.detector.cascade import Band, Screener, middle_cells
from pool_assets.detector.layout import CURRENT
from pool_assets.detector.marks import CLASS_OUTPUTS
from pool_assets.detector.model import Model
from pool_assets.detector.networks import MarkerNetwork, ScreenNetwork
from pool_assets.networks.export import save_network
from pool_assets.networks.quantized import QuantizedChain
from pool_assets.networks.runtime import choose_device
from pool_assets.networks.torch_runtime import TorchNetwork, load_weights
from pool_assets.project.errors import InputError, ServiceError
from pool_assets.project.files import fingerprint
from pool_assets.training.calibration import (
    LEAST_SCREEN_SCORE,
    calibrated,
    least_judged_score,
    usual_class_shift,
)
from pool_assets.training.crops import Batch, CropSampler, View
from pool_assets.training.loop import Schedule, replayed, run_steps
from pool_assets.training.loss import marking_loss
from pool_assets.training.mining import focus_on_mistakes
from pool_assets.training.recipes import SMALL, Recipe
from pool_assets.training.scene_variants import in_other_colours, with_guessed_classes
from pool_assets.training.scenes import Scene
from pool_assets.training.validation import Outcome, Screened, curve_of

_SCREENING = Band(floor=LEAST_SCREEN_SCORE, low=np.inf)
_FALSE_PER_KM2 = 50
_MINED_PER_KM2 = 300
_CROPS_PER_DRAW = 256
_RANGE_CROPS = 512
_ADJUSTING_RATE = 0.4
_ANCESTOR_SHARE = 0.4


def train_model(
    training: Sequence[Scene],
    validation: Sequence[Scene],
    folder: Path,
    *,
    start: Model | None,
    recipe: Recipe,
    origin: Model | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Model:
    """Train from `start` (None: from ImageNet) and save the model in `folder`.

    `origin` is the model that `start` descends from, whose knowledge of other ground is to be kept.
    After a kill, the same call carries on from the last finished round.
    """
    for name, scenes in (("training", training), ("validation", validation)):
        if not any(scene.counts.any() for scene in scenes):
            raise InputError(f"The {name} ground has no labelled pool. Label more ground.")
    labels = [
        (s.pools.tolist(), s.negatives.tolist(), s.checked.sum(), s.pixels[::16, ::16].sum())
        for s in (*training, *validation)
    ]
    progress = folder / "progress" / fingerprint(labels, start and start.hash, recipe, seed)
    device = choose_device(device)
    if recipe.adjusts:
        training = with_guessed_classes(training, start, device)
    trainer = _Trainer(training, validation, progress, start, recipe, seed, device)
    history = {} if start else {"warm_up": trainer.train_screener(warming_up=True)}
    history["screen"] = trainer.train_screener()
    history["marker"] = trainer.train_marker()
    band, threshold = trainer.finish(origin)
    save_network(trainer.screener, folder, "screen", on_cpu=trainer.quantized_screener())
    save_network(trainer.marker, folder, "marker")
    facts = {"recipe": asdict(recipe), "seed": seed, "device": trainer.device, "history": history}
    model = Model.finish(folder, threshold, band, trainer.layout, **facts)
    shutil.rmtree(progress.parent)
    return model


def calibrate_model(model: Model, validation: Sequence[Scene], folder: Path, seed: int) -> Model:
    """Save in `folder` the same networks, with the last step of their training done again."""
    recipe = replace(SMALL, adjusts=False)
    trainer = _Trainer(validation, validation, folder, model, recipe, seed, choose_device())
    band, threshold = trainer.finish(None)
    shutil.copytree(model.folder, folder)
    save_network(trainer.marker, folder, "marker")
    facts = {name: model.info[name] for name in ("recipe", "seed", "device")}
    return Model.finish(folder, threshold, band, model.layout, **facts)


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
        self.layout = start.layout if start else CURRENT
        self.adjusted = start if recipe.adjusts else None
        self.rate_factor = _ADJUSTING_RATE if self.adjusted else 1.0
        torch.manual_seed(seed)
        self.screener = ScreenNetwork(self.layout).to(device)
        self.marker = (MarkerNetwork(self.layout) if start else _imagenet_marker()).to(device)
        if start:
            load_weights(self.screener, start.folder, "screen")
            load_weights(self.marker, start.folder, "marker")
        self.is_started = start is not None
        if device == "cpu":
            _freeze_slow_layers(self.marker)
        self.sampler = CropSampler(training, device, objects=recipe.synthetic_objects, seed=seed)

    def train_screener(self, *, warming_up: bool = False) -> list[float]:
        recipe = self.recipe
        steps, rounds = (
            (recipe.warm_up_steps, 1) if warming_up else (recipe.screen_steps, recipe.rounds)
        )
        view = View.of_screener(self.layout, recipe.screen_crop_px)
        return self._train(
            "warm-up" if warming_up else "screen",
            self.screener,
            Schedule(steps, recipe.screen_rate * self.rate_factor, rounds, rounds),
            lambda: self._batches(view, recipe.screen_batch),
            mistakes=lambda _: None if warming_up else self._screen(self.training).outcomes(),
            validation=lambda: self._screen(self.validation).outcomes(),
        )

    def train_marker(self) -> list[float]:
        recipe, view = self.recipe, View.of_marker(self.layout)
        screened = self._screen(self.validation).outcomes()
        mined = Band(floor=0.04, low=least_judged_score(screened, _MINED_PER_KM2))
        validation = self._screen(self.validation, _judged_band(screened))
        training = self._screen(self.training, mined)
        marker, rate = TorchNetwork(self.marker, self.device), recipe.marker_rate * self.rate_factor
        return self._train(
            "marker",
            self.marker,
            Schedule(recipe.marker_steps, rate, recipe.rounds, recipe.rounds),
            lambda: self._batches(view, recipe.marker_batch),
            mistakes=lambda is_trained: training.outcomes(marker if is_trained else None),
            validation=lambda: validation.outcomes(marker),
        )

    def finish(self, origin: Model | None) -> tuple[Band, float]:
        """Settle the weights, and give the calibrated band and threshold."""
        if start := self.adjusted:
            folder = (origin or start).folder
            for name, network in (("screen", self.screener), ("marker", self.marker)):
                _pull_back(network, load_file(folder / f"{name}.safetensors", self.device))
            band = replace(start.band, floor=start.band.low, high=1.0)
        else:
            band = replace(_judged_band(self._screen(self.validation).outcomes()), looks_twice=True)
        # Users' imagery is unlike the validation ground, so the scores must hold in other colours.
        scenes = [*self.validation, *in_other_colours(self.validation, self.seed)]
        screened, marker = self._screen(scenes, band), TorchNetwork(self.marker, self.device)
        band = calibrated(band, screened.outcomes(marker, band))
        outcomes = screened.outcomes(marker, band)
        if not self.adjusted:
            for name, channels in CLASS_OUTPUTS.items():
                self.marker.biases[channels.start] += usual_class_shift(outcomes, name)
        return band, curve_of(outcomes[: len(self.validation)]).best_threshold()

    def quantized_screener(self) -> QuantizedChain:
        view = View.of_screener(self.layout, self.recipe.screen_crop_px)
        return QuantizedChain(self.screener, self.sampler.draw(_RANGE_CROPS, view).pixels)

    def _batches(self, view: View, size: int) -> Iterator[Batch]:
        parts = max(_CROPS_PER_DRAW // size, 1)
        while True:
            crops = self.sampler.draw(size * parts, view)
            yield from (crops[first::parts] for first in range(parts))

    def _screen(self, scenes: Sequence[Scene], band: Band = _SCREENING) -> Screened:
        network = TorchNetwork(self.screener, self.device)
        return Screened(scenes, Screener(network, band, self.layout))

    def _train(
        self,
        name: str,
        network: nn.Module,
        schedule: Schedule,
        new_batches: Callable[[], Iterator[Batch]],
        *,
        mistakes: Callable[[bool], list[Outcome] | None],
        validation: Callable[[], list[Outcome]],
    ) -> list[float]:
        """`mistakes` is told whether the network has had any training yet."""
        forward, state_file = replayed(network, self.device), self.progress / f"{name}.pt"
        feed: Iterator[Batch] = iter(())

        def begin_round() -> None:
            nonlocal feed
            if outcomes := mistakes(self.is_started or state_file.exists()):
                focus_on_mistakes(self.sampler, outcomes)
            feed = new_batches()

        def step_loss() -> Tensor:
            batch = next(feed)
            outputs = forward(batch.pixels)
            is_marker = network is self.marker
            return marking_loss(middle_cells(outputs) if is_marker else outputs, batch).mean()

        return run_steps(
            network,
            step_loss,
            schedule,
            validate=lambda: round(curve_of(validation()).merit().max(), 4),
            state_file=state_file,
            seed=self.seed,
            device=self.device,
            begin_round=begin_round,
        )


def _judged_band(screened: Sequence[Outcome]) -> Band:
    low = least_judged_score(screened, _FALSE_PER_KM2)
    return Band(floor=low, low=low)


def _pull_back(network: nn.Module, ancestor: dict[str, Tensor]) -> None:
    """Average the weights with those of an ancestor.

    The average keeps most of what was learned, and what the ancestor knew of all other ground.
    """
    for name, weights in network.state_dict().items():
        if weights.is_floating_point():
            weights.lerp_(ancestor[name].float(), _ANCESTOR_SHARE)


def _freeze_slow_layers(marker: MarkerNetwork) -> None:
    """The first stages and the depthwise kernels: few weights, but most of a CPU's time."""
    backbone = marker.backbone
    for part in (backbone.conv_stem, backbone.bn1, *backbone.blocks[:2]):
        part.requires_grad_(False)
    for layer in marker.modules():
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
