"""The project that a run works on."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

import dagster as dg
from pydantic import Field, PrivateAttr

from pool_assets.defs.events import Shown
from pool_assets.defs.run_markers import running
from pool_assets.pipeline.graph import Stage
from pool_assets.pipeline.reports import StageReport, stage_reports
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.errors import InputError, PoolAssetsError
from pool_assets.project.folder import Project
from pool_assets.project.progress import forwarding_logs

# The concurrency pool of every step that can take much memory.
HEAVY_POOL = "heavy"
# For a run whose work is done by another process: gives the reports of its next stage.
FOLLOWED_RUNS: dict[str, Callable[[], Iterator[StageReport]]] = {}


class ProjectResource(dg.ConfigurableResource):
    """A project folder: its settings, stored results, lineage and deliveries."""

    folder: str | None = Field(default=None, description="Unset: POOL_ASSETS_HOME, else ./data.")
    _held: ExitStack = PrivateAttr(default_factory=ExitStack)
    _area_runs: dict[str, AreaRun] = PrivateAttr(default_factory=dict)
    _reported: set[tuple[str, str]] = PrivateAttr(default_factory=set)
    _shown: dict[str, Shown] = PrivateAttr(default_factory=dict)

    def locate(self) -> Project:
        return Project.locate(self.folder)

    def shown(self, context: dg.AssetExecutionContext) -> Shown:
        """What the UI shows of the partition's area."""
        if not context.has_partition_key:
            raise InputError("Choose a study area. To add one, run `pool-assets area add`.")
        area = context.partition_key
        return self._shown.setdefault(area, Shown(context.instance, area))

    def build(self, context: dg.AssetExecutionContext, stage: Stage) -> Iterator[StageReport]:
        """Launched alone, a step first rebuilds what it rests on, and the UI shows that."""
        if follow := FOLLOWED_RUNS.get(context.run.run_id):
            yield from follow()
            return
        if (area := context.partition_key) not in self._area_runs:
            # All the steps of a run share one view of the area.
            run = AreaRun(self.locate(), area, context.run.run_id, context.run.job_name)
            self._area_runs[area] = self._held.enter_context(run)
        run = self._area_runs[area]
        stages = [s for s in (*stage.ancestors, stage) if (area, s.name) not in self._reported]
        # Stays so unless this step ends well.
        earlier_failure, run.failure = run.failure, run.failure or "The run was stopped."
        try:
            yield from stage_reports(run, stages)
        except Exception as error:
            run.failure = earlier_failure or str(error)
            raise
        run.failure = earlier_failure
        self._reported |= {(area, each.name) for each in stages}

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with self._held:
            if context.run and context.instance and not context.instance.is_ephemeral:
                self._held.enter_context(running(self.locate(), context.run.run_id))
            try:
                yield self
            finally:
                for kept in (self._area_runs, self._reported, self._shown):
                    kept.clear()


@contextmanager
def reporting(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Put the product's log among a step's events, and fail with a user's error as its message."""
    subject = context.partition_key if context.has_partition_key else context.asset_key.path[0]
    try:
        with forwarding_logs(lambda r: context.log.log(r.levelno, f"{subject}: {r.getMessage()}")):
            yield
    except (PoolAssetsError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from None
