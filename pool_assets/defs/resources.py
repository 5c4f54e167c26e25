"""The project that a run works on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

import dagster as dg
from pydantic import Field

from pool_assets.defs.run_markers import running
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.folder import Project
from pool_assets.project.progress import forwarding_logs

# The concurrency pool of every step that can take much memory.
HEAVY_POOL = "heavy"


class ProjectResource(dg.ConfigurableResource):
    """A project folder: its settings, stored results, lineage and deliveries."""

    folder: str | None = Field(default=None, description="Unset: POOL_ASSETS_HOME, else ./data.")

    def locate(self) -> Project:
        return Project.locate(self.folder)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with ExitStack() as held:
            if context.run and context.instance and not context.instance.is_ephemeral:
                held.enter_context(running(self.locate(), context.run.run_id))
            yield self


@contextmanager
def reporting(context: dg.AssetExecutionContext, subject: str) -> Iterator[None]:
    """Put the product's log among a step's events, and fail with a user's error as its message."""
    try:
        with forwarding_logs(lambda r: context.log.log(r.levelno, f"{subject}: {r.getMessage()}")):
            yield
    except USER_ERRORS as error:
        raise dg.Failure(str(error), allow_retries=False) from None
