import os
from datetime import UTC, datetime

import dagster as dg
import pytest

from pool_assets.definitions import defs
from pool_assets.defs.resources import ProjectResource
from pool_assets.defs.schedules import refresh_nightly, refresh_on_cron
from pool_assets.defs.watching import watch_project
from pool_assets.launch.instance import project_instance
from pool_assets.pipeline.areas import remove_area
from pool_assets.pipeline.stages import run_area
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore
from pool_assets_tests.pipeline.towns import add_town, copy_town, delivered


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


def test_the_schedule_runs_changed_areas_and_skips_the_rest(project, instance, town, tmp_path):
    own = copy_town(town, tmp_path / "own")
    add_town(project, town, "steady")
    add_town(project, own, "moving")
    for area in ("steady", "moving"):
        run_area(project, area)
    assert requested(refresh_nightly, instance) == {}

    os.truncate(own.imagery, own.imagery.stat().st_size + 1)
    assert requested(refresh_nightly, instance) == {"moving": "imagery changed"}

    own.imagery.unlink()

    row = delivered(project, "steady")[0]
    mark = Mark(float(row["lon"]), float(row["lat"]), "not_pool")
    VerdictStore(project.verdicts_file).record("first", [mark])
    assert requested(refresh_nightly, instance) == {
        "steady": "verdicts changed",
        "moving": "an input cannot be read",
    }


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

    with dg.build_sensor_context(instance, resources={"project": ProjectResource()}) as context:
        tick = watch_project.evaluate_tick(context)
    assert [each.partition_keys for each in tick.dynamic_partitions_requests] == [["new"], ["old"]]
    assert not tick.run_requests
    assert not any(isinstance(event, dg.AssetMaterialization) for event in tick.asset_events)
