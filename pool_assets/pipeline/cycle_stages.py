"""The three stages of a training cycle. One whose turn has not come gives None."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pool_assets.pipeline.graph import Facts, arguments_of
from pool_assets.project.artefacts import Artefact
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project

Make = Callable[..., Artefact | None]
CYCLE_STAGES: dict[str, CycleStage] = {}


@dataclass(frozen=True)
class CycleStage:
    """As a `Stage`, but of the whole project. Its arguments name stages of the same cycle."""

    make: Make
    code_version: int = 1
    table: str = ""
    # The observed assets that it reads for every area, and its parent in the cycle before.
    observed: tuple[str, ...] = ()
    follows: str = ""

    @property
    def parents(self) -> tuple[str, ...]:
        return arguments_of(self.make)[1:]


@dataclass(frozen=True)
class Cycle:
    """One cycle, in a run. It trains only if `train` is set and it is the next."""

    project: Project
    number: int
    run_id: str
    job: str = "python"
    train: bool = False
    again: bool = False
    start: str | None = None
    is_last: bool = False

    def build(self, name: str) -> Artefact | None:
        from pool_assets.training import store

        trained = [each.cycle for each in store.checkpoints(self.project)]
        if self.number < max(trained, default=0) and self.number not in trained:
            # Dagster would skip every later cycle if this one gave nothing.
            facts = {"summary": "This cycle's checkpoint has been deleted."}
            return Artefact(name, "", "deleted", self.project.checkpoints, "", 0, metadata=facts)
        parents = [self.build(parent) for parent in CYCLE_STAGES[name].parents]
        return CYCLE_STAGES[name].make(self, *parents) if all(parents) else None


def _cycle_stage(**details: Any) -> Callable[[Make], Make]:
    def declare(make: Make) -> Make:
        CYCLE_STAGES[make.__name__] = CycleStage(make, **details)
        return make

    return declare


@_cycle_stage(table="labels", observed=("verdicts",), follows="pseudo_labels")
def labels(cycle: Cycle) -> Artefact | None:
    """One row for each pool or rejected mark that people gave, in label files or in review."""
    from pool_assets.pipeline import training
    from pool_assets.training import store

    if trained := training.checkpoint_of(cycle.project, cycle.number):
        return training.labels_used(trained)
    # A run trains one cycle, and leaves the next for after a review.
    has_trained = any(each.run_id == cycle.run_id for each in store.checkpoints(cycle.project))
    if has_trained or cycle.number != store.next_cycle(cycle.project):
        return None
    version = CYCLE_STAGES["labels"].code_version
    return training.gather_labels(cycle.project, cycle.run_id, version)


@_cycle_stage(follows="checkpoint")
def checkpoint(cycle: Cycle, labels: Artefact) -> Artefact | None:
    """Both networks and their threshold. Only the job train_next_cycle trains one."""
    from pool_assets.pipeline import training
    from pool_assets.training import store

    trained = training.checkpoint_of(cycle.project, cycle.number)
    if cycle.train and not trained:
        trained = training.train(cycle, labels)
    elif cycle.train and trained and cycle.is_last and trained.run_id != cycle.run_id:
        # In case the run that trained it was killed before marking.
        training.mark_areas(cycle.project, store.checkpoints(cycle.project)[-1], cycle.run_id)
        raise InputError(
            f"All {cycle.number} cycles are trained. To go on, raise `cycles` under [training] in "
            "pool_assets.toml, and reload the definitions if the UI is open."
        )
    return training.record_checkpoint(cycle.project, trained, cycle.run_id) if trained else None


@_cycle_stage(table="candidates", observed=("imagery",))
def pseudo_labels(cycle: Cycle, checkpoint: Artefact) -> Artefact:
    """One row for each of the checkpoint's marks on every area, for reviewers to correct."""
    import pandas as pd

    from pool_assets.pipeline import training
    from pool_assets.training import store

    project, latest = cycle.project, store.checkpoints(cycle.project)[-1]
    is_latest = latest.cycle == cycle.number
    areas, problems = training.mark_areas(project, latest, cycle.run_id) if is_latest else ({}, {})

    def make(folder: Path) -> Facts:
        if not is_latest:
            return {"summary": "Reviewers now see the marks of a later cycle."}
        if tables := [marks.read("candidates").assign(area=area) for area, marks in areas.items()]:
            pd.concat(tables, ignore_index=True).to_parquet(folder / "candidates.parquet")
        count = sum(marks.metadata["pools"] for marks in areas.values())
        failed = f" {len(problems)} could not be marked." if problems else ""
        return {
            "summary": f"{count:,} marks on {len(areas)} areas, for `pool-assets review`.{failed}",
            "marks": count,
            "candidates": sum(map(len, tables)),
            "areas": {area: marks.metadata["summary"] for area, marks in areas.items()} | problems,
        }

    inputs = {"problems": problems, "code_version": CYCLE_STAGES["pseudo_labels"].code_version}
    return project.artefacts.build(
        f"pseudo_labels_{cycle.number}",
        training.ALL_AREAS,
        make,
        parents=[checkpoint, *areas.values()],
        inputs=inputs,
    )
