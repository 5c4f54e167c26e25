"""Schedules that refresh the areas that have changed."""

from collections.abc import Iterable, Iterator

import dagster as dg

from pool_assets.defs.areas import deliver_area
from pool_assets.defs.partitions import STUDY_AREAS, is_running
from pool_assets.defs.resources import ProjectResource
from pool_assets.pipeline.area_cron import area_crons, postpone, take_due_areas
from pool_assets.pipeline.stages import out_of_date
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.folder import Project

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


def _refresh(
    context: dg.ScheduleEvaluationContext, project: Project, areas: Iterable[str]
) -> Requests:
    changed, skipped = {}, []
    for area in areas:
        if is_running(context.instance, project, area):
            postpone(project, area)
            skipped.append(f"{area} is running, and will be looked at afterwards.")
        elif reason := _reason_to_run(project, area):
            changed[area] = reason
        else:
            skipped.append(f"{area} has not changed.")
    if not changed:
        yield dg.SkipReason(" ".join(skipped) or "No area is due.")
        return
    # The sensor may not have seen a new area yet.
    context.instance.add_dynamic_partitions(STUDY_AREAS, list(changed))
    for area, reason in changed.items():
        yield dg.RunRequest(run_key=area, partition_key=area, tags={"reason": reason})


def _reason_to_run(project: Project, area: str) -> str:
    try:
        return out_of_date(project, area)
    except USER_ERRORS:
        # The area's own run will report the fault, and the other areas go ahead.
        return "an input cannot be read"
