"""The model that every area is scanned with."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from pool_assets.defs.events import NO_VERSION, LatestEvents
from pool_assets.defs.resources import ProjectResource, reporting
from pool_assets.pipeline.graph import Facts
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from pool_assets.training.store import NamedModel

# With all its assets in one group, the job deliver_area opens with them in view.
AREA_GROUP = "delivery"
MODEL_CHOICE = "model_choice"


@dg.asset(deps=[MODEL_CHOICE], group_name=AREA_GROUP, code_version="1")
def production_model(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
    """The model that scans: a shipped one, until a checkpoint beats it on the validation ground."""
    from pool_assets.training import store

    folder, latest = project.locate(), LatestEvents(context.instance)
    with reporting(context, "production_model"):
        named = store.production_model(folder)
        yield from report_choice(latest, named)
        yield dg.MaterializeResult(**_materialization(latest, folder, named))


def report_choice(latest: LatestEvents, named: NamedModel) -> Iterator[Any]:
    """An event for a choice that the UI does not show. A project starts with none.

    It is a materialization, as Dagster's staleness overlooks unpartitioned observations.
    """
    from pool_assets.detector.model import STARTER

    if named.name != STARTER or latest.version(MODEL_CHOICE) != NO_VERSION:
        yield from latest.change(MODEL_CHOICE, {"model": named.name, "hash": named.model.hash})


def report_model(latest: LatestEvents, project: Project, named: NamedModel) -> Iterator[Any]:
    """Events for a step that used or promoted a model, if the UI still shows another."""
    yield from report_choice(latest, named)
    if latest.version("production_model") != named.model.hash:
        details = _materialization(latest, project, named)
        yield dg.AssetMaterialization(production_model.key, **details)


def _materialization(latest: LatestEvents, project: Project, named: NamedModel) -> Facts:
    from pool_assets.training.store import production_history

    metadata = {
        "summary": named.checkpoint.outcome if named.checkpoint else f"The {named.name} model.",
        "model": named.name,
        "model_hash": named.model.hash,
        "threshold": named.model.threshold,
        "history": " → ".join(production_history(project)),
        "folder": named.model.folder,
    }
    tags = latest.provenance("production_model", named.model.hash, 1, [MODEL_CHOICE])
    return {"metadata": metadata, "tags": tags}
