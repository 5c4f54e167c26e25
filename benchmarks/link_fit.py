"""Fit the linker's ranker and write it over the shipped one. Needs the `train` extra.

python benchmarks/link_fit.py
"""

from dataclasses import dataclass, replace

import numpy as np
import shapely
import torch
from link_suburbs import suburb
from link_towns import Town, noise, san_roman
from torch import nn

from pool_assets.addresses.linking.ranker import IMPOSSIBLE, SHIPPED_RANKER, STAGES, Debate, Ranker
from pool_assets.addresses.linking.scene import Scene, Sites, Streets, Things
from pool_assets.project.progress import progress_bar

REAL_VARIANTS = 30
SUBURBS = 500
HAMLETS = 90
WIDTHS = (48, 24)
STEPS = 1600
BATCH = 192
DECAY = 0.3
CLUE_NOISE = 0.25
REAL_WEIGHT = 0.8
LAST_STAGE_NETWORKS = 3
# The networks are a little too sure on ground that they have not seen.
CAUTION = 0.9


@dataclass(frozen=True)
class Lesson:
    """One variant of a town, with the right answers."""

    debate: Debate
    lot: np.ndarray
    site_lot: np.ndarray
    weight: np.ndarray
    is_real: bool

    def answers(self, stage: str) -> np.ndarray:
        scene = self.debate.scene
        if stage == "same_lot":
            return (self.lot[scene.neighbours] == self.lot[:, None]) & scene.is_neighbour
        return (self.site_lot[scene.candidates] == self.lot[:, None]) & scene.is_candidate


def lesson(town: Town, *, is_real: bool, weight: float = 1) -> Lesson:
    sites = town.addresses.drop_duplicates("place")
    things = Things.of(town.pools["place"].to_numpy(), town.buildings["shape"].to_numpy())
    scene = Scene.of(
        things,
        Sites.of(sites["place"].to_numpy(), sites["street"], sites["number"]),
        Streets(town.streets),
    )
    lot = np.concatenate([town.pools["lot"], town.buildings["lot"]])
    # Terraces with no pool near them would teach much that no pool needs.
    by_pool = things.is_pool[scene.neighbours].any(axis=1)
    weights = weight * np.where(things.is_pool, 1, np.where(by_pool, 0.5, 0.1))
    if things.is_pool.all():
        weights *= 2
    return Lesson(Debate(scene), lot, sites["lot"].to_numpy(), weights, is_real)


def vary(town: Town, number: int, random: np.random.Generator, on_roofs: float) -> Town:
    """The town as another survey might have it: other address points, layers and holes."""
    chance = random.random
    if (placing := (number * 0.618) % 1) < on_roofs:
        town = town.with_addresses_mid_lot() if placing < 0.1 else town.with_addresses_on_roofs()
    addresses, buildings, pools = town.addresses, town.buildings, town.pools
    blur_m = random.choice([0, 0, 1, 2.5])
    addresses = addresses.assign(place=addresses["place"] + noise(random, len(addresses), blur_m))
    if (numbering := chance()) < 0.1:
        addresses = addresses.assign(number="", street="")
    elif numbering < 0.2:
        addresses = addresses.assign(number=addresses["lot"].astype(str))
    addresses = addresses[chance(len(addresses)) > random.choice([0, 0, 0.01, 0.05])]
    if number % 5 < 2:
        buildings = buildings[:0]
    elif chance() < 0.4:
        is_small = shapely.area(buildings["shape"].to_numpy()) < 45
        lost = np.where(is_small, chance(), random.choice([0, 0.05, 0.2]))
        buildings = buildings[chance(len(buildings)) > lost]
    if chance() < 0.3:
        pools = pools.sample(frac=random.uniform(0.1, 0.7), random_state=random)
    streets = town.streets if number % 3 == 0 else town.streets[:0]
    town = replace(town, addresses=addresses, buildings=buildings, pools=pools, streets=streets)
    if (holes := chance()) < 0.45:
        town = town.without_blocks(random, random.uniform(0.1, 0.3))
    elif holes < 0.6:
        town = town.without_squares(random, random.uniform(0.05, 0.2), random.uniform(100, 300))
    return town.with_noisy_pools(random)


