"""The assets of the training cycles, derived from `pipeline`'s cycle stages, and their job."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg
from pydantic import Field

from pool_assets.defs.events import LatestEvents
from pool_assets.defs.metadata import result_metadata
from pool_assets.defs.model import AREA_GROUP, MODEL_CHOICE, report_model
from pool_assets.defs.resources import HEAVY_POOL, ProjectResource, reporting
from pool_assets.pipeline.cycle_stages import CYCLE_STAGES, Cycle
from pool_assets.pipeline.graph import description_of
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.folder import Project
from pool_assets.project.settings.training import TrainingSettings

_JOB = "train_next_cycle"


class CycleConfig(dg.Config):
    train: bool = Field(
        default=False, description="Train, if this is the next cycle. A run trains one."
    )
    again: bool = Field(default=False, description="Train although no label is new.")
    start: str | None = Field(
        default=None, description="A shipped model, `imagenet` or `cycle_N`. Unset: the last cycle."
    )


def _cycle_count() -> int:
    # Faulty settings must not take the whole graph down. Any run reports them.
    with suppress(*USER_ERRORS):
        return Project.locate().settings().training.cycles
    return TrainingSettings().cycles


CYCLES = range(1, _cycle_count() + 1)


def cycle_key(cycle: int, stage: str) -> dg.AssetKey:
    return dg.AssetKey([f"cycle_{cycle}", stage])


def training_config(config: CycleConfig) -> dict[str, Any]:
    """The run config that trains whichever cycle is next."""
    names = (cycle_key(cycle, "checkpoint").to_python_identifier() for cycle in CYCLES)
    return {"ops": {name: {"config": config.model_dump(exclude_none=True)} for name in names}}


def _cycle_asset(number: int, name: str) -> dg.AssetsDefinition:
    stage = CYCLE_STAGES[name]
    earlier = [cycle_key(number - 1, stage.follows)] if stage.follows and number > 1 else []

    @dg.asset(
        key=cycle_key(number, name),
        description=description_of(stage.make),
        deps=[*stage.observed, *earlier, *(cycle_key(number, each) for each in stage.parents)],
        code_version=str(stage.code_version),
        group_name=f"training/cycle_{number}",
        pool=HEAVY_POOL if stage.parents else None,
        # A cycle whose turn has not come stays unmaterialized, and its later steps are skipped.
        output_required=False,
    )
    def asset(
        context: dg.AssetExecutionContext, config: CycleConfig, project: ProjectResource
    ) -> Iterator[Any]:
        folder, run = project.locate(), context.run
        asked: dict[str, Any] = config.model_dump() | {"is_last": number == CYCLES[-1]}
        cycle = Cycle(folder, number, run.run_id, run.job_name, **asked)
        with reporting(context, f"cycle_{number}"):
            try:
                result = cycle.build(name)
            except USER_ERRORS as error:
                if config.train or run.job_name == _JOB:
                    raise
                # A delivery needs no training, so this must not fail a run of every asset.
                context.log.warning(f"Left as it is: {error}")
                return
            if result is None:
                return
            metadata = result_metadata(result, result.folder, stage.table)
            version = dg.DataVersion(result.fingerprint)
            yield dg.MaterializeResult(metadata=metadata, data_version=version)
            if result.metadata.get("promoted") and not result.reused:
                from pool_assets.training.store import production_model

                latest = LatestEvents(context.instance)
                yield from report_model(latest, folder, production_model(folder))

    return asset


cycle_assets = [_cycle_asset(number, name) for number in CYCLES for name in CYCLE_STAGES]

# External, and not a step, so that a delivery neither waits for nor warns of untrained cycles.
model_choice = dg.AssetSpec(
    MODEL_CHOICE,
    description="Which model is chosen: by promotion, `model use` or `model rollback`.",
    deps=[cycle_key(number, "checkpoint") for number in CYCLES],
    group_name=AREA_GROUP,
)

train_next_cycle = dg.define_asset_job(
    _JOB,
    cycle_assets,
    description="Trains the next cycle, promotes it if it is better, and marks ground for review.",
    config=training_config(CycleConfig(train=True)),
)
