import select
import socket
from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from pool_assets.definitions import defs
from pool_assets.defs.resources import ProjectResource
from pool_assets.defs.run_markers import fail_dead_runs, running
from pool_assets.defs.schedules import refresh_nightly, refresh_on_cron
from pool_assets.defs.sensors import watch_project
from pool_assets.launch.instance import project_instance
from pool_assets.launch.runs import execute
from pool_assets.pipeline.areas import remove_area
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training.store import use_model
from pool_assets_tests.pipeline.towns import add_town, delivered, rename_streets


@pytest.fixture
def instance(project):
    with project_instance(project) as opened:
        yield opened


def requested(schedule, instance, hour=2):
    with dg.build_schedule_context(
        instance,
        datetime(2027, 1, 4, hour, tzinfo=UTC),
        resources={"project": ProjectResource()},
        repository_def=defs.get_repository_def(),
    ) as context:
        requests = schedule.evaluate_tick(context).run_requests
    return {request.partition_key: request.tags["reason"] for request in requests}


def tick(instance, cursor=None):
    """Evaluate the sensor and store its events, as the daemon does."""
    resources = {"project": ProjectResource()}
    with dg.build_sensor_context(instance, cursor, resources=resources) as context:
        result = watch_project.evaluate_tick(context)
    for event in result.asset_events:
        instance.report_runless_asset_event(event)
    return result


def behind(result):
    checks = (each for each in result.asset_events if isinstance(each, dg.AssetCheckEvaluation))
    return {check.asset_key.path[0]: check.description for check in checks if not check.passed}


def test_the_schedule_runs_changed_areas_and_skips_the_rest(project, own_town, instance):
    assert requested(refresh_nightly, instance) == {}

    row = delivered(project)[0]
    mark = Mark(float(row["lon"]), float(row["lat"]), "not_pool")
    VerdictStore(project.verdicts_file).record("first", [mark])
    add_town(project, own_town, "broken", imagery="gone.tif")
    assert requested(refresh_nightly, instance) == {
        "town": "verdicts changed",
        "broken": "no study_area yet",
    }
    own_town.imagery.unlink()
    assert requested(refresh_nightly, instance)["town"] == "an input cannot be read"


def test_an_area_that_falls_due_during_a_run_is_run_afterwards(project, instance, town):
    add_town(project, town, cron="0 5 * * *")
    run = dg.DagsterRun("deliver_area", tags={"dagster/partition": "town"})
    instance.add_run(run.with_status(dg.DagsterRunStatus.STARTED))
    assert requested(refresh_on_cron, instance, hour=5) == {}
    assert requested(refresh_on_cron, instance, hour=6) == {}

    instance.report_run_failed(run)
    assert requested(refresh_on_cron, instance, hour=7).keys() == {"town"}
    assert requested(refresh_on_cron, instance, hour=8) == {}


def test_the_sensor_says_once_which_assets_are_behind_and_why(project, own_town, instance):
    quiet = tick(instance)
    assert {(event.check_name, event.passed) for event in quiet.asset_events} == {
        ("up_to_date", True)
    }
    assert tick(instance, quiet.cursor).asset_events == []

    original = own_town.addresses.read_text()
    rename_streets(own_town)
    edited = tick(instance, quiet.cursor)
    assert behind(edited)["client_delivery"] == "Behind: town (addresses changed)."
    assert behind(edited).keys() & {"address_layers", "detections"} == {"address_layers"}
    [observed] = (each for each in edited.asset_events if isinstance(each, dg.AssetObservation))
    assert (observed.asset_key.path, observed.partition) == (["address_files"], "town")
    assert tick(instance, edited.cursor).asset_events == []

    own_town.addresses.write_text(original)
    with project.settings_file.open("a") as file:
        file.write("[delivery]\nnearby_m = 123\n")
    restored = tick(instance, edited.cursor)
    assert behind(restored) == {"client_delivery": "Behind: town (delivery settings changed)."}
    assert any(getattr(event, "passed", False) for event in restored.asset_events)


def test_the_production_model_is_stale_only_once_another_is_chosen(project, own_town, instance):
    def status():
        graph = defs.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        return resolver.get_status(dg.AssetKey("production_model")).name

    cursor = tick(instance).cursor
    assert status() == "FRESH"
    use_model(project, "open")
    assert behind(tick(instance, cursor))["detections"] == "Behind: town (model changed)."
    assert status() == "STALE"
    execute(project, "deliver_area", "town", assets=dg.AssetSelection.assets("production_model"))
    assert status() == "FRESH"


def test_the_sensor_downloads_nothing(project, own_town, instance):
    with socket.create_server(("127.0.0.1", 0)) as server:
        layer = f"http://127.0.0.1:{server.getsockname()[1]}/rest/services/a/FeatureServer/0"
        add_town(project, own_town, addresses=layer)
        assert "downloaded" in behind(tick(instance))["address_layers"]
        assert select.select([server], [], [], 0)[0] == []


def test_a_run_that_is_about_to_record_its_end_is_not_taken_for_killed(project, instance):
    run = instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED))
    with running(project, run.run_id):
        pass
    fail_dead_runs(project, instance)
    assert not instance.get_run_by_id(run.run_id).is_finished


def test_nothing_runs_unless_a_cron_asks_for_it(project, instance, town):
    add_town(project, town, "plain")
    add_town(project, town, "timed", cron="0 5 * * *")

    assert refresh_nightly.default_status == dg.DefaultScheduleStatus.STOPPED
    assert requested(refresh_nightly, instance).keys() == {"plain"}
    assert requested(refresh_on_cron, instance, hour=4) == {}
    assert requested(refresh_on_cron, instance, hour=5).keys() == {"timed"}


def test_the_sensor_follows_the_settings_file(project, instance, town):
    add_town(project, town, "old")
    instance.add_dynamic_partitions("study_areas", ["old"])
    add_town(project, town, "new")
    remove_area(project, "old")

    checkpoint = dg.AssetKey(["cycle_1", "checkpoint"])
    instance.report_runless_asset_event(dg.AssetMaterialization(checkpoint))  # as 0.1.0 did

    result = tick(instance)
    changes = [each.partition_keys for each in result.dynamic_partitions_requests]
    assert changes == [["new"], ["old"]]
    assert not result.run_requests
    assert not any(isinstance(event, dg.AssetMaterialization) for event in result.asset_events)
    assert instance.get_latest_materialization_event(checkpoint) is None
