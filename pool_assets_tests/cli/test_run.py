import json
import os
import subprocess
import sys

import pytest

from pool_assets.demo.project import demo_project
from pool_assets.launch.instance import project_instance
from pool_assets.pipeline.stages import out_of_date, run_area
from pool_assets.project.folder import Project
from pool_assets_tests.pipeline.towns import add_town, copy_town, delivered, deliveries


@pytest.fixture
def town(tiny_town):
    return tiny_town


def command(*arguments):
    """Run in a process of its own. Gives what it printed, and the modules that it imported."""
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
    script += "from pool_assets.cli import main; main()"
    ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    return ran.stdout, ran.stderr.split()


def states(cli):
    return {row["area"]: row for row in json.loads(cli("status", "--json").output)}


def test_with_no_areas_commands_say_how_to_add_one(cli, project):
    assert cli("run").exit_code == 1
    for command in ("run", "status"):
        assert "area add" in cli(command).output
    assert not project.root.exists()


def test_one_failing_area_leaves_the_others_running(cli, project, town, tmp_path):
    add_town(project, town, "broken", addresses=str(tmp_path / "gone.csv"))
    add_town(project, town, "good")
    add_town(project, town, "later")
    result = cli("run", "broken", "good")

    assert result.exit_code == 1
    assert "gone.csv" in result.output
    assert "Traceback" not in result.output
    assert "DEBUG" not in result.output
    status = states(cli)
    assert [row["state"] for row in status.values()] == ["failed", "up to date", "new"]
    assert "gone.csv" in status["broken"]["detail"]
    assert status["good"]["homes"] == len(delivered(project, "good")) > 5

    add_town(project, town, "good", imagery=str(tmp_path / "gone.tif"))
    assert states(cli)["good"]["state"] == "broken"


def test_dagster_has_the_runs_that_do_work_and_the_others_import_little(project, town, tmp_path):
    cut = copy_town(town, tmp_path / "cut")
    os.truncate(cut.imagery, cut.imagery.stat().st_size * 2 // 3)
    add_town(project, cut, "cut")
    add_town(project, town)
    printed, modules = command("run")
    assert printed.count("Delivery:") == 1

    command("status")  # The town's files may have been too new to be trusted by their times.
    for arguments, said in ((["run", "town"], "(unchanged)"), (["status"], "up to date")):
        printed, modules = command(*arguments)
        assert said in printed
        assert not {"numpy", "dagster"} & set(modules)
    with project_instance(project) as instance:
        good, failed = instance.get_runs()
        assert good.is_success
        entries = instance.all_logs(good.run_id)
        failure = str(instance.all_logs(failed.run_id))
    made = [each.asset_materialization for each in entries if each.asset_materialization]
    assert made[-1].metadata["dagster/row_count"].value == len(delivered(project))
    assert any(each.user_message.startswith("town: detections") for each in entries)
    assert failed.is_failure
    assert "The coverage check failed" in failure


def test_a_bad_dagster_setting_is_named(cli, project, town):
    add_town(project, town)
    project.dagster_home.mkdir()
    setting = "storage: {sqlite: {base_dir: {env: UNSET_FOLDER}}}"
    (project.dagster_home / "dagster.yaml").write_text(setting)
    printed = cli("run").output
    assert "dagster.yaml" in printed
    assert '"UNSET_FOLDER" which is not set' in printed
    assert ".py" not in printed


def test_until_stops_before_the_delivery(cli, project, town):
    add_town(project, town)
    assert cli("run", "--until", "pool_points").exit_code == 0
    assert project.artefacts.current("pool_points", "town")
    assert not project.deliveries.exists()


def test_clean_frees_only_what_no_run_would_reuse(cli, project, town, tmp_path):
    town = copy_town(town, tmp_path / "town")
    add_town(project, town)
    run_area(project, "town")
    superseded = project.artefacts.require("detections", "town").folder
    with town.imagery.open("ab") as file:
        file.write(b"\0")
    run_area(project, "town")
    kept = deliveries(project)

    cli("clean", "--dry-run")
    assert superseded.exists()
    cli("clean")
    assert not superseded.exists()
    assert out_of_date(project, "town") == ""

    cli("area", "remove", "town")
    cli("clean")
    assert project.artefacts.current("detections", "town") is None
    assert deliveries(project) == kept


def test_the_demo_delivers_and_says_how_to_open_the_ui(cli, project):
    result = cli("demo")
    assert result.exit_code == 0, result.output
    assert "generated" in result.output
    assert "pool-assets ui" in result.output
    assert len(delivered(project, "demo")) > 40


def test_the_demo_keeps_out_of_a_project_in_use(project, town):
    assert demo_project(project, cycles=False) == project
    add_town(project, town, "demo")
    assert demo_project(project, cycles=False) == Project(project.root / "demo")
