"""What every asset of a study area does: build its stage, then report it and its checks."""

import base64
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from pool_assets.defs.partitions import study_areas
from pool_assets.defs.resources import HEAVY_POOL, ProjectResource, plain_failures
from pool_assets.project.artefacts import Artefact

if TYPE_CHECKING:
    from pool_assets.delivery.gates import Gate
    from pool_assets.pipeline.runner import AreaRun

AREA_GROUP = "delivery"
Results = Iterator[dg.MaterializeResult]
log = logging.getLogger(__name__)


def area_asset(
    name: str,
    description: str,
    deps: Sequence[str] = (),
    checks: dict[str, str] | None = None,
    *,
    heavy: bool = True,
) -> dg.AssetsDefinition:
    """The asset for the stage `name` of `pipeline.stages`. `checks` describes its gates by name."""
    specs = [
        dg.AssetCheckSpec(
            gate, asset=name, description=text, blocking=True, partitions_def=study_areas
        )
        for gate, text in (checks or {}).items()
    ]

    @dg.asset(
        name=name,
        description=description,
        deps=deps,
        check_specs=specs,
        partitions_def=study_areas,
        group_name=AREA_GROUP,
        pool=HEAVY_POOL if heavy else None,
    )
    def asset(context: dg.AssetExecutionContext, project: ProjectResource) -> Results:
        with plain_failures():
            yield from _materialize(context, project.area_run(context), name)

    return asset


def _materialize(context: dg.AssetExecutionContext, run: "AreaRun", name: str) -> Results:
    # Late, so that the webserver's and the daemon's copies of the definitions stay small.
    from pool_assets.delivery.gates import enforce
    from pool_assets.pipeline import stages
    from pool_assets.pipeline.checks import judge

    # Stays so unless this step ends well.
    failed_before, run.failed = run.failed, True
    reported = {name, *run.results}
    result = run.build(getattr(stages, name))
    for parent in run.results.values():
        # Launched alone, a step first rebuilds what it rests on, and the UI should show that.
        if parent.asset not in reported and not parent.reused:
            context.log_event(
                dg.AssetMaterialization(parent.asset, None, artefact_metadata(parent), run.name)
            )
    wanted = {key.name for key in context.selected_asset_check_keys}
    gates = [gate for gate in judge(run, result) if gate.name in wanted]
    yield dg.MaterializeResult(
        metadata=artefact_metadata(result),
        data_version=dg.DataVersion(result.fingerprint),
        check_results=[_check(gate) for gate in gates],
    )
    for gate in gates:
        if not (gate.passed or gate.blocking):
            log.warning(gate.message)
    # Dagster would stop the run too, but without saying why.
    enforce(gates)
    run.failed = failed_before


def artefact_metadata(result: Artefact) -> dict[str, Any]:
    metadata = {
        **{key: value for key, value in result.metadata.items() if key != "gates"},
        "seconds": result.seconds,
        "reused": result.reused,
        "folder": result.folder,
    }
    for picture in result.folder.glob("*.jpg"):
        encoded = base64.b64encode(picture.read_bytes()).decode()
        metadata[picture.stem] = dg.MetadataValue.md(f"![](data:image/jpeg;base64,{encoded})")
    return metadata


def _check(gate: "Gate") -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=gate.name,
        passed=gate.passed,
        severity=dg.AssetCheckSeverity.ERROR if gate.blocking else dg.AssetCheckSeverity.WARN,
        description=gate.message,
        metadata=gate.figures,
    )
