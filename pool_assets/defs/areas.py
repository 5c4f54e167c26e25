"""The assets of a study area, derived from `pipeline`'s stages and sources, and their job."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from pool_assets.defs.events import (
    UP_TO_DATE,
    Shown,
    behind_file,
    check_outcome,
    freshness,
    result_metadata,
)
from pool_assets.defs.model import AREA_GROUP, production_model, report_model
from pool_assets.defs.partitions import study_areas
from pool_assets.defs.resources import HEAVY_POOL, ProjectResource, reporting
from pool_assets.pipeline.graph import STAGES, Check, Stage
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.pipeline.reports import StageReport
from pool_assets.pipeline.stages import area_stages
from pool_assets.project.files import read_json
from pool_assets.project.folder import Project

_FRESHNESS = Check(UP_TO_DATE, "Names the areas for which it is behind, and why.", blocking=False)


def _area_asset(place: int, stage: Stage) -> dg.AssetsDefinition:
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
        deps=stage.parent_assets,
        code_version=str(stage.code_version),
        check_specs=specs,
        partitions_def=study_areas,
        group_name=AREA_GROUP,
        pool=HEAVY_POOL if stage.heavy else None,
        # The order in which a run from the command line reports its stages.
        op_tags={"dagster/priority": -place},
    )
    def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
        with reporting(context):
            shown = project.shown(context)
            for report in project.build(context, stage):
                yield from _events(context, project.locate(), shown, report)

    return asset


def _events(
    context: dg.AssetExecutionContext, project: Project, shown: Shown, report: StageReport
) -> Iterator[Any]:
    stage, area, gates = STAGES[report.stage], context.partition_key, report.gates
    if result := report.result:
        for asset, facts in report.sources.items():
            is_model = asset == "production_model"
            yield from report_model(shown, facts) if is_model else shown.observation(asset, facts)
        tags = shown.provenance(result.fingerprint, stage.code_version, stage.parent_assets)
        made: Any = {"metadata": result_metadata(result, report.preview), "tags": tags}
        reasons = read_json(file) if (file := behind_file(project)).exists() else {}
        gates = [*gates, freshness(stage.name, reasons | {area: {stage.name: report.unfinished}})]
        shown.forget(stage.name)
        if dg.AssetKey(stage.name) == context.asset_key:
            wanted = {check.name for check in context.selected_asset_check_keys}
            checks = [dg.AssetCheckResult(**check_outcome(g)) for g in gates if g["name"] in wanted]
            yield dg.MaterializeResult(**made, check_results=checks)
            return
        yield dg.AssetMaterialization(stage.name, partition=area, **made)
    yield from (shown.evaluation(stage.name, gate) for gate in gates)


area_assets = [_area_asset(place, stage) for place, stage in enumerate(area_stages())]
source_assets = [
    dg.AssetSpec(name, description=text, partitions_def=study_areas, group_name="sources")
    for name, text in OBSERVED_ASSETS.items()
]

deliver_area = dg.define_asset_job(
    "deliver_area",
    [*area_assets, production_model],
    description="Takes one study area from imagery to delivery, reusing what has not changed.",
)
