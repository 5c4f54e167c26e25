"""The training cycles: for each, its labels, its checkpoint and its pseudo-labels.

None fails or skips for being idle, since Dagster would then drop every delivery downstream.
"""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from pool_assets.defs.materializing import artefact_metadata
from pool_assets.defs.resources import HEAVY_POOL, ProjectResource, plain_failures
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.folder import Project
from pool_assets.project.settings.training import TrainingSettings

if TYPE_CHECKING:
    from pool_assets.training.store import Checkpoint

log = logging.getLogger(__name__)
TRAINING_GROUP = "training"
Metadata = dict[str, Any]


class CycleConfig(dg.Config):
    train: bool = Field(
        default=False, description="Train, if this is the next cycle. A run trains one."
    )
    again: bool = Field(default=False, description="Train although no label is new.")
    start: str | None = Field(
        default=None, description="`starter`, `imagenet` or `cycle_N`. Unset: the last cycle."
    )


def _cycle_count() -> int:
    # Faulty settings must not take the whole graph down. Any run reports them.
    with suppress(PoolAssetsError, OSError):
        return Project.locate().settings().training.cycles
    return TrainingSettings().cycles


CYCLES = range(1, _cycle_count() + 1)


def cycle_key(cycle: int, step: str) -> dg.AssetKey:
    return dg.AssetKey([f"cycle_{cycle}", step])


def training_config(config: CycleConfig) -> dict[str, Any]:
    """The run config that trains whichever cycle is next."""
    names = (cycle_key(cycle, "checkpoint").to_python_identifier() for cycle in CYCLES)
    return {"ops": {name: {"config": config.model_dump(exclude_none=True)} for name in names}}


def _assets_of(cycle: int) -> list[dg.AssetsDefinition]:
    earlier = [cycle_key(cycle - 1, "pseudo_labels")] if cycle > 1 else []

    @dg.asset(
        key=cycle_key(cycle, "labels"), deps=["verdicts", *earlier], group_name=TRAINING_GROUP
    )
    def labels(context: dg.AssetExecutionContext, project: ProjectResource) -> dg.MaterializeResult:
        """One row for each pool or rejected mark that a person gave, and the checked ground."""
        with plain_failures():
            metadata = _labels(project.locate(), cycle, context.run.run_id)
        version = dg.DataVersion(metadata.get("content", "none"))
        return dg.MaterializeResult(metadata=metadata, data_version=version)

    @dg.asset(
        key=cycle_key(cycle, "checkpoint"),
        deps=[labels],
        group_name=TRAINING_GROUP,
        pool=HEAVY_POOL,
    )
    def checkpoint(
        context: dg.AssetExecutionContext, config: CycleConfig, project: ProjectResource
    ) -> dg.MaterializeResult:
        """Both networks, trained when a run asks for it. Otherwise the last model, passed on."""
        with plain_failures():
            metadata = _checkpoint(project.locate(), cycle, context.run, config)
        version = dg.DataVersion(metadata["model_hash"])
        return dg.MaterializeResult(metadata=metadata, data_version=version)

    @dg.asset(
        key=cycle_key(cycle, "pseudo_labels"),
        deps=[checkpoint],
        group_name=TRAINING_GROUP,
        pool=HEAVY_POOL,
    )
    def pseudo_labels(
        context: dg.AssetExecutionContext, project: ProjectResource
    ) -> dg.MaterializeResult:
        """The checkpoint's marks on every area, for reviewers to correct. None is a label yet."""
        with plain_failures():
            metadata, version = _pseudo_labels(project.locate(), cycle, context.run.run_id)
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(version))

    return [labels, checkpoint, pseudo_labels]


def _labels(project: Project, cycle: int, run_id: str) -> Metadata:
    from pool_assets.pipeline.cycle_stages import gather_labels
    from pool_assets.training import store

    if trained := _trained(project, cycle):
        return {**trained.labels, "folder": trained.folder}
    if cycle != (upcoming := store.next_cycle(project)):
        return {"summary": f"The next cycle to train is {upcoming}."}
    try:
        labels = gather_labels(project, run_id)
    except (PoolAssetsError, OSError) as error:
        # If this run trains, its checkpoint fails with the same message.
        return {"summary": f"The labels cannot be read. {error}"}
    return {**labels.metadata, "folder": labels.folder}


def _checkpoint(project: Project, cycle: int, run: dg.DagsterRun, config: CycleConfig) -> Metadata:
    from pool_assets.pipeline.cycle_stages import record_checkpoint, run_cycle
    from pool_assets.training import store

    summary, upcoming = "Not trained yet.", store.next_cycle(project)
    has_trained = any(each.run_id == run.run_id for each in store.checkpoints(project))
    asked = config.train and not has_trained
    if asked and cycle == upcoming:
        summary = run_cycle(
            project, run.run_id, job=run.job_name, again=config.again, start=config.start
        )
        log.info(summary)
    own = _trained(project, cycle)
    if own is None:
        before = [each.name for each in store.checkpoints(project) if each.cycle < cycle]
        named = store.load_model(project, before[-1] if before else store.STARTER)
        summary = f"{summary} Passes on {named.name}."
        return {"trained": False, "summary": summary, "model_hash": named.model.hash}
    result = record_checkpoint(project, own, run.run_id)
    metadata = {**artefact_metadata(result), "trained": not result.reused}
    if asked and cycle == CYCLES[-1] and result.reused:
        metadata["summary"] = all_trained_message()
    return metadata


def _pseudo_labels(project: Project, cycle: int, run_id: str) -> tuple[Metadata, str]:
    from pool_assets.pipeline.cycle_stages import pseudo_label
    from pool_assets.training import store

    own, latest = _trained(project, cycle), store.next_cycle(project) - 1
    if own is None:
        return {"summary": "This cycle has no checkpoint yet."}, "none"
    if cycle != latest:
        return {"summary": f"Reviewers now see the marks of cycle {latest}."}, own.model_hash
    results, problems = pseudo_label(project, own, run_id)
    marks = sum(result.metadata["pools"] for result in results.values())
    failed = f" {len(problems)} could not be marked." if problems else ""
    return {
        "summary": f"{marks:,} marks on {len(results)} areas, for `pool-assets review`.{failed}",
        "marks": marks,
        "candidates": sum(result.metadata["candidates"] for result in results.values()),
        "areas": {name: result.metadata["summary"] for name, result in results.items()} | problems,
    }, own.model_hash


def _trained(project: Project, cycle: int) -> "Checkpoint | None":
    from pool_assets.training import store

    return next((each for each in store.checkpoints(project) if each.cycle == cycle), None)


def all_trained_message() -> str:
    return (
        f"All {len(CYCLES)} cycles are trained. To go on, raise `cycles` under [training] in "
        "pool_assets.toml, and reload the definitions if the UI is open."
    )


cycle_assets = [asset for cycle in CYCLES for asset in _assets_of(cycle)]

train_next_cycle = dg.define_asset_job(
    "train_next_cycle",
    dg.AssetSelection.groups(TRAINING_GROUP)
    | dg.AssetSelection.assets("verdicts", "production_model"),
    description="Trains the next cycle, promotes it if it is better, and marks ground for review.",
    config=training_config(CycleConfig(train=True)),
)
