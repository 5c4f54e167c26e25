"""A project's own Dagster instance."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import yaml

from pool_assets.defs.partitions import update_partitions
from pool_assets.defs.run_markers import fail_dead_runs
from pool_assets.launch.home import ensure_config
from pool_assets.pipeline.locks import project_lock
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project

# Dagster's message for a bad setting also holds its whole schema and a traceback.
_INTERNALS = re.compile(r"Errors whilst loading configuration.*|Stack Trace:(?s:.*)")


@contextmanager
def project_instance(project: Project) -> Iterator[dg.DagsterInstance]:
    """Open the instance, creating it if need be, with a partition key for each area."""
    home = project.dagster_home
    with project_lock(project, "instance"):
        ensure_config(home)
        if not (home / "history").exists():
            # Dagster cannot open a database whose creation was cut short.
            with tempfile.TemporaryDirectory(dir=home) as scratch:
                _open(Path(scratch)).dispose()
                for name in ("schedules", "history"):
                    if not (home / name).exists():
                        Path(scratch, name).rename(home / name)
        instance = _open(home)
        update_partitions(project, instance)
    with instance:
        fail_dead_runs(project, instance)
        yield instance


def _open(home: Path) -> dg.DagsterInstance:
    config = ensure_config(home)
    try:
        if "telemetry" not in (yaml.safe_load(config.read_bytes()) or {}):
            with config.open("a", encoding="utf-8") as file:
                file.write("\ntelemetry:\n  enabled: false\n")
        return dg.DagsterInstance.from_config(str(home))
    except Exception as error:  # Each storage backend and database driver has its own.
        cause = _INTERNALS.sub("", str(error.__cause__ or error)).strip()
        raise InputError(f"Dagster cannot start with the settings in {config}: {cause}") from None
