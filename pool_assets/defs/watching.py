"""The sensor that keeps the UI true to the project folder."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import dagster as dg

from pool_assets import lineage
from pool_assets.defs.cycles import CYCLES, cycle_key
from pool_assets.defs.events import Shown, behind_file, freshness
from pool_assets.defs.model import chosen_model, observe_choice
from pool_assets.defs.partitions import is_running, partition_changes, study_areas
from pool_assets.defs.resources import ProjectResource
from pool_assets.defs.run_markers import fail_dead_runs
from pool_assets.pipeline.cycle_stages import CYCLE_STAGES
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.pipeline.reports import asset_facts
from pool_assets.pipeline.runner import AreaRun
from pool_assets.pipeline.stages import area_stages
from pool_assets.pipeline.stamps import SourceStamp, named_stats
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.files import fingerprint, write_json
from pool_assets.project.folder import Project

# What no local file shows, such as a server's new imagery, is looked for this often.
_RECHECK_S = 3600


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
    seen = {area: before.get(area, {}) for area in folder.settings().areas if area not in added}
    # A damaged checkpoint shows as each area's reason for being behind.
    with suppress(PoolAssetsError, OSError):
        events += observe_choice(Shown(instance), chosen_model(folder))
        if shown := instance.get_latest_materialization_events(
            [cycle_key(number, "checkpoint") for number in CYCLES]
        ):
            _forget_untrained(instance, shown, store.next_cycle(folder))
    for area, state in seen.items():
        try:
            events += _look_at(instance, folder, area, state)
        except Exception:  # One damaged area must not stop the others from being followed.
            context.log.exception(f"{area} cannot be looked at.")
    reasons = {area: state.get("reasons", {}) for area, state in seen.items()}
    if seen != json.loads(context.cursor or "{}"):
        write_json(behind_file(folder), reasons)
    events += _report_freshness(instance, reasons)
    return dg.SensorResult(
        dynamic_partitions_requests=[
            study_areas.build_add_request(added),
            study_areas.build_delete_request(removed),
        ],
        asset_events=events,
        cursor=json.dumps(seen),
    )


def _forget_untrained(instance: dg.DagsterInstance, shown: Any, upcoming: int) -> None:
    """A cycle with no checkpoint must look so, whatever a backfill or 0.1.0 reported of it."""
    for number in CYCLES[upcoming - 1 :]:
        if shown.get(cycle_key(number, "checkpoint")):
            if any(each.status.name == "REQUESTED" for each in instance.get_backfills()):
                return
            instance.wipe_assets([cycle_key(number, name) for name in CYCLE_STAGES])


def _look_at(
    instance: dg.DagsterInstance, project: Project, area: str, seen: dict[str, Any]
) -> Iterator[dg.AssetObservation]:
    """Observe an area's sources if a file was written, and bring `seen` up to date."""
    made = [project.artefacts.current(stage.name, area) for stage in area_stages()]
    delivered = named_stats([project.deliveries / area / "latest"])
    hour = time.time() // _RECHECK_S
    stamp = fingerprint(SourceStamp(project, area).value, made, delivered, hour)
    if is_running(instance, project, area) or not project.artefacts.current("study_area", area):
        seen.clear()
    elif stamp != seen.get("stamp"):
        run, reasons, settings = AreaRun(project, area), {}, project.area(area)
        files = named_stats(Path(each) for each in (settings.imagery, settings.boundary) if each)
        tiles = project.artefacts.current("imagery_tiles", area)
        run.sources = _sources(project, area, fingerprint(settings, files, tiles, hour))
        run.may_download = False
        for stage in (each for each in area_stages() if project.artefacts.current(each.name, area)):
            try:
                reasons[stage.name] = run.out_of_date(stage)
            except (PoolAssetsError, OSError) as error:
                reasons[stage.name] = str(error).rstrip(".")
        for asset in OBSERVED_ASSETS:
            yield from Shown(instance, area).observation(asset, asset_facts(run, asset))
        seen.update(stamp=stamp, reasons=reasons)


@lru_cache(maxsize=256)
def _sources(project: Project, area: str, _stamp: str) -> Any:
    """So that a verdict, say, does not have the imagery opened again."""
    return AreaRun(project, area).sources


def _report_freshness(
    instance: dg.DagsterInstance, reasons: dict[str, dict[str, str]]
) -> Iterator[dg.AssetCheckEvaluation]:
    """Each `up_to_date` check that the UI does not show as it is now."""
    for stage in area_stages():
        if not any(stage.name in each for each in reasons.values()):
            continue
        now = Shown(instance).evaluation(stage.name, freshness(stage.name, reasons))
        record = instance.get_latest_asset_check_evaluation_record(now.asset_check_key)
        shown = record and record.evaluation
        facts = ("metadata", "target_materialization_data")
        if any(getattr(shown, fact, None) != getattr(now, fact) for fact in facts):
            yield now
