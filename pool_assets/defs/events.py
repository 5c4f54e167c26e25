"""Telling Dagster what a run or the sensor found, in the terms by which it judges staleness."""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from pool_assets.pipeline.graph import SOURCES, Facts
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.files import fingerprint

DATA_VERSION_TAG = "dagster/data_version"
UP_TO_DATE = "up_to_date"


def shown_version(instance: dg.DagsterInstance, asset: str, area: str | None) -> tuple[str, Any]:
    """The data version in an asset's latest event, and that event's ID."""
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[area] if area else None)
    for fetch in (instance.fetch_observations, instance.fetch_materializations):
        for record in fetch(wanted, limit=1).records:
            tags = record.asset_event and record.asset_event.tags
            return (tags or {}).get(DATA_VERSION_TAG, ""), record.storage_id
    return "INITIAL", "NULL"


def observation(
    instance: dg.DagsterInstance, asset: str, area: str | None, facts: Facts
) -> Iterator[dg.AssetObservation]:
    """An observation, unless the last one said the same."""
    if (version := fingerprint(facts)) != shown_version(instance, asset, area)[0]:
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
        parent_version, event_id = shown_version(instance, parent, area)
        tags[f"dagster/input_data_version/{parent}"] = parent_version
        tags[f"dagster/input_event_pointer/{parent}"] = str(event_id)
    return tags
