"""Runs started from the command line or Python. They show in the UI like any other."""

import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import dagster as dg

from pool_assets.definitions import defs
from pool_assets.defs.cycles import CycleConfig, train_next_cycle, training_config
from pool_assets.defs.run_markers import running
from pool_assets.launch.home import mark_recorded
from pool_assets.launch.instance import project_instance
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
    job, keys, run_id = defs.resolve_job_def(job_name), None, str(uuid.uuid4())
    if assets is not None:
        layer = job.asset_layer
        keys = list(assets.resolve(layer.asset_graph) & layer.selected_asset_keys)
    with project_instance(project) as instance, running(project, run_id):
        try:
            return job.execute_in_process(
                config, instance, partition_key, asset_selection=keys, run_id=run_id
            )
        except dg.Failure as failure:
            raise PoolAssetsError(failure.description) from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None


def deliver(project: Project, area: str, until: str | None = None) -> None:
    """Run the job `deliver_area`, or the part of it that the asset `until` needs."""
    assets = dg.AssetSelection.assets(until).upstream() if until else None
    execute(project, "deliver_area", area, assets=assets)
    if not until:
        mark_recorded(project, area)


def train(project: Project, *, again: bool = False, start: str | None = None) -> Checkpoint | None:
    """Run the training job. Gives the new checkpoint, or None if no label was new."""
    from pool_assets.training import store

    config = training_config(CycleConfig(train=True, again=again, start=start))
    run_id = execute(project, train_next_cycle.name, run_config=config).run_id
    return next((each for each in store.checkpoints(project) if each.run_id == run_id), None)
