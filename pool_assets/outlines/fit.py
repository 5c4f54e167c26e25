"""Trains an outline model on chips. It needs PyTorch, and no GIS."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from pool_assets.detector.marks import sigmoid
from pool_assets.networks.export import save_network
from pool_assets.networks.torch_runtime import TorchNetwork
from pool_assets.outlines.chips import Chip, Split, snap_to_edges
from pool_assets.outlines.instances import Maps
from pool_assets.outlines.model import FORMAT_VERSION, INFO_NAME, Outliner
from pool_assets.outlines.recipes import Member, Recipe
from pool_assets.outlines.sampling import Sampler
from pool_assets.outlines.tuning import tune_central, tune_objects
from pool_assets.outlines.unet import UNet
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint, write_json
from pool_assets.training.loop import Schedule, run_steps

ROUNDS = 6
PATIENCE_ROUNDS = 3
_PIXELS_PER_PASS = 2**19


def shipped_weights(target: str) -> dict[str, Tensor]:
    """Those of the shipped model nearest the target: plots start from buildings."""
    model = Outliner.load("pools" if target == "pools" else "buildings")
    return load_file(model.folder / f"{model.members[0].name}.safetensors")


def train_outliner(
    split: Split,
    folder: Path,
    recipe: Recipe,
    *,
    start: Mapping[str, Tensor],
    seed: int = 0,
    device: str = "cpu",
) -> Outliner:
    """Train each member from the weights `start`, tune the thresholds, and save in `folder`.

    After a kill, the same call carries on from the last finished round.
    """
    if not all(
        any(chip.instances[chip.known].any() for chip in side)
        for side in (split.training, split.validation)
    ):
        raise InputError(
            f"The {recipe.target} on the imagery lie in too few places to keep one for validation. "
            "Label ground more than 100 m across."
        )
    sums = [(chip.pixels.sum(), chip.instances.sum(), chip.known.sum()) for chip in split.training]
    weights = [tensor.double().sum().item() for tensor in start.values()]
    progress = folder / "progress" / fingerprint(sums, weights, recipe, seed)
    scored = [_scored_part(chip, recipe) for chip in split.validation]
    sampler = Sampler(split.training, split.bands, recipe, device)
    schedule = Schedule(
        recipe.steps,
        recipe.learning_rate,
        min(ROUNDS, recipe.steps),
        PATIENCE_ROUNDS,
        0.05,
        recipe.limit_s or math.inf,
    )
    members, maps = {}, []
    for number, member in enumerate(recipe.members):
        torch.manual_seed(seed + number)
        trainee = _Trainee(member, split, scored, progress, seed + number, device)
        trainee.network.start_from(start, split.bands)
        jaccards = trainee.run(member.name, sampler, schedule)
        maps.append(trainee.predict())
        members[member.name] = {"jaccard_by_round": jaccards, **_tune(maps[-1], scored, recipe)}
        if recipe.refit:
            everything = Sampler([*split.training, *split.validation], split.bands, recipe, device)
            half = replace(schedule, steps=recipe.steps // 2, limit_s=schedule.limit_s / 2)
            half = replace(half, learning_rate=recipe.learning_rate / 2, rounds=1)
            trainee.run(f"{member.name}-refit", everything, half)
        save_network(trainee.network, folder, member.name, trainee.channels)
    alone = members[recipe.members[0].name] if len(maps) == 1 else None
    info = {
        "format_version": FORMAT_VERSION,
        "recipe": asdict(recipe),
        "seed": seed,
        "bands": split.bands,
        "layers": split.layers,
        "chips": {"training": len(split.training), "validation": len(split.validation)},
        "validation": alone or _tune(np.mean(maps, axis=0), scored, recipe),
        "members": members,
    }
    write_json(folder / INFO_NAME, info)
    shutil.rmtree(progress.parent)
    return Outliner.load(recipe.target, folder)


class _Trainee:
    def __init__(
        self,
        member: Member,
        split: Split,
        validation: Sequence[Chip],
        progress: Path,
        seed: int,
        device: str,
    ) -> None:
        self.channels = member.channels(split.bands, split.layers)
        self.network = UNet(member, self.channels)
        self.validation, self.progress, self.seed, self.device = validation, progress, seed, device

    def run(self, name: str, sampler: Sampler, schedule: Schedule) -> list[float]:
        def step_loss() -> Tensor:
            pixels, targets, weights = sampler.draw()
            seen = pixels[:, : self.channels].contiguous(memory_format=torch.channels_last)
            return _loss(self.network(seen).float(), targets, weights)

        return run_steps(
            self.network,
            step_loss,
            schedule,
            validate=self.jaccard,
            state_file=self.progress / f"{name}.pt",
            seed=self.seed,
            device=self.device,
        )

    def predict(self) -> Maps:
        network = TorchNetwork(self.network, self.device)
        pixels = np.stack([chip.pixels[..., : self.channels] for chip in self.validation])
        passes = min(math.ceil(pixels[..., 0].size / _PIXELS_PER_PASS), len(pixels))
        return np.concatenate([sigmoid(network(part)) for part in np.array_split(pixels, passes)])

    def jaccard(self) -> float:
        known = np.stack([chip.known for chip in self.validation])
        truth = np.stack([chip.instances > 0 for chip in self.validation])[known]
        found = self.predict()[:, 0][known] > 0.5
        return round(int((found & truth).sum()) / max(int((found | truth).sum()), 1), 4)


def _loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy, plus one less a soft Jaccard index."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
    chances = logits.sigmoid()
    shared = (chances * targets * weights).sum((0, 2, 3))
    either = ((chances + targets) * weights).sum((0, 2, 3)) - shared
    return entropy / (weights.sum() + 1) + 1 - ((shared + 1) / (either + 1)).mean()


def _scored_part(chip: Chip, recipe: Recipe) -> Chip:
    """A chip as the model will meet such ground: for pools, only the crop at its centre."""
    if not recipe.centred:
        return chip
    margin = (recipe.chip_px - recipe.crop_px) // 2
    middle = np.s_[margin:-margin, margin:-margin]
    return Chip(chip.pixels[middle], chip.instances[middle], chip.known[middle])


def _tune(maps: Maps, chips: Sequence[Chip], recipe: Recipe) -> dict[str, Any]:
    instances = np.stack([chip.instances for chip in chips])
    if recipe.centred:
        cuts, iou = tune_central(maps, instances)
        return {"cuts": asdict(cuts), "mean_iou": round(iou, 4)}
    if recipe.snap:
        instances = np.stack([snap_to_edges(chip.pixels, chip.instances) for chip in chips])
    cuts, f1 = tune_objects(maps, instances, np.stack([chip.known for chip in chips]))
    return {"cuts": asdict(cuts), "f1": round(f1, 4)}
