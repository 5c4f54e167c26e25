"""Telling Dagster what a run or the sensor found, in the terms by which it judges staleness."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg

# Not exported, although the public AssetCheckEvaluation takes one.
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as CheckTarget,
)

from pool_assets.pipeline.graph import SOURCES, STAGES, Facts
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from pool_assets.delivery.gates import Gate

DATA_VERSION_TAG = "dagster/data_version"
UP_TO_DATE = "up_to_date"
_MOST_NAMED = 10


def shown_version(instance: dg.DagsterInstance, asset: str, area: str | None) -> str:
    """The data version in an asset's latest event."""
    record = _latest(instance, asset, area)
    tags = record and record.asset_event and record.asset_event.tags
    return (tags or {}).get(DATA_VERSION_TAG, "INITIAL")


def _latest(instance: dg.DagsterInstance, asset: str, area: str | None) -> dg.EventLogRecord | None:
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[area] if area else None)
    is_made = asset in STAGES or asset == "production_model"
    fetch = instance.fetch_materializations if is_made else instance.fetch_observations
    return next(iter(fetch(wanted, limit=1).records), None)


def observation(
    instance: dg.DagsterInstance, asset: str, area: str | None, facts: Facts
) -> Iterator[dg.AssetObservation]:
    """An observation, unless the last one said the same."""
    if (version := fingerprint(facts)) != shown_version(instance, asset, area):
        tags = {DATA_VERSION_TAG: version}
        yield dg.AssetObservation(asset, partition=area, metadata=facts, tags=tags)


def observe_area(
    instance: dg.DagsterInstance, run: AreaRun, assets: Iterable[str]
) -> Iterator[dg.AssetObservation]:
    for asset in assets:
        facts: Facts = {}
        for name in (name for name, source in SOURCES.items() if source.asset == asset):
            try:
                seen = run.observe(name)
                facts |= {name: seen} if seen.keys() & facts.keys() else seen
            except (PoolAssetsError, OSError) as error:
                facts["error"] = str(error)
        yield from observation(instance, asset, run.name, facts)


def provenance_tags(
    instance: dg.DagsterInstance, version: str, code_version: int, parents: dict[str, str | None]
) -> dict[str, str]:
    """`parents` gives each one's partition. Dagster's own tags predate what a step reports."""
    tags = {DATA_VERSION_TAG: version, "dagster/code_version": str(code_version)}
    for parent, area in parents.items():
        record = _latest(instance, parent, area)
        tags[f"dagster/input_data_version/{parent}"] = shown_version(instance, parent, area)
        tags[f"dagster/input_event_pointer/{parent}"] = str(record.storage_id if record else "NULL")
    return tags


def behind_file(project: Project) -> Path:
    """The sensor's last word on each area: why each of its stages is behind."""
    return project.cache / "behind.json"


def freshness(stage: str, reasons: dict[str, dict[str, str]]) -> "Gate":
    """One check for all areas, as Dagster stores only one report a partition from a sensor."""
    from pool_assets.delivery.gates import Gate

    behind = {area: each[stage] for area, each in sorted(reasons.items()) if each.get(stage)}
    named = "; ".join(f"{area} ({reason})" for area, reason in list(behind.items())[:_MOST_NAMED])
    others = f", and {len(behind) - _MOST_NAMED} more" if len(behind) > _MOST_NAMED else ""
    message = f"Behind: {named}{others}." if behind else "No area is behind."
    return Gate(UP_TO_DATE, not behind, False, message, behind)


def check_outcome(gate: "Gate") -> dict[str, Any]:
    return {
        "check_name": gate.name,
        "passed": gate.passed,
        "severity": dg.AssetCheckSeverity.ERROR if gate.blocking else dg.AssetCheckSeverity.WARN,
        "description": gate.message,
        "metadata": gate.figures,
    }


def evaluation(
    instance: dg.DagsterInstance, asset: str, area: str | None, gate: "Gate"
) -> dg.AssetCheckEvaluation:
    """A check's outcome, from outside its own step. The UI counts it only if it has a target."""
    area = None if gate.name == UP_TO_DATE else area
    made = _latest(instance, asset, area)
    target = None
    if made:
        target = CheckTarget(
            storage_id=made.storage_id, run_id=made.run_id, timestamp=made.timestamp
        )
    return dg.AssetCheckEvaluation(
        dg.AssetKey(asset),
        partition=area,
        target_materialization_data=target,
        **check_outcome(gate),
    )
