"""The model that every area is scanned with."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from pool_assets.defs.events import Shown
from pool_assets.defs.resources import ProjectResource, reporting
from pool_assets.pipeline.graph import Facts
from pool_assets.pipeline.reports import model_facts
from pool_assets.project.folder import Project

# With all its assets in one group, the job deliver_area opens with them in view.
AREA_GROUP = "delivery"
MODEL_CHOICE = "model_choice"


@dg.asset(deps=[MODEL_CHOICE], group_name=AREA_GROUP, code_version="1")
def production_model(context: dg.AssetExecutionContext, project: ProjectResource) -> Iterator[Any]:
    """The model that scans: a shipped one, until a checkpoint beats it on the validation ground."""
    with reporting(context):
        shown, facts = Shown(context.instance), chosen_model(project.locate())
        yield from observe_choice(shown, facts)
        tags = shown.provenance(facts["model_hash"], 1, [MODEL_CHOICE])
        yield dg.MaterializeResult(metadata=facts, tags=tags)


def chosen_model(project: Project) -> Facts:
    from pool_assets.training import store

    return model_facts(project, store.production_model(project))


def observe_choice(shown: Shown, facts: Facts) -> Iterator[dg.AssetObservation]:
    return shown.observation(MODEL_CHOICE, {key: facts[key] for key in ("model", "model_hash")})


def report_model(shown: Shown, facts: Facts) -> Iterator[Any]:
    """Events for a step that used or promoted a model, if the UI still shows another."""
    yield from observe_choice(shown, facts)
    if shown.version("production_model") != facts["model_hash"]:
        tags = shown.provenance(facts["model_hash"], 1, [MODEL_CHOICE])
        shown.forget("production_model")
        yield dg.AssetMaterialization(production_model.key, metadata=facts, tags=tags)
