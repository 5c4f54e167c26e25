"""Unattended work: schedules that refresh changed areas, and a sensor that registers new ones."""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from pool_assets import lineage
from pool_assets.defs.cycles import CYCLES, cycle_key
from pool_assets.defs.instance import fail_dead_runs
from pool_assets.defs.jobs import deliver_area
from pool_assets.defs.partitions import PARTITION_TAG, STUDY_AREAS, partition_changes, study_areas
from pool_assets.defs.resources import ProjectResource
from pool_assets.pipeline.area_cron import area_crons, take_due_areas
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.folder import Project

_UNDER_WAY = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
Requests = Iterator[dg.RunRequest | dg.SkipReason]


# Stopped until someone switches it on: a refresh can call services that charge.
@dg.schedule(job=deliver_area, cron_schedule="0 2 * * *")
def refresh_nightly(context: dg.ScheduleEvaluationContext, project: ProjectResource) -> Requests:
    """Refreshes the changed areas that have no `cron` in the settings file."""
    settings = project.locate().settings()
    crons = area_crons(settings)
    areas = [name for name in settings.areas if name not in crons]
    yield from _refresh(context, project.locate(), areas)


@dg.schedule(
    job=deliver_area, cron_schedule="* * * * *", default_status=dg.DefaultScheduleStatus.RUNNING
)
def refresh_on_cron(context: dg.ScheduleEvaluationContext, project: ProjectResource) -> Requests:
    """Refreshes a changed area when its `cron` in the settings file comes round."""
    areas = take_due_areas(project.locate(), context.scheduled_execution_time)
    yield from _refresh(context, project.locate(), areas)


@dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def watch_project(context: dg.SensorEvaluationContext, project: ProjectResource) -> dg.SensorResult:
    """Keeps the partitions in step with the settings file's areas. It starts no run.

    It also ends killed runs, writes lineage that had to wait, and drops expired geocoder answers.
    """
    from pool_assets.addresses.geocoders import forget_expired

    folder = project.locate()
    if folder.settings_file.exists():
        fail_dead_runs(folder, context.instance)
        lineage.flush(folder)
        forget_expired(folder)
    added, removed = partition_changes(folder, context.instance)
    idle = _idle_checkpoints(context.instance)
    if not (added or removed or idle):
        return dg.SensorResult(skip_reason="No new area. To add one, run `pool-assets area add`.")
    return dg.SensorResult(
        dynamic_partitions_requests=[
            study_areas.build_add_request(added),
            study_areas.build_delete_request(removed),
        ],
        asset_events=idle,
    )


def _idle_checkpoints(instance: dg.DagsterInstance) -> list[dg.AssetMaterialization]:
    """A delivery needs no training, but the UI warns of failure while a parent has no event."""
    keys = [cycle_key(cycle, "checkpoint") for cycle in CYCLES]
    seen = instance.get_latest_materialization_events(keys)
    metadata: dict[str, Any] = {
        "trained": False,
        "summary": "Not trained: the production model stays.",
    }
    return [dg.AssetMaterialization(key, metadata=metadata) for key in keys if not seen.get(key)]


def _refresh(
    context: dg.ScheduleEvaluationContext, project: Project, areas: Iterable[str]
) -> Requests:
    reasons = {area: _reason_to_run(context.instance, project, area) for area in areas}
    changed = {area: reason for area, reason in reasons.items() if reason}
    if not changed:
        yield dg.SkipReason("No area has changed." if reasons else "No area is due.")
        return
    # The sensor may not have seen a new area yet.
    context.instance.add_dynamic_partitions(STUDY_AREAS, list(changed))
    for area, reason in changed.items():
        yield dg.RunRequest(run_key=area, partition_key=area, tags={"reason": reason})


def _reason_to_run(instance: dg.DagsterInstance, project: Project, area: str) -> str:
    from pool_assets.pipeline.stages import out_of_date

    busy = dg.RunsFilter(statuses=_UNDER_WAY, tags={PARTITION_TAG: area})
    if instance.get_runs_count(busy):
        return ""
    try:
        return out_of_date(project, area)
    except (PoolAssetsError, OSError):
        # The area's own run will report the fault, and the other areas go ahead.
        return "an input cannot be read"
