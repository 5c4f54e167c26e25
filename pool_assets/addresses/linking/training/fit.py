"""Fits the ranker's networks, one stage after another."""

import numpy as np
import torch
from torch import nn

from pool_assets.addresses.linking.ranker import IMPOSSIBLE, LAYERS, STAGES, Ranker
from pool_assets.addresses.linking.training.examples import Example
from pool_assets.project.progress import progress_bar

WIDTHS = (48, 24)
STEPS = 1600
BATCH = 192
DECAY = 0.3
FEATURE_NOISE = 0.25
LAST_STAGE_NETWORKS = 3
# The networks are a little too sure on ground that they have not seen.
CAUTION = 0.9


class Network(nn.Module):
    """`Ranker.score` for one stage, in a form that can be fitted."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.input = nn.Linear(features, WIDTHS[0])
        self.hidden = nn.Linear(*WIDTHS)
        self.context = nn.Linear(*WIDTHS, bias=False)
        self.output = nn.Linear(WIDTHS[1], 1)

    def forward(self, features: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        seen = self.input(features).relu() * real[..., None]
        judged = (self.hidden(seen) + self.context(seen.max(1, keepdim=True).values)).relu()
        return self.output(judged)[..., 0].masked_fill(~real, IMPOSSIBLE)

    def export(self, mean: torch.Tensor, spread: torch.Tensor) -> dict[str, np.ndarray]:
        """The weights, with the features' standardisation folded in."""
        first = self.input.weight / spread
        weights = {
            "input": first.T,
            "input_bias": self.input.bias - first @ mean,
            "hidden": self.hidden.weight.T,
            "context": self.context.weight.T,
            "hidden_bias": self.hidden.bias,
            "output": self.output.weight[0],
            "output_bias": self.output.bias,
        }
        return {name: value.detach().numpy() for name, value in weights.items()}


def _fit_network(stage: str, *tables: torch.Tensor) -> dict[str, np.ndarray]:
    features, real, right, weight = tables
    sample = features[::20][real[::20]]
    mean, spread = sample.mean(0), sample.std(0) + 0.05
    # One town is easily learned by heart, unless its features are blurred.
    blur = FEATURE_NOISE * torch.randn(4096, *features.shape[1:])
    network = Network(features.shape[-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for rows in torch.multinomial(weight, STEPS * BATCH, replacement=True).view(STEPS, BATCH):
        blurred = (features[rows] - mean) / spread + blur[torch.randint(len(blur), (BATCH,))]
        scores, answer = network(blurred, real[rows]), right[rows]
        if stage == "same_lot":
            loss = nn.functional.binary_cross_entropy_with_logits(scores, answer.float())
        else:
            scores = nn.functional.pad(scores, (0, 1))
            answer = torch.cat([answer, ~answer.any(1, keepdim=True)], 1)
            loss = (scores.logsumexp(1) - scores.masked_fill(~answer, -1e4).logsumexp(1)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network.export(mean, spread)


def fit(examples: list[Example], held_out_lots: np.ndarray) -> Ranker:
    """Nothing on the real town's held-out lots is ever an example."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    arrays: dict[str, np.ndarray] = {}
    for stage in progress_bar(STAGES, "Fitting"):
        inputs = [each.state.features(stage) for each in examples]
        parts = []
        for each, features in zip(examples, inputs, strict=True):
            count = len(features.values)
            weight = each.weight * ~(each.is_real & np.isin(each.lot, held_out_lots))
            labels = each.labels(stage)
            parts.append((features.values, features.is_option, labels[:count], weight[:count]))
        tables = [torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)]
        networks = [
            _fit_network(stage, *tables)
            for _ in range(LAST_STAGE_NETWORKS if stage == "pools" else 1)
        ]
        arrays[f"{stage}.features"] = np.array(inputs[0].names)
        for name in LAYERS:
            arrays[f"{stage}.{name}"] = np.stack([network[name] for network in networks])
        for each, features in zip(examples, inputs, strict=True):
            each.state.scores[stage] = Ranker(arrays).score(stage, features)
    for name in ("pools.output", "pools.output_bias"):
        arrays[name] *= CAUTION
    return Ranker(arrays)
