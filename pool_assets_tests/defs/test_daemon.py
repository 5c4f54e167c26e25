"""Dagster's own commands, and `pool-assets ui` with its real webserver and daemon."""

import os
import socket
import subprocess
import sys

import dagster as dg
import psutil
import pytest
import requests

from pool_assets.launch.instance import project_instance
from pool_assets_tests.defs.faults import PATIENCE_S, wait_until
from pool_assets_tests.pipeline.towns import add_town, delivered


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def dagster(project, arguments):
    """One of Dagster's own commands, as the manual shows them."""
    command = [sys.executable, "-m", "dagster", *arguments.split(), "-m", "pool_assets.definitions"]
    environment = os.environ | {"DAGSTER_HOME": str(project.dagster_home)}
    subprocess.run(command, env=environment, cwd=project.dagster_home, check=True)


def test_dagsters_own_command_reaches_an_area_straight_after_it_is_added(project, cli, tiny_town):
    cli("area", "add", "north", "--imagery", tiny_town.imagery)
    dagster(project, "asset materialize --select study_area --partition north")
    assert project.artefacts.require("study_area", "north").metadata["km2"] == 0.09


def test_a_busy_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("ui", "--port", taken.getsockname()[1])
    assert result.exit_code == 1
    assert "--port" in result.output


def test_the_daemon_registers_schedules_and_backfills_areas(project, cli, tiny_town, free_port):
    areas = [f"area{n}" for n in range(2)]
    addresses = ["--addresses", tiny_town.addresses, "--parcels", tiny_town.parcels]
    command = [sys.executable, "-m", "pool_assets", "ui", "--port", str(free_port)]
    with (
        project_instance(project) as instance,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui,
    ):
        try:
            assert any(f"http://127.0.0.1:{free_port}" in line for line in ui.stdout)
            assert requests.get(f"http://127.0.0.1:{free_port}/server_info", timeout=120).ok
            assert "already running" in cli("ui").output

            for area in areas:
                cli("area", "add", area, "--imagery", tiny_town.imagery, *addresses)
            dagster(project, "job backfill -j deliver_area --all --noprompt")

            # Only the file changes. The sensor must notice, and the schedule too.
            add_town(project, tiny_town, "timed", cron="* * * * *")
            add_town(project, tiny_town, "idle")
            wait_until(lambda: len(instance.get_dynamic_partitions("study_areas")) == 4)
            at_once = []

            def all_done():
                statuses = [run.status for run in instance.get_runs()]
                assert dg.DagsterRunStatus.FAILURE not in statuses
                at_once.append(statuses.count(dg.DagsterRunStatus.STARTED))
                return statuses.count(dg.DagsterRunStatus.SUCCESS) >= 3

            wait_until(all_done)
            services = psutil.Process(ui.pid).children(recursive=True)
        finally:
            ui.terminate()
            ui.wait(PATIENCE_S)

        assert max(at_once) <= 2
        [scheduled] = instance.get_runs(dg.RunsFilter(tags={"dagster/partition": "timed"}))
        assert scheduled.tags["dagster/schedule_name"] == "refresh_on_cron"
    assert all(delivered(project, area) for area in [*areas, "timed"])
    assert ui.returncode == 0
    _, alive = psutil.wait_procs(services, timeout=120)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
