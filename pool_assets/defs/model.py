"""The model that every area is scanned with."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from pool_assets.defs.events import observation, provenance_tags, shown_version
from pool_assets.defs.resources import ProjectResource, reporting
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

    with reporting(context):
        named = store.production_model(project.locate())
        yield from observe_choice(context.instance, named)
        yield dg.MaterializeResult(**_model_report(context.instance, project.locate(), named))


def observe_choice(
    instance: dg.DagsterInstance, named: "NamedModel"
) -> Iterator[dg.AssetObservation]:
    facts = {"model": named.name, "model_hash": named.model.hash}
    return observation(instance, MODEL_CHOICE, None, facts)


def report_model(
    instance: dg.DagsterInstance, project: Project, named: "NamedModel"
) -> Iterator[Any]:
    """Events for a step that used or promoted a model, if the UI still shows another."""
    yield from observe_choice(instance, named)
    if shown_version(instance, "production_model", None) != named.model.hash:
        report = _model_report(instance, project, named)
        yield dg.AssetMaterialization(production_model.key, **report)


def _model_report(
    instance: dg.DagsterInstance, project: Project, named: "NamedModel"
) -> dict[str, Any]:
    from pool_assets.pipeline.training import record_model
    from pool_assets.training.store import production_history

    record_model(project, named)
    return {
        "metadata": {
            "summary": named.checkpoint.outcome if named.checkpoint else f"The {named.name} model.",
            "model": named.name,
            "model_hash": named.model.hash,
            "threshold": named.model.threshold,
            "history": " → ".join(production_history(project)),
            "folder": named.model.folder,
        },
        "tags": provenance_tags(instance, named.model.hash, 1, {MODEL_CHOICE: None}),
    }
