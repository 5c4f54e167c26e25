"""Runs that meet a fault, each in a process forked from one that has done the imports."""

import io
import json
import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from contextlib import redirect_stderr, redirect_stdout

from pool_assets.cli import main
from pool_assets.pipeline import runner
from pool_assets.pipeline.stages import run_area

PATIENCE_S = 900
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        *("pool_assets.definitions", "pool_assets.launch.runs", __name__),
        *("duckdb", "openvino", "pyarrow.parquet", "pyogrio", "pytest"),
        *("pool_assets.delivery.publish", "pool_assets.detector.scan"),
        *("pool_assets.addresses.geocoders", "pool_assets.addresses.linking"),
        *("pool_assets.pipeline.training", "pool_assets.review.apply", "pyarrow.dataset"),
        *("pool_assets.pipeline.flight_history", "pool_assets.pipeline.sources"),
        *("pool_assets.seasons.pool_ids", "pool_assets.outlines.model"),
        "pool_assets.review.missed_pools",
        "dagster._core.storage.sqlite_storage",
    ]
)
# Python's audit events for each step that changes a file or opens a database.
_CHANGES = {"os.rename", "os.mkdir", "os.symlink", "os.remove", "os.rmdir", "sqlite3.connect"}


def start(project, *areas, dagster=True, kill_at=None, file_limit_bytes=None):
    """Start a run. `kill_at` is (stages finished, changes to files since, further seconds)."""
    process = _PROCESSES.Process(
        target=_run, args=(project, areas, dagster, kill_at, file_limit_bytes)
    )
    process.start()
    return process


def finish(process):
    process.join(PATIENCE_S)
    process.kill()
    return process.exitcode


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(1)


def output(project):
    return (project.root / "output.txt").read_text()


def changes_made(project):
    """How many changes the last run made before each stage's end, and after the last."""
    return json.loads((project.root / "changes.json").read_text())


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


class _Watcher(logging.Handler):
    def __init__(self, kill_at):
        super().__init__()
        self.kill_at, self.changes = kill_at, [0]

    def emit(self, record):
        if record.levelno > logging.INFO:
            return
        self.changes.append(0)
        if self.kill_at and len(self.changes) - 1 > self.kill_at[0]:
            _die()

    def audit(self, event, _arguments):
        if event in _CHANGES:
            self.changes[-1] += 1
            if self.kill_at and self.kill_at[:2] == (len(self.changes) - 1, self.changes[-1]):
                # A delay lets the kill land inside GDAL's, SQLite's or DuckDB's own writes.
                threading.Timer(self.kill_at[2], _die).start() if self.kill_at[2] else _die()


def _run(project, areas, dagster, kill_at, file_limit_bytes):
    watcher, stage_log = _Watcher(kill_at), logging.getLogger(runner.__name__)
    stage_log.setLevel(logging.INFO)
    stage_log.addHandler(watcher)
    sys.addaudithook(watcher.audit)
    printed = io.StringIO()
    if file_limit_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit_bytes, resource.RLIM_INFINITY))
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            if dagster:
                main(["run", *areas, "--project", str(project.root)])
            run_area(project, *areas)
    finally:
        if kill_at:
            _die()
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        (project.root / "changes.json").write_text(json.dumps(watcher.changes))
        (project.root / "output.txt").write_text(printed.getvalue())
