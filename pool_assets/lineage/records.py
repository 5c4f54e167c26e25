"""What gets recorded. Each function may be called again with the same facts."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pool_assets.lineage.database import record
from pool_assets.project.artefacts import Artefact
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    import pandas as pd

ROW_COLUMNS = [
    "pool_id", "household_id", "destination", "address", "address_id", "address_source",
    "link_method", "link_confidence", "review_reason", "score", "origin", "verdict", "verdict_id",
    "lon", "lat",
]  # fmt: skip


def record_run(
    project: Project, run_id: str, *, job: str, area: str | None = None, status: str
) -> None:
    """The first call notes a run's start; later ones update its status."""
    now = _now()
    run = {"run_id": run_id, "job": job, "area": area, "status": status}
    record(project, {"runs": [{**run, "started_at": now, "updated_at": now}]})


def record_artefact(project: Project, artefact: Artefact, run_id: str) -> None:
    """An artefact, its parents, the numbers in its metadata, and that this run gave it."""
    key = {"fingerprint": artefact.fingerprint}
    described = {
        "asset": artefact.asset,
        "area": artefact.area,
        "created_at": artefact.created_at,
        "seconds": artefact.seconds,
        "inputs": _json(artefact.inputs),
        "metadata": _json(artefact.metadata),
    }
    materialization = {"run_id": run_id, "reused": artefact.reused, "recorded_at": _now()}
    metrics = [
        {"subject": artefact.fingerprint, "name": name, "value": float(value)}
        for name, value in artefact.metadata.items()
        if hasattr(value, "__float__") and not isinstance(value, bool)
    ]
    record(
        project,
        {
            "artefacts": [key | described],
            "artefact_parents": [key | {"parent": parent} for parent in artefact.parents],
            "materializations": [key | materialization],
            "metrics": metrics,
        },
    )


def record_model(
    project: Project,
    model_hash: str,
    *,
    name: str,
    parent_hash: str | None = None,
    threshold: float | None = None,
    labels: Any = None,
    info: Any = None,
) -> None:
    """A checkpoint, the one it started from, and what it was trained on. The first record stays."""
    model = {"model_hash": model_hash, "name": name, "parent_hash": parent_hash}
    details = {"threshold": threshold, "labels": _json(labels), "info": _json(info)}
    record(project, {"models": [model | details | {"recorded_at": _now()}]})


def record_delivery(
    project: Project, area: str, name: str, pools: pd.DataFrame, provenance: Mapping[str, Any]
) -> None:
    """A delivery, and for each of its pools where it went and what it rests on."""
    delivery = {
        "area": area,
        "delivery": name,
        "created_at": _now(),
        "run_id": provenance.get("run_id"),
        "model_hash": provenance.get("model", {}).get("hash"),
        "provenance": _json(provenance),
    }
    record(project, {"deliveries": [delivery]}, pools[ROW_COLUMNS])


def _json(content: Any) -> str:
    return json.dumps(content, default=str)


def _now() -> str:
    return datetime.now(UTC).isoformat()
