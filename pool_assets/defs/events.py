"""Events in the terms by which Dagster judges staleness."""

import json
from collections.abc import Iterator
from typing import Any

import dagster as dg

from pool_assets.pipeline.graph import Facts
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.project.files import fingerprint

NO_VERSION = "INITIAL"
_DATA_VERSION_TAG = "dagster/data_version"


class LatestEvents:
    """The latest event of each asset, for an area. Each query costs milliseconds, so it is kept."""

    def __init__(self, instance: dg.DagsterInstance, area: str | None = None) -> None:
        self._instance, self._area = instance, area
        self._records: dict[str, dg.EventLogRecord | None] = {}

    def version(self, asset: str) -> str:
        record = self._record(asset)
        tags = record and record.asset_event and record.asset_event.tags
        return (tags or {}).get(_DATA_VERSION_TAG, NO_VERSION)

    def change(self, asset: str, facts: Facts) -> Iterator[Any]:
        """An event for an asset that people change, unless its last one said the same."""
        if (version := fingerprint(facts)) != self.version(asset):
            del self._records[asset]
            partition, tags = self._partition(asset), {_DATA_VERSION_TAG: version}
            kind = dg.AssetObservation if asset in OBSERVED_ASSETS else dg.AssetMaterialization
            yield kind(asset, partition=partition, metadata=facts, tags=tags)

    def provenance(
        self, asset: str, version: str, code_version: int, parents: list[str]
    ) -> dict[str, str]:
        """Tags for a new materialization. Dagster's own predate what the step has observed."""
        self._records.pop(asset, None)
        tags = {_DATA_VERSION_TAG: version, "dagster/code_version": str(code_version)}
        for parent in parents:
            pointer = getattr(self._record(parent), "storage_id", "NULL")
            tags[f"dagster/input_data_version/{parent}"] = self.version(parent)
            tags[f"dagster/input_event_pointer/{parent}"] = str(pointer)
        return tags

    def evaluation(
        self, asset: str, outcome: Facts, partition: str | None = None
    ) -> dg.AssetCheckEvaluation:
        """A check that no run has selected. The UI counts it only if it has a target."""
        target: Any = None
        if made := self._record(asset):
            # Dagster exports no class for this, but every release reads the form that it stores.
            stored = {name: getattr(made, name) for name in ("storage_id", "run_id", "timestamp")}
            stored["__class__"] = "AssetCheckEvaluationTargetMaterializationData"
            target = dg.deserialize_value(json.dumps(stored))
        return dg.AssetCheckEvaluation(
            dg.AssetKey(asset), partition=partition, target_materialization_data=target, **outcome
        )

    def _partition(self, asset: str) -> str | None:
        return None if asset in ("production_model", "model_choice") else self._area

    def _record(self, asset: str) -> dg.EventLogRecord | None:
        if asset not in self._records:
            area, instance = self._partition(asset), self._instance
            wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), [area] if area else None)
            is_observed = asset in OBSERVED_ASSETS
            fetch = instance.fetch_observations if is_observed else instance.fetch_materializations
            self._records[asset] = next(iter(fetch(wanted, limit=1).records), None)
        return self._records[asset]
