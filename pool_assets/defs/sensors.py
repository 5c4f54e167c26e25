"""The sensor that keeps the UI true to the project folder."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import dagster as dg

from pool_assets import lineage
from pool_assets.defs.cycles import CYCLES, cycle_key
from pool_assets.defs.events import LatestEvents
from pool_assets.defs.freshness import freshness
from pool_assets.defs.model import report_choice
from pool_assets.defs.partitions import partition_changes, study_areas
from pool_assets.defs.resources import ProjectResource
from pool_assets.defs.run_markers import fail_dead_runs
from pool_assets.pipeline.cycle_stages import CYCLE_STAGES
from pool_assets.pipeline.surveys import Survey, survey_areas
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.folder import NO_AREAS, Project
from pool_assets.project.progress import forwarding_logs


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
        return dg.SensorResult(skip_reason=f"{folder.root} {NO_AREAS}")
    fail_dead_runs(folder, instance)
    lineage.flush(folder)
    forget_expired(folder)
    events = list[Any]()
    # A damaged checkpoint shows as each area's reason for being behind.
    with suppress(*USER_ERRORS):
        events += report_choice(LatestEvents(instance), store.production_model(folder))
        _forget_untrained(instance, folder)
    added, removed = partition_changes(folder, instance)
    with forwarding_logs(context.log.handle):
        surveys = {area: each for area, each in survey_areas(folder).items() if area not in added}
    stamps = json.loads(context.cursor or "{}")
    for area, survey in surveys.items():
        if survey.stamp != stamps.get(area):
            for asset, facts in survey.sources.items():
                events += LatestEvents(instance, area).change(asset, facts)
    return dg.SensorResult(
        dynamic_partitions_requests=[
            study_areas.build_add_request(added),
            study_areas.build_delete_request(removed),
        ],
        asset_events=[*events, *_changed_freshness(instance, surveys)],
        cursor=json.dumps({area: survey.stamp for area, survey in surveys.items()}),
    )


def _forget_untrained(instance: dg.DagsterInstance, project: Project) -> None:
    """A cycle with no checkpoint must look so, though it was deleted, or 0.1.0 reported one."""
    from pool_assets.training.store import next_cycle

    shown = instance.get_latest_materialization_events([cycle_key(n, "checkpoint") for n in CYCLES])
    for number in CYCLES[next_cycle(project) - 1 :]:
        if shown.get(cycle_key(number, "checkpoint")):
            instance.wipe_assets([cycle_key(number, name) for name in CYCLE_STAGES])


def _changed_freshness(
    instance: dg.DagsterInstance, surveys: Mapping[str, Survey]
) -> Iterator[dg.AssetCheckEvaluation]:
    """Each `up_to_date` check that the UI does not show as it is now."""
    for stage in {stage for survey in surveys.values() for stage in survey.reasons}:
        now = LatestEvents(instance).evaluation(stage, freshness(stage, surveys))
        record = instance.get_latest_asset_check_evaluation_record(now.asset_check_key)
        shown = record and record.evaluation
        facts = ("metadata", "target_materialization_data")
        if any(getattr(shown, fact, None) != getattr(now, fact) for fact in facts):
            yield now
