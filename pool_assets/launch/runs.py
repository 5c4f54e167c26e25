"""Runs started from the command line or Python. They show in the UI like any other."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import dagster as dg

from pool_assets.definitions import defs
from pool_assets.defs.cycles import CycleConfig, train_next_cycle, training_config
from pool_assets.defs.resources import FOLLOWED_RUNS
from pool_assets.defs.run_markers import running
from pool_assets.launch.connections import keeping_connections
from pool_assets.launch.home import mark_recorded
from pool_assets.launch.instance import project_instance
from pool_assets.pipeline.reports import StageReport
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from pool_assets.training.store import Checkpoint


def execute(
    project: Project,
    job_name: str,
    partition_key: str | None = None,
    run_config: Mapping[str, Any] | None = None,
    *,
    assets: dg.AssetSelection | None = None,
    run_id: str | None = None,
) -> dg.ExecuteInProcessResult:
    """Run a job, or some of its assets, in this process and on the project's own instance.

    A failure that the user can act on is raised as a `PoolAssetsError`, and a stop by signal as
    `KeyboardInterrupt`.
    """
    config = {
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        "resources": {"project": {"config": {"folder": str(project.root)}}},
        **(run_config or {}),
    }
    job = defs.resolve_job_def(job_name)
    keys = None
    if assets is not None:
        keys = list(
            assets.resolve(job.asset_layer.asset_graph) & job.asset_layer.selected_asset_keys
        )
    run_id = run_id or str(uuid.uuid4())
    with project_instance(project) as instance, running(project, run_id), keeping_connections():
        try:
            return job.execute_in_process(
                config, instance, partition_key, asset_selection=keys, run_id=run_id
            )
        except dg.Failure as failure:
            raise PoolAssetsError(failure.description) from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None


def run_area_job(
    project: Project,
    area: str,
    until: str | None = None,
    run_id: str | None = None,
    *,
    follow: Callable[[], Iterator[StageReport]] | None = None,
) -> None:
    """Run `deliver_area`. With `follow`, its steps only tell of another process's work."""
    if run_id and follow:
        FOLLOWED_RUNS[run_id] = follow
    assets = dg.AssetSelection.assets(until).upstream() if until else None
    execute(project, "deliver_area", area, assets=assets, run_id=run_id)
    if not until:
        mark_recorded(project, area)


def train(
    project: Project, *, again: bool = False, start: str | None = None
) -> "Checkpoint | None":
    """Run the training job. Gives the new checkpoint, or None if no label was new."""
    from pool_assets.training import store

    config = training_config(CycleConfig(train=True, again=again, start=start))
    run_id = execute(project, train_next_cycle.name, run_config=config).run_id
    return next((each for each in store.checkpoints(project) if each.run_id == run_id), None)
