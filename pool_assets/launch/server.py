"""Dagster's webserver and daemon, on a project's own instance."""

import os
import runpy
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress

from filelock import Timeout

from pool_assets.launch.registration import register_areas
from pool_assets.pipeline.locks import project_lock
from pool_assets.project.errors import InputError
from pool_assets.project.folder import HOME_VARIABLE, Project

# Dagster has no log-in, so only this machine may reach it.
HOST = "127.0.0.1"


def serve(project: Project, port: int, on_ready: Callable[[str], None], *, verbose: bool) -> None:
    """Turn this process into `dagster dev` until it is interrupted or told to stop."""
    try:
        lock = project_lock(project, "ui").acquire(timeout=0)
    except Timeout:
        # Two daemons on one instance would each launch every scheduled run.
        raise InputError(f"`pool-assets ui` is already running for {project.root}.") from None
    with lock:
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            raise InputError(f"Port {port} cannot be used ({error}). Give --port.") from None
        register_areas(project)
        os.chdir(project.dagster_home)
        os.environ.update(DAGSTER_HOME=str(project.dagster_home), DAGSTER_DISABLE_TELEMETRY="1")
        os.environ[HOME_VARIABLE] = str(project.root)
        # Dagster's 60 s is too short to look at many areas while scans fill the cores.
        os.environ.setdefault("DAGSTER_GRPC_TIMEOUT_SECONDS", "900")
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        threading.Thread(target=_announce, args=(port, on_ready), daemon=True).start()
        level = "info" if verbose else "warning"
        sys.argv = [
            *("dagster", "dev", "--module-name", "pool_assets.definitions"),
            *("--host", HOST, "--port", str(port)),
            *("--log-level", level, "--code-server-log-level", level),
        ]
        # Its successor, `dg dev`, is a further package that does the same.
        warnings.filterwarnings("ignore", "Function `dev_command` is superseded")
        runpy.run_module("dagster", run_name="__main__")


def _announce(port: int, on_ready: Callable[[str], None]) -> None:
    while True:
        with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
            return on_ready(f"http://{HOST}:{port}")
        time.sleep(0.2)
