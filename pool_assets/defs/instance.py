"""A project's own Dagster instance."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock, Timeout

from pool_assets import lineage
from pool_assets.defs.partitions import PARTITION_TAG, STUDY_AREAS, partition_changes
from pool_assets.pipeline.locks import LOCKS, project_lock
from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_file, atomic_folder
from pool_assets.project.folder import Project

DEFAULT_CONFIG = Path(__file__).with_name("dagster.yaml")


@contextmanager
def project_instance(project: Project) -> Iterator[dg.DagsterInstance]:
    """Open the instance, creating it if need be, with a partition key for each area."""
    home = project.dagster_home
    with project_lock(project, "instance"):
        if not home.exists():
            # Dagster cannot open a database whose creation was cut short.
            with atomic_folder(home) as scratch:
                _open(scratch).dispose()
        instance = _open(home)
        added, removed = partition_changes(project, instance)
        instance.add_dynamic_partitions(STUDY_AREAS, added)
        for key in removed:
            instance.delete_dynamic_partition(STUDY_AREAS, key)
    with instance:
        fail_dead_runs(project, instance)
        yield instance


@contextmanager
def running(project: Project, run_id: str) -> Iterator[None]:
    """Mark a run as alive with a lock, which the system frees if the process is killed."""
    with ExitStack() as held:
        with project_lock(project, "instance"):
            held.enter_context(project_lock(project, f"run-{run_id}"))
        yield


def fail_dead_runs(project: Project, instance: dg.DagsterInstance) -> None:
    """End the runs whose process was killed: they would hold their place in the pool for ever."""
    with project_lock(project, "instance"):
        for marker in (project.root / LOCKS).glob("run-*"):
            with suppress(Timeout), FileLock(marker, timeout=0):
                run = instance.get_run_by_id(marker.name.removeprefix("run-"))
                if run and not run.is_finished:
                    instance.report_run_failed(run, "Its process was killed. Run it again.")
                    area = run.tags.get(PARTITION_TAG)
                    lineage.record_run(
                        project, run.run_id, job=run.job_name, area=area, status="killed"
                    )
                # A run that this instance does not know may belong to the project's own.
                if run or Path(instance.root_directory) == project.dagster_home:
                    marker.unlink(missing_ok=True)


def last_failure(instance: dg.DagsterInstance, area: str) -> str:
    """Why the area's newest run failed; "" if it did not."""
    runs = instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: area}), limit=1)
    if not runs or not runs[0].is_failure:
        return ""
    kinds = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
    for entry in instance.all_logs(runs[0].run_id, of_type=kinds):
        event = entry.get_dagster_event()
        explained = event.is_step_failure and event.step_failure_data.user_failure_data
        return (explained.description if explained else event.message) or ""
    return ""


def _open(home: Path) -> dg.DagsterInstance:
    config = home / DEFAULT_CONFIG.name
    if not config.exists():
        with atomic_file(config) as scratch:
            shutil.copyfile(DEFAULT_CONFIG, scratch)
    try:
        if "telemetry" not in (yaml.safe_load(config.read_bytes()) or {}):
            with config.open("a", encoding="utf-8") as file:
                file.write("\ntelemetry:\n  enabled: false\n")
        return dg.DagsterInstance.from_config(str(home))
    except Exception as error:  # Each storage backend and database driver has its own.
        raise InputError(
            f"Dagster cannot start with the settings in {config}: {error.__cause__ or error}"
        ) from None
