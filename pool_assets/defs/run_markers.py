"""Telling a live run from one whose process was killed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from pool_assets import lineage
from pool_assets.defs.partitions import PARTITION_TAG
from pool_assets.pipeline.locks import LOCKS, project_lock
from pool_assets.project.folder import Project


@contextmanager
def running(project: Project, run_id: str) -> Iterator[None]:
    """Mark a run as alive with a lock, which the system frees if the process is killed."""
    marker = project_lock(project, f"run-{run_id}")
    with ExitStack() as held:
        with project_lock(project, "instance"):
            held.enter_context(marker)
        yield
        # Dagster records a run's end a moment after this, and it must not pass for killed.
        if marker.lock_counter == 1:
            Path(marker.lock_file).unlink()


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
