"""A project's checkpoints, and which model is in production.

`checkpoints/cycle_n/` appears whole and never changes. Its record says whether it was promoted,
so no kill can separate a checkpoint from its promotion.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from pool_assets.detector.model import OPEN, SHIPPED_NAMES, STARTER, Model
from pool_assets.project.errors import InputError
from pool_assets.project.files import read_versioned, write_json
from pool_assets.project.folder import Project

FORMAT_VERSION = 2
RECORD_NAME = "checkpoint.json"
_CHOICES_NAME = "production.json"


def cycle_name(cycle: int) -> str:
    return f"cycle_{cycle}"


@dataclass(frozen=True)
class Checkpoint:
    """What one cycle made. `validation` and `rival_validation` are scores on the same ground."""

    cycle: int
    folder: Path
    model_hash: str
    started_from: str
    parent_hash: str | None
    from_starter: bool
    labels: dict[str, Any]
    validation: dict[str, float]
    rival: str
    rival_validation: dict[str, float]
    promoted: bool
    recipe: dict[str, Any]
    seed: int
    seconds: float
    created_at: str
    run_id: str | None
    from_open: bool = False

    @property
    def name(self) -> str:
        return cycle_name(self.cycle)

    @property
    def outcome(self) -> str:
        return (
            f"{self.name} was {'promoted' if self.promoted else 'not promoted'}: "
            f"F1 {self.validation['f1']:.3f} on the validation ground, against "
            f"{self.rival_validation['f1']:.3f} for {self.rival}."
        )

    def save_record(self, folder: Path) -> None:
        record = {name: value for name, value in asdict(self).items() if name != "folder"}
        write_json(folder / RECORD_NAME, {"format_version": FORMAT_VERSION, **record})


@dataclass(frozen=True)
class NamedModel:
    """A shipped model, or a cycle's."""

    model: Model
    checkpoint: Checkpoint | None = None

    @property
    def name(self) -> str:
        return self.checkpoint.name if self.checkpoint else self.model.folder.name

    @property
    def shipped_ancestor(self) -> str | None:
        """The shipped model whose terms this one has; None if it started from ImageNet."""
        if not self.checkpoint:
            return self.name
        return (
            STARTER if self.checkpoint.from_starter else OPEN if self.checkpoint.from_open else None
        )

    @property
    def provenance(self) -> dict[str, Any]:
        """What a delivery and the lineage say of the model."""
        checkpoint, info = self.checkpoint, self.model.info
        ancestor = self.shipped_ancestor
        validation = checkpoint.validation if checkpoint else info.get("validation", {})
        labels = info.get("labels")
        if checkpoint:
            # Without the areas' names, which may be other clients'.
            labels = {name: fact for name, fact in checkpoint.labels.items() if name != "areas"}
        return {
            "hash": self.model.hash,
            "name": self.name,
            "threshold": self.model.threshold,
            "calibrated": "gain" in info["band"],
            "labels": labels,
            "precision": validation.get("precision"),
            "terms": ancestor and Model.shipped(ancestor).info.get("terms"),
        }


def checkpoints(project: Project) -> list[Checkpoint]:
    """The finished cycles, in order."""
    found = []
    for path in project.checkpoints.glob(f"cycle_*/{RECORD_NAME}"):
        checkpoint = Checkpoint(folder=path.parent, **read_versioned(path, FORMAT_VERSION))
        if checkpoint.name == path.parent.name:  # and not a copy that someone keeps beside it
            found.append(checkpoint)
    return sorted(found, key=lambda checkpoint: checkpoint.cycle)


def next_cycle(project: Project) -> int:
    return max((checkpoint.cycle for checkpoint in checkpoints(project)), default=0) + 1


def load_model(project: Project, name: str) -> NamedModel:
    if name in SHIPPED_NAMES:
        return NamedModel(Model.shipped(name))
    known = {checkpoint.name: checkpoint for checkpoint in checkpoints(project)}
    if name not in known:
        raise InputError(
            f"There is no model named '{name}' in {project.checkpoints}. The models are "
            f"{', '.join([*SHIPPED_NAMES, *known])}; "
            "`pool-assets model use NAME` puts one in production."
        )
    return NamedModel(Model.load(known[name].folder), known[name])


def origin_of(project: Project, named: NamedModel) -> Model | None:
    """The shipped model that a line of cycles began from, unless a release has replaced it."""
    parent_hashes = {each.model_hash: each.parent_hash for each in checkpoints(project)}
    first: str | None = named.model.hash
    while first in parent_hashes:
        first = parent_hashes.pop(first)
    shipped = Model.shipped(named.shipped_ancestor or STARTER)
    return shipped if shipped.hash == first else None


def production_model(project: Project) -> NamedModel:
    """The model that detects: the starter, until a checkpoint beats it."""
    return load_model(project, production_history(project)[-1])


def production_history(project: Project) -> list[str]:
    """The names that rolling back passes through, with the production model last."""
    path = project.checkpoints / _CHOICES_NAME
    chosen = read_versioned(path, FORMAT_VERSION) if path.exists() else {}
    since = [each for each in checkpoints(project) if _stamp(each) not in chosen.get("seen", ())]
    return chosen.get("history", [STARTER]) + [each.name for each in since if each.promoted]


def roll_back(project: Project) -> NamedModel:
    """Put the model before the present one back in production. No checkpoint is deleted."""
    if len(production_history(project)) == 1:
        raise InputError("The starter model is in production, so there is nothing to roll back.")
    with production_lock(project):
        return _choose(project, production_history(project)[:-1] or [STARTER])


def use_model(project: Project, name: str) -> NamedModel:
    """Put a model in production, whatever it scored."""
    load_model(project, name)
    with production_lock(project):
        history = production_history(project)
        return _choose(project, history if history[-1] == name else [*history, name])


def production_lock(project: Project) -> FileLock:
    """Held while the production model changes."""
    project.checkpoints.mkdir(parents=True, exist_ok=True)
    return FileLock(project.checkpoints / ".production.lock")


def _choose(project: Project, history: list[str]) -> NamedModel:
    chosen = load_model(project, history[-1])
    choices = {"history": history, "seen": [_stamp(each) for each in checkpoints(project)]}
    write_json(project.checkpoints / _CHOICES_NAME, {"format_version": FORMAT_VERSION, **choices})
    return chosen


def _stamp(checkpoint: Checkpoint) -> str:
    """Tells a cycle from one that was deleted and trained again."""
    return f"{checkpoint.name} {checkpoint.created_at}"
