"""Telling Dagster what a run or the sensor found, in the terms by which it judges staleness."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from pool_assets.pipeline.graph import STAGES, Facts
from pool_assets.project.artefacts import Artefact
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project

UP_TO_DATE = "up_to_date"
_DATA_VERSION_TAG = "dagster/data_version"
_MOST_NAMED = 10


class Shown:
    """The latest event of each asset, for an area. Each query costs milliseconds, so it is kept."""

    def __init__(self, instance: dg.DagsterInstance, area: str | None = None) -> None:
        self.instance, self.area = instance, area
        self._records: dict[str, dg.EventLogRecord | None] = {}

    def forget(self, asset: str) -> None:
        """To be called when the asset gets a new event."""
        self._records.pop(asset, None)

    def version(self, asset: str) -> str:
        record = self._latest(asset)
        tags = record and record.asset_event and record.asset_event.tags
        return (tags or {}).get(_DATA_VERSION_TAG, "INITIAL")

    def observation(self, asset: str, facts: Facts) -> Iterator[dg.AssetObservation]:
        """An observation, unless the last one said the same."""
        if (version := fingerprint(facts)) != self.version(asset):
            self.forget(asset)
            yield dg.AssetObservation(
                asset,
                partition=self._partition(asset),
                metadata=facts,
                tags={_DATA_VERSION_TAG: version},
            )

    def provenance(self, version: str, code_version: int, parents: list[str]) -> dict[str, str]:
        """A materialization's tags. Dagster's own predate what the step itself reports."""
        tags = {_DATA_VERSION_TAG: version, "dagster/code_version": str(code_version)}
        for parent in parents:
            pointer = getattr(self._latest(parent), "storage_id", "NULL")
            tags[f"dagster/input_data_version/{parent}"] = self.version(parent)
            tags[f"dagster/input_event_pointer/{parent}"] = str(pointer)
        return tags

    def evaluation(self, asset: str, gate: Facts) -> dg.AssetCheckEvaluation:
        """A check's outcome, from outside its own step. The UI counts it only with a target."""
        target: Any = None
        if made := self._latest(asset):
            # Dagster exports no class for this, but every release reads the form that it stores.
            stored = {name: getattr(made, name) for name in ("storage_id", "run_id", "timestamp")}
            stored["__class__"] = "AssetCheckEvaluationTargetMaterializationData"
            target = dg.deserialize_value(json.dumps(stored))
        return dg.AssetCheckEvaluation(
            dg.AssetKey(asset),
            partition=None if gate["name"] == UP_TO_DATE else self.area,
            target_materialization_data=target,
            **check_outcome(gate),
        )

    def _partition(self, asset: str) -> str | None:
        return None if asset in ("production_model", "model_choice") else self.area

    def _latest(self, asset: str) -> dg.EventLogRecord | None:
        if asset not in self._records:
            area, instance = self._partition(asset), self.instance
            wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), [area] if area else None)
            is_made = asset in STAGES or asset == "production_model"
            fetch = instance.fetch_materializations if is_made else instance.fetch_observations
            self._records[asset] = next(iter(fetch(wanted, limit=1).records), None)
        return self._records[asset]


def behind_file(project: Project) -> Path:
    """The sensor's last word on each area: why each of its stages is behind."""
    return project.cache / "behind.json"


def freshness(stage: str, reasons: dict[str, dict[str, str]]) -> Facts:
    """One gate for all areas, as Dagster stores only one report a partition from a sensor."""
    behind = {area: each[stage] for area, each in sorted(reasons.items()) if each.get(stage)}
    named = "; ".join(f"{area} ({reason})" for area, reason in list(behind.items())[:_MOST_NAMED])
    others = f", and {len(behind) - _MOST_NAMED} more" if len(behind) > _MOST_NAMED else ""
    message = f"Behind: {named}{others}." if behind else "No area is behind."
    gate = {"name": UP_TO_DATE, "passed": not behind, "blocking": False}
    return gate | {"message": message, "figures": behind}


def check_outcome(gate: Facts) -> Facts:
    return {
        "check_name": gate["name"],
        "passed": gate["passed"],
        "severity": dg.AssetCheckSeverity("ERROR" if gate["blocking"] else "WARN"),
        "description": gate["message"],
        "metadata": gate["figures"],
    }


def result_metadata(result: Artefact, preview: Facts) -> Facts:
    """What the UI shows of a result: its figures, files, pictures, columns and first rows."""
    folder = preview["folder"]
    metadata = {key: value for key, value in result.metadata.items() if key != "gates"}
    metadata |= {"seconds": result.seconds, "reused": result.reused, "folder": folder}
    metadata |= {page.stem: page for page in folder.glob("*.html")}
    if "count" in preview:
        metadata["dagster/row_count"] = preview["count"]
        metadata["dagster/column_schema"] = dg.TableSchema.from_name_type_dict(preview["types"])
    if preview.get("rows"):
        metadata["first_rows"] = dg.MetadataValue.table(list(map(dg.TableRecord, preview["rows"])))
    # A trained cycle's labels share their folder with its checkpoint, whose pictures these are.
    for picture in folder.glob("*.jpg") if result.asset != "labels" else ():
        encoded = base64.b64encode(picture.read_bytes()).decode()
        metadata[picture.stem] = dg.MetadataValue.md(f"![](data:image/jpeg;base64,{encoded})")
    return metadata
