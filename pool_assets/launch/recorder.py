"""Runs that do their work here, while a second process follows them through Dagster's job.

Importing Dagster and writing its events take as long as a small area's work, so the two overlap.
"""

import logging
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from pool_assets.pipeline.reports import StageReport, stage_reports
from pool_assets.pipeline.runner import AreaRun
from pool_assets.pipeline.stages import area_stages
from pool_assets.project.errors import InputError, PoolAssetsError
from pool_assets.project.folder import Project
from pool_assets.project.progress import forwarding_logs

_PROCESSES = multiprocessing.get_context("fork")


class _Start(NamedTuple):
    area: str
    until: str | None
    run_id: str


class _Line(NamedTuple):
    level: int
    text: str


class _Failure(NamedTuple):
    cause: str


class Recorder:
    """Make it before any thread starts or any lock is taken, as the process is forked."""

    def __init__(self, project: Project) -> None:
        self._project, self._is_needed = project, False
        reading, self._pipe = _PROCESSES.Pipe(duplex=False)
        self._process = _PROCESSES.Process(target=_follow_runs, args=(project, reading, self._pipe))
        self._process.start()
        reading.close()
        # The work never waits for the pipe, nor fails with it.
        self._sender = ThreadPoolExecutor(1)
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    def run(self, area: str, until: str | None) -> None:
        run, send = AreaRun(self._project, area, job="deliver_area"), self._send
        self._is_needed = True
        send(_Start(area, until, run.run_id))
        try:
            with forwarding_logs(lambda each: send(_Line(each.levelno, each.getMessage()))), run:
                for report in stage_reports(run, area_stages(until)):
                    send(report)
        except BaseException as error:
            is_explained = isinstance(error, PoolAssetsError | OSError | KeyboardInterrupt)
            cause = str(error) if is_explained else traceback.format_exc()
            send(_Failure(cause or "The run was stopped."))
            raise

    def close(self) -> None:
        """Wait until Dagster has every run."""
        self._sender.shutdown()
        self._pipe.close()
        if not self._is_needed:
            self._process.kill()
        self._process.join()

    def _send(self, message: object) -> None:
        self._sender.submit(self._pipe.send, message)


def _follow_runs(project: Project, pipe: Any, other_end: Any) -> None:
    other_end.close()
    # Ctrl+C is for the process that works, which says how its run ended.
    os.setpgrp()
    from pool_assets.launch.runs import run_area_job

    received = _received(pipe)
    for start in (each for each in received if isinstance(each, _Start)):
        try:
            run_area_job(project, *start, follow=lambda: _one_stage(received))
        except Exception as error:
            # A failure of the run itself is told by the process that works.
            if isinstance(error, InputError) or not isinstance(error, PoolAssetsError):
                sys.exit(f"The work goes on, but the UI will not show it. {error}")


def _received(pipe: Any) -> Iterator[Any]:
    with suppress(EOFError, OSError):
        while True:
            yield pipe.recv()


def _one_stage(received: Iterator[Any]) -> Iterator[StageReport]:
    for message in received:
        if isinstance(message, _Failure):
            raise PoolAssetsError(message.cause)
        if isinstance(message, _Line):
            logging.getLogger(__name__).log(*message)
        else:
            yield message
            if message.passed:
                return
    raise PoolAssetsError("Its process was killed. Run it again.")
