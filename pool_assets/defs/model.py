"""The model that every area is scanned with."""

import dagster as dg

from pool_assets.defs.cycles import CYCLES, cycle_key
from pool_assets.defs.materializing import AREA_GROUP
from pool_assets.defs.resources import ProjectResource, plain_failures


@dg.asset(deps=[cycle_key(cycle, "checkpoint") for cycle in CYCLES], group_name=AREA_GROUP)
def production_model(project: ProjectResource) -> dg.MaterializeResult:
    """The starter model, until a checkpoint beats it on the validation ground."""
    from pool_assets.pipeline.cycle_stages import record_model
    from pool_assets.training import store

    with plain_failures():
        named = store.production_model(project.locate())
        record_model(project.locate(), named)
    return dg.MaterializeResult(
        metadata={
            "summary": named.checkpoint.outcome if named.checkpoint else "The starter model.",
            "model": named.name,
            "model_hash": named.model.hash,
            "threshold": named.model.threshold,
            "history": " → ".join(store.production_history(project.locate())),
            "folder": named.model.folder,
        },
        data_version=dg.DataVersion(named.model.hash),
    )
