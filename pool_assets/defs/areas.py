"""The assets of a study area, derived from `pipeline`'s stages and sources, and their job."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from pool_assets.defs.events import (
    UP_TO_DATE,
    behind_file,
    check_outcome,
    evaluation,
    freshness,
    observe_area,
    provenance_tags,
)
from pool_assets.defs.metadata import result_metadata
from pool_assets.defs.model import AREA_GROUP, production_model, report_model
from pool_assets.defs.partitions import study_areas
from pool_assets.defs.resources import HEAVY_POOL, ProjectResource, reporting
from pool_assets.pipeline.graph import SOURCES, Check, Stage
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.pipeline.runner import AreaRun
from pool_assets.pipeline.stages import area_stages
from pool_assets.project.errors import GateError
from pool_assets.project.files import read_json

_FRESHNESS = Check(UP_TO_DATE, "Names the areas for which it is behind, and why.", blocking=False)


def _parents(stage: Stage) -> list[str]:
    return list(dict.fromkeys(SOURCES[n].asset if n in SOURCES else n for n in stage.inputs))


def _area_asset(stage: Stage) -> dg.AssetsDefinition:
    specs = [
        dg.AssetCheckSpec(
            check.name,
            asset=stage.name,
            description=check.description + ("" if check.blocking else " It only warns."),
            blocking=check.blocking,
            partitions_def=None if check is _FRESHNESS else study_areas,
        )
        for check in (*stage.checks, _FRESHNESS)
    ]

    @dg.asset(
        name=stage.name,
        description=stage.description,
        deps=_parents(stage),
        code_version=str(stage.code_version),
        check_specs=specs,
        partitions_def=study_areas,
        group_name=AREA_GROUP,
        pool=HEAVY_POOL if stage.heavy else None,
    )
    def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
        with reporting(context):
            run = project.area_run(context)
            # Stays so unless this step ends well.
            earlier_failure, run.failure = run.failure, run.failure or "The run was stopped."
            try:
                # Launched alone, a step first rebuilds what it rests on, and the UI shows that.
                for ancestor in (each for each in stage.ancestors if each.name not in run.results):
                    yield from _materialize(context, run, ancestor)
                yield from _materialize(context, run, stage)
            except Exception as error:
                run.failure = earlier_failure or str(error)
                raise
            run.failure = earlier_failure

    return asset


def _materialize(context: dg.AssetExecutionContext, run: AreaRun, stage: Stage) -> Iterator[Any]:
    from pool_assets.delivery.gates import enforce

    instance, key, parents = context.instance, dg.AssetKey(stage.name), _parents(stage)
    try:
        result = run.build(stage)
    except GateError as error:
        own = {check.name for check in stage.checks}
        gates = [gate for gate in getattr(error, "gates", ()) if gate.name in own]
        yield from (evaluation(instance, stage.name, run.name, gate) for gate in gates)
        raise
    yield from observe_area(instance, run, (name for name in parents if name in OBSERVED_ASSETS))
    if "production_model" in parents:
        yield from report_model(instance, run.project, run.model)
    partitions = {name: None if name == "production_model" else run.name for name in parents}
    tags = provenance_tags(instance, result.fingerprint, stage.code_version, partitions)
    metadata = result_metadata(result, stage.locate(run.project, result), stage.table)
    reasons = read_json(file) if (file := behind_file(run.project)).exists() else {}
    reasons[run.name] = {stage.name: run.unfinished(stage, result)}
    gates = [*run.gates(stage), freshness(stage.name, reasons)]
    if key == context.asset_key:
        wanted = {check.name for check in context.selected_asset_check_keys}
        gates = [gate for gate in gates if gate.name in wanted]
        checks = [dg.AssetCheckResult(**check_outcome(gate)) for gate in gates]
        yield dg.MaterializeResult(metadata=metadata, tags=tags, check_results=checks)
    else:
        yield dg.AssetMaterialization(key, metadata=metadata, partition=run.name, tags=tags)
        yield from (evaluation(instance, stage.name, run.name, gate) for gate in gates)
    # Dagster would stop the run too, but without saying why.
    enforce(gates)


area_assets = [_area_asset(stage) for stage in area_stages()]
source_assets = [
    dg.AssetSpec(name, description=text, partitions_def=study_areas, group_name="sources")
    for name, text in OBSERVED_ASSETS.items()
]

deliver_area = dg.define_asset_job(
    "deliver_area",
    [*area_assets, production_model],
    description="Takes one study area from imagery to delivery, reusing what has not changed.",
)
