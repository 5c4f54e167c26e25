"""The sensor that keeps the UI true to the project folder."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg

from pool_assets import lineage
from pool_assets.defs.cycles import CYCLES, cycle_key
from pool_assets.defs.events import evaluation, freshness, observe_area
from pool_assets.defs.model import observe_choice
from pool_assets.defs.partitions import PARTITION_TAG, is_running, partition_changes, study_areas
from pool_assets.defs.resources import ProjectResource
from pool_assets.defs.run_markers import fail_dead_runs
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.pipeline.stages import area_stages
from pool_assets.pipeline.watching import area_stamp, watching_run
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.folder import Project


@dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def watch_project(context: dg.SensorEvaluationContext, project: ProjectResource) -> dg.SensorResult:
    """Follows the project's areas, observes their sources, and says which are behind, and why.

    It also ends killed runs, writes lineage that had to wait, and drops expired geocoder answers.
    It starts no run.
    """
    from pool_assets.addresses.geocoders import forget_expired
    from pool_assets.training import store

    folder, instance = project.locate(), context.instance
    if not folder.settings_file.exists():
        return dg.SensorResult(skip_reason="No area yet. To add one, run `pool-assets area add`.")
    fail_dead_runs(folder, instance)
    lineage.flush(folder)
    forget_expired(folder)
    added, removed = partition_changes(folder, instance)
    before, events = json.loads(context.cursor or "{}"), list[Any]()
    told = {area: before.get(area, {}) for area in folder.settings().areas if area not in added}
    # A damaged checkpoint shows as each area's reason for being behind.
    with suppress(PoolAssetsError, OSError):
        events += observe_choice(instance, store.production_model(folder))
        if shown := instance.get_latest_materialization_events(
            [cycle_key(number, "checkpoint") for number in CYCLES]
        ):
            _forget_untrained(instance, shown, store.next_cycle(folder))
    for area, state in told.items():
        events += _look_at(instance, folder, area, state)
    return dg.SensorResult(
        dynamic_partitions_requests=[
            study_areas.build_add_request(added),
            study_areas.build_delete_request(removed),
        ],
        asset_events=events,
        cursor=json.dumps(told),
    )


def _forget_untrained(instance: dg.DagsterInstance, shown: Any, upcoming: int) -> None:
    """A cycle with no checkpoint must look so, though one was deleted or 0.1.0 reported it."""
    for number in CYCLES[upcoming - 1 :]:
        if shown.get(cycle_key(number, "checkpoint")):
            names = ("labels", "checkpoint", "pseudo_labels")
            instance.wipe_assets([cycle_key(number, name) for name in names])


def _look_at(
    instance: dg.DagsterInstance, project: Project, area: str, told: dict[str, Any]
) -> Iterator[Any]:
    """Events for what is new of an area. `told` is what earlier ticks said, and is updated."""
    runs = instance.get_run_ids(dg.RunsFilter(tags={PARTITION_TAG: area}), limit=1)
    stamp = area_stamp(project, area)
    if (told.get("stamp"), told.get("runs")) == (stamp, runs):
        return
    if is_running(instance, project, area) or not project.artefacts.current("study_area", area):
        return
    run, reasons = watching_run(project, area), {}
    for stage in area_stages():
        try:
            reason = run.out_of_date(stage)
        except (PoolAssetsError, OSError) as error:
            reason = str(error).rstrip(".")
        reasons[stage.name] = reason
        # A run reports its own checks, so after one every reason is news.
        is_news = reason != told.get("reasons", {}).get(stage.name, "")
        is_news |= bool(reason) and runs != told.get("runs")
        if is_news and project.artefacts.current(stage.name, area):
            yield evaluation(instance, stage.name, area, freshness(reason))
    yield from observe_area(instance, run, OBSERVED_ASSETS)
    told.update(stamp=stamp, runs=runs, reasons=reasons)
