"""Runs that meet a fault, each in a process forked from one that has done the imports."""

import multiprocessing
import os
import resource
import signal
import sys
import threading
from contextlib import redirect_stderr, redirect_stdout

from pool_assets.cli import main
from pool_assets.pipeline.stages import run_area

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        *("pool_assets.definitions", "pool_assets.pipeline.stages", __name__),
        *("duckdb", "openvino", "pyarrow.parquet", "pyogrio", "pytest"),
    ]
)
# Python's audit events for each step that changes a file or opens a database.
_CHANGES = {"os.rename", "os.mkdir", "os.symlink", "os.remove", "os.rmdir", "sqlite3.connect"}


def start(project, *areas, dagster=True, kill_at=None, file_limit_bytes=None):
    """Start a run. `kill_at` counts changes to files; its fraction is a delay of up to 10 ms."""
    process = _PROCESSES.Process(
        target=_run, args=(project, areas, dagster, kill_at, file_limit_bytes)
    )
    process.start()
    return process


def finish(process):
    process.join(600)
    process.kill()
    return process.exitcode


def output(project):
    return (project.root / "output.txt").read_text()


def changes_made(project):
    return int((project.root / "changes.txt").read_text())


def _run(project, areas, dagster, kill_at, file_limit_bytes):
    changes = 0

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def count(event, _arguments):
        nonlocal changes
        if event in _CHANGES:
            changes += 1
            if kill_at and changes == int(kill_at):
                # A delay lets the kill land inside GDAL's, SQLite's or DuckDB's own writes.
                delay_s = (kill_at % 1) / 100
                threading.Timer(delay_s, die).start() if delay_s > 0.005 else die()

    sys.addaudithook(count)
    if file_limit_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit_bytes, file_limit_bytes))
    with (
        (project.root / "output.txt").open("a") as file,
        redirect_stdout(file),
        redirect_stderr(file),
    ):
        try:
            if dagster:
                main(["run", *areas, "--project", str(project.root)])
            run_area(project, *areas)
        finally:
            (project.root / "changes.txt").write_text(str(changes))
    if kill_at:
        die()