def lessons(town: Town) -> list[Lesson]:
    random = np.random.default_rng(0)
    taught = []
    for number in progress_bar(range(REAL_VARIANTS), "Varying the town"):
        scale = random.choice([random.uniform(0.55, 0.9), random.uniform(0.85, 1.15)])
        taught.append(
            lesson(
                vary(town.transformed(scale), number, random, 0.35),
                is_real=True,
                weight=REAL_WEIGHT,
            )
        )
    for number in progress_bar(range(SUBURBS), "Generating suburbs"):
        taught.append(lesson(vary(suburb(random), number, random, 0.45), is_real=False))
    for number in range(HAMLETS):
        town = vary(hamlet(suburb(random), random), number, random, 0.45)
        if len(town.addresses) and len(town.pools):
            taught.append(lesson(town, is_real=False))
    return taught


def hamlet(town: Town, random: np.random.Generator) -> Town:
    """A few lots with nothing round them."""
    places = town.addresses.set_index("lot")["place"]
    middle = town.pools["place"].iloc[0] if len(town.pools) else 0
    lots = (places - middle).abs().nsmallest(int(random.integers(4, 25))).index
    tables = {name: getattr(town, name) for name in ("pools", "addresses", "buildings")}
    return replace(town, **{name: rows[rows["lot"].isin(lots)] for name, rows in tables.items()})


class Network(nn.Module):
    """`Ranker.score` for one stage, in a form that can be fitted."""

    def __init__(self, clues: int) -> None:
        super().__init__()
        self.input = nn.Linear(clues, WIDTHS[0])
        self.hidden = nn.Linear(*WIDTHS)
        self.context = nn.Linear(*WIDTHS, bias=False)
        self.output = nn.Linear(WIDTHS[1], 1)

    def forward(self, clues: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        seen = self.input(clues).relu() * real[..., None]
        judged = (self.hidden(seen) + self.context(seen.max(1, keepdim=True).values)).relu()
        return self.output(judged)[..., 0].masked_fill(~real, IMPOSSIBLE)

    def export(self, mean: torch.Tensor, spread: torch.Tensor) -> dict[str, np.ndarray]:
        """The weights, with the clues' standardisation folded in."""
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
    clues, real, right, weight = tables
    sample = clues[::20][real[::20]]
    mean, spread = sample.mean(0), sample.std(0) + 0.05
    # One town is easily learned by heart, unless its clues are blurred.
    blur = CLUE_NOISE * torch.randn(4096, *clues.shape[1:])
    network = Network(clues.shape[-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for rows in torch.multinomial(weight, STEPS * BATCH, replacement=True).view(STEPS, BATCH):
        blurred = (clues[rows] - mean) / spread + blur[torch.randint(len(blur), (BATCH,))]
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


def fit(taught: list[Lesson], held_out_lots: np.ndarray) -> Ranker:
    """Fit stage by stage. Nothing on the real town's held-out lots is ever an example."""
    torch.manual_seed(0)
    weights: dict[str, np.ndarray] = {}
    for each in taught:
        each.debate.scores.clear()
    for stage in progress_bar(STAGES, "Fitting"):
        questions = [each.debate.question(stage) for each in taught]
        examples = [
            (
                clues,
                real,
                each.answers(stage)[: len(real)],
                (each.weight * ~(each.is_real & np.isin(each.lot, held_out_lots)))[: len(real)],
            )
            for each, (clues, real) in zip(taught, questions, strict=True)
        ]
        tables = [torch.from_numpy(np.concatenate(part)) for part in zip(*examples, strict=True)]
        networks = [
            _fit_network(stage, *tables)
            for _ in range(LAST_STAGE_NETWORKS if stage == "pools" else 1)
        ]
        for name in networks[0]:
            weights[f"{stage}.{name}"] = np.stack([network[name] for network in networks])
        for each, question in zip(taught, questions, strict=True):
            each.debate.scores[stage] = Ranker(weights).score(stage, *question)
    for name in ("pools.output", "pools.output_bias"):
        weights[name] *= CAUTION
    return Ranker(weights)


if __name__ == "__main__":
    torch.set_num_threads(1)
    fit(lessons(san_roman()), held_out_lots=np.array([])).save(SHIPPED_RANKER)
    print(f"Wrote {SHIPPED_RANKER}")
