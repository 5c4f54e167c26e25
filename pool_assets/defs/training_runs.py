"""Training runs started from a command: the next cycle, or all of them as a rehearsal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pool_assets.defs.cycles import (
    CYCLES,
    CycleConfig,
    all_trained_message,
    train_next_cycle,
    training_config,
)
from pool_assets.defs.launch import execute
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    import geopandas as gpd

    from pool_assets.demo.reviewer import Review
    from pool_assets.training.store import Checkpoint


def train(
    project: Project, *, again: bool = False, start: str | None = None
) -> "Checkpoint | None":
    """Run the training job. Gives the new checkpoint, or None if no label was new."""
    from pool_assets.pipeline.cycle_stages import pseudo_label
    from pool_assets.training import store

    cycle = store.next_cycle(project)
    if cycle not in CYCLES:
        # In case the last run was killed after its training.
        pseudo_label(project, store.checkpoints(project)[-1])
        raise InputError(all_trained_message())
    config = training_config(CycleConfig(train=True, again=again, start=start))
    execute(project, train_next_cycle.name, run_config=config)
    return next((each for each in store.checkpoints(project) if each.cycle == cycle), None)


def rehearse(
    project: Project, area: str, truth: "gpd.GeoDataFrame", first_labels: int
) -> Iterator[tuple["Checkpoint", "Review"]]:
    """Run every cycle, with a simulated reviewer after each. Finished work is not done again."""
    from pool_assets.pipeline.rehearsal import give_first_labels, review_after
    from pool_assets.training import store

    give_first_labels(project, area, truth, first_labels)
    for cycle in range(1, project.settings().training.cycles + 1):
        if store.next_cycle(project) == cycle:
            train(project, again=True)
        checkpoint = store.checkpoints(project)[cycle - 1]
        yield checkpoint, review_after(project, area, checkpoint, truth)
