"""Fits the ranker's networks, one stage after another."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from pool_assets.addresses.linking.features import Features
from pool_assets.addresses.linking.neighbour_features import chances
from pool_assets.addresses.linking.ranker import IMPOSSIBLE, LAYERS, STAGES, Ranker
from pool_assets.addresses.linking.training.examples import Example
from pool_assets.project.progress import progress_bar

WIDTHS = (80, 40)
CONTEXT_WIDTH = 40
BATCH = 256
LEARNING_RATE = 0.012
DECAY = 0.3
# In standard deviations. Without it the networks learn the generator's quirks by heart.
FEATURE_NOISE = 0.2
# A structure is drawn in proportion to this plus the last pass's error on it. Most are easy.
EASY_SHARE = 0.12
# Each stage's share of the training steps, and its number of networks.
EFFORT = {
    "first": (1, 1),
    "same_lot": (0.6, 1),
    "second": (1, 1),
    "third": (1, 1),
    "pools": (0.5, 3),
}


class Network(nn.Module):
    """`Ranker.score` for one stage, in a form that can be fitted."""

    def __init__(self, sample: Features) -> None:
        super().__init__()
        rows = [table[:, sample.is_option] if table.ndim == 3 else table for table in sample.tables]
        self.of_option = np.concatenate([[t.ndim == 3] * len(t) for t in sample.tables])
        self.mean = np.concatenate([table.mean(axis=1) for table in rows])
        self.spread = np.concatenate([table.std(axis=1) for table in rows]) + 0.05
        self.input = nn.Linear(int(self.of_option.sum()), WIDTHS[0], bias=False)
        self.structure = nn.Linear(int((~self.of_option).sum()), WIDTHS[0])
        self.hidden = nn.Linear(*WIDTHS, bias=False)
        self.context = nn.Linear(CONTEXT_WIDTH, WIDTHS[1])
        self.output = nn.Linear(WIDTHS[1], 1)

    def standardised(self, features: Features) -> tuple[torch.Tensor, torch.Tensor]:
        """The features of structures, then of options, in half precision to save memory."""

        def part(ndim: int, chosen: np.ndarray) -> torch.Tensor:
            tables = [torch.from_numpy(table) for table in features.tables if table.ndim == ndim]
            values = torch.cat(tables).movedim(0, -1)
            values.sub_(torch.from_numpy(self.mean[chosen]))
            values.div_(torch.from_numpy(self.spread[chosen]))
            return values.to(torch.bfloat16, memory_format=torch.contiguous_format)

        return part(2, ~self.of_option), part(3, self.of_option)

    def forward(self, own: torch.Tensor, options: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        hidden = self.input(options.float()) + self.structure(own.float())[:, None]
        hidden = hidden.relu() * real[..., None].float()
        rivals = hidden[..., : self.context.in_features].amax(1, keepdim=True)
        top = (self.hidden(hidden) + self.context(rivals)).relu()
        return self.output(top)[..., 0].masked_fill(~real, IMPOSSIBLE)

    def export(self) -> dict[str, np.ndarray]:
        """The weights, with the features' standardisation folded in."""
        values = {name: value.numpy() for name, value in self.state_dict().items()}
        first = np.empty((len(self.mean), WIDTHS[0]), np.float32)
        first[self.of_option] = values["input.weight"].T
        first[~self.of_option] = values["structure.weight"].T
        first /= self.spread[:, None]
        return {
            "input": first,
            "input_bias": values["structure.bias"] - self.mean @ first,
            "hidden": values["hidden.weight"].T,
            "context": values["context.weight"].T,
            "hidden_bias": values["context.bias"],
            "output": values["output.weight"][0],
            "output_bias": values["output.bias"],
        }


class _Table:
    """One stage's examples."""

    def __init__(self, stage: str, examples: list[Example], network: Network) -> None:
        self.stage, self.examples = stage, examples
        parts = []
        for each in examples:
            features = each.state.features(stage)
            arrays = features.is_option, each.labels(stage), each.weight, _difficulty(stage, each)
            rest = (torch.from_numpy(array[: len(features.is_option)]) for array in arrays)
            parts.append((*network.standardised(features), *rest))
        self.counts = [len(part[0]) for part in parts]
        *self.inputs, self.is_right, weight, difficulty = map(torch.cat, zip(*parts, strict=True))
        self.frequency = weight * difficulty
        self.importance = (self.frequency.sum() / weight.sum() / difficulty).float()
        self._noise = [
            FEATURE_NOISE * torch.randn(32 * BATCH, *values.shape[1:], dtype=values.dtype)
            for values in self.inputs[:2]
        ]

    def losses(self, network: Network, rows: torch.Tensor) -> torch.Tensor:
        own, options, real = (values.index_select(0, rows) for values in self.inputs)
        start = int(torch.randint(31 * BATCH, ()))
        for values, noise in zip((own, options), self._noise, strict=True):
            values += noise[start : start + len(rows)]
        scores, right = network(own, options, real), self.is_right[rows]
        if self.stage == "same_lot":
            return nn.functional.softplus(torch.where(right, -scores, scores)).mean(1)
        scores = nn.functional.pad(scores, (0, 1))
        right = torch.cat([right, ~right.any(1, keepdim=True)], 1)
        return scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)

    @torch.no_grad()
    def store_scores(self, network: Network) -> None:
        """Hands the stage's scores to the examples, from which the next stage's features come."""
        chunks = zip(*(values.split(512) for values in self.inputs), strict=True)
        scores = torch.cat([network(*chunk) for chunk in chunks])
        for each, part in zip(self.examples, scores.split(self.counts), strict=True):
            each.state.scores[self.stage] = part.numpy()


def _difficulty(stage: str, example: Example) -> np.ndarray:
    if stage in ("first", "same_lot"):
        return np.ones(len(example.weight))
    last = chances(example.state.scores["first" if stage == "second" else "second"])
    is_right = example.labels(stage)
    right = np.where(is_right.any(axis=1), (last[:, :-1] * is_right).sum(axis=1), last[:, -1])
    return EASY_SHARE + 1 - right


def _train(network: Network, table: _Table, steps: int) -> Network:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1, anneal_strategy="linear"
    )
    for rows in torch.multinomial(table.frequency, steps * BATCH, replacement=True).view(steps, -1):
        optimiser.zero_grad()
        (table.losses(network, rows) * table.importance[rows]).mean().backward()
        optimiser.step()
        schedule.step()
    return network


def fit(examples: list[Example], steps: int) -> Ranker:
    """A stage with the same features as the one before it starts from that one's weights."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    arrays: dict[str, np.ndarray] = {}
    names: tuple[str, ...] = ()
    for stage in progress_bar(STAGES, "Fitting"):
        sample = examples[0].state.features(stage)
        if sample.names != names:
            start, names = Network(sample), sample.names
        table = _Table(stage, examples, start)
        share, count = EFFORT[stage]
        networks = [_train(deepcopy(start), table, int(share * steps)) for _ in range(count)]
        start = networks[0]
        arrays[f"{stage}.features"] = np.array(names)
        for name in LAYERS:
            arrays[f"{stage}.{name}"] = np.stack([each.export()[name] for each in networks])
        table.store_scores(start)
        del table
    return Ranker(arrays)
