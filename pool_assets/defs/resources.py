"""The project that a run works on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

import dagster as dg
from pydantic import Field, PrivateAttr

from pool_assets.defs.run_markers import running
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.errors import InputError, PoolAssetsError
from pool_assets.project.folder import Project
from pool_assets.project.progress import forwarding_logs

# The concurrency pool of every step that can take much memory.
HEAVY_POOL = "heavy"


class ProjectResource(dg.ConfigurableResource):
    """A project folder: its settings, stored results, lineage and deliveries."""

    folder: str | None = Field(default=None, description="Unset: POOL_ASSETS_HOME, else ./data.")
    _held: ExitStack = PrivateAttr(default_factory=ExitStack)
    _area_runs: dict[str, AreaRun] = PrivateAttr(default_factory=dict)

    def locate(self) -> Project:
        return Project.locate(self.folder)

    def area_run(self, context: dg.AssetExecutionContext) -> AreaRun:
        """The one view of the partition's area that all steps of this run share."""
        if not context.has_partition_key:
            raise InputError("Choose a study area. To add one, run `pool-assets area add`.")
        area = context.partition_key
        if area not in self._area_runs:
            run = AreaRun(self.locate(), area, context.run.run_id, context.run.job_name)
            self._area_runs[area] = self._held.enter_context(run)
        return self._area_runs[area]

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with self._held:
            if context.run and context.instance and not context.instance.is_ephemeral:
                self._held.enter_context(running(self.locate(), context.run.run_id))
            try:
                yield self
            finally:
                self._area_runs.clear()


@contextmanager
def reporting(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Put the product's log among a step's events, and fail with a user's error as its message."""
    subject = context.partition_key if context.has_partition_key else context.asset_key.path[0]
    try:
        with forwarding_logs(lambda r: context.log.log(r.levelno, f"{subject}: {r.getMessage()}")):
            yield
    except (PoolAssetsError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from None
