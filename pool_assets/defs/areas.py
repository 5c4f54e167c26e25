"""The assets of a study area, derived from `pipeline`'s stages and sources, and their job."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from pool_assets.defs.events import LatestEvents
from pool_assets.defs.freshness import up_to_date
from pool_assets.defs.metadata import result_metadata
from pool_assets.defs.model import AREA_GROUP, production_model, report_model
from pool_assets.defs.partitions import study_areas
from pool_assets.defs.resources import HEAVY_POOL, ProjectResource, reporting
from pool_assets.pipeline.graph import Facts, Stage
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.pipeline.runner import AreaRun
from pool_assets.pipeline.stages import area_stages
from pool_assets.project.errors import InputError

if TYPE_CHECKING:
    from pool_assets.delivery.gates import Gate

source_assets = [
    dg.AssetSpec(name, description=text, partitions_def=study_areas, group_name="sources")
    for name, text in OBSERVED_ASSETS.items()
]


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            stage.name,
            description=stage.description,
            deps=stage.parent_assets,
            code_version=str(stage.code_version),
            partitions_def=study_areas,
            group_name=AREA_GROUP,
        )
        for stage in area_stages()
    ],
    check_specs=[
        dg.AssetCheckSpec(
            check.name,
            asset=stage.name,
            description=check.description + ("" if check.blocking else " It only warns."),
            blocking=check.blocking,
            partitions_def=study_areas,
        )
        for stage in area_stages()
        for check in stage.checks
    ],
    can_subset=True,
    pool=HEAVY_POOL,
)
def area_assets(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
    """Makes the selected assets and what they rest on, from one view of the area's sources."""
    if not context.has_partition_key:
        raise dg.Failure("Choose a study area. To add one, run `pool-assets area add`.")
    area, latest = context.partition_key, LatestEvents(context.instance, context.partition_key)
    made = area_stages(key.path[0] for key in context.selected_asset_keys)
    checked = {key.asset_key.path[0] for key in context.selected_asset_check_keys}
    with (
        reporting(context, area),
        AreaRun(project.locate(), area, context.run.run_id, context.run.job_name) as run,
    ):
        for stage in area_stages():
            if stage in made:
                yield from _materialize(context, run, latest, stage)
            elif stage.name in checked:
                if reason := run.out_of_date(stage):
                    raise InputError(f"{stage.name} is behind ({reason}). Materialize it first.")
                yield from _checks(context, latest, stage, run.gates(stage))


deliver_area = dg.define_asset_job(
    "deliver_area",
    # The sensor keeps that check current, and it would add a third to the events of a run.
    dg.AssetSelection.assets(area_assets, production_model) - dg.AssetSelection.checks(up_to_date),
    description="Takes one study area from imagery to delivery, reusing what has not changed.",
)


def _materialize(
    context: dg.AssetExecutionContext, run: AreaRun, latest: LatestEvents, stage: Stage
) -> Iterator[Any]:
    from pool_assets.delivery.gates import FailedGatesError, enforce

    try:
        result = run.build(stage)
    except FailedGatesError as error:
        own = {check.name for check in stage.checks}
        gates = (gate for gate in error.gates if gate.name in own)
        yield from (latest.evaluation(stage.name, _outcome(gate), run.name) for gate in gates)
        raise
    for parent in stage.parent_assets:
        if parent in OBSERVED_ASSETS:
            yield from latest.change(parent, run.observe_asset(parent))
        elif parent == production_model.key.path[0]:
            yield from report_model(latest, run.project, run.model)
    metadata = result_metadata(result, stage.locate(run.project, result), stage.table)
    tags = latest.provenance(
        stage.name, result.fingerprint, stage.code_version, stage.parent_assets
    )
    if dg.AssetKey(stage.name) in context.selected_asset_keys:
        version = dg.DataVersion(result.fingerprint)
        yield dg.MaterializeResult(
            asset_key=stage.name, metadata=metadata, data_version=version, tags=tags
        )
    else:
        yield dg.AssetMaterialization(stage.name, metadata=metadata, partition=run.name, tags=tags)
    yield from _checks(context, latest, stage, run.gates(stage))
    enforce(run.gates(stage))


def _checks(
    context: dg.AssetExecutionContext, latest: LatestEvents, stage: Stage, gates: Iterable[Gate]
) -> Iterator[Any]:
    key = dg.AssetKey(stage.name)
    for gate in gates:
        if dg.AssetCheckKey(key, gate.name) in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(asset_key=key, **_outcome(gate))
        else:
            yield latest.evaluation(stage.name, _outcome(gate), context.partition_key)


def _outcome(gate: Gate) -> Facts:
    return {
        "check_name": gate.name,
        "passed": gate.passed,
        "severity": dg.AssetCheckSeverity.ERROR if gate.blocking else dg.AssetCheckSeverity.WARN,
        "description": gate.message,
        "metadata": gate.figures,
    }
