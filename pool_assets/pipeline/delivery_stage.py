"""The last stage: a run's results, with their provenance, handed to `delivery`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pool_assets.addresses.open_data import credits_of
from pool_assets.delivery.publish import deliver, delivery_inputs
from pool_assets.delivery.store import latest_delivery
from pool_assets.pipeline.outlining import with_areas
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.artefacts import Artefact
from pool_assets.project.files import fingerprint


def delivery_stage_inputs(run: AreaRun) -> dict[str, Any]:
    return {
        "delivery_settings_or_lists": delivery_inputs(run.project, run.name),
        "audit": run.verdicts.audit_result(run.name),
    }


def hand_over(run: AreaRun, folder: Path) -> dict[str, Any]:
    results = run.results
    inputs = delivery_stage_inputs(run)
    stored = results["address_layers"]
    # Parcels and buildings would only add to the run's peak of memory.
    layers = {
        role: stored.read(role) if stored.has(role) else None
        for role in ("addresses", "postcodes", "streets")
    }
    provenance = _provenance(run)
    delivery = deliver(
        run.project,
        run.name,
        links=with_areas(run, results["geocoded_addresses"].read("links")),
        coverage=results["detections"].read("coverage"),
        gaps=results["geocoded_addresses"].read("gaps"),
        boundary=run.sources.boundary,
        imagery=run.sources.imagery,
        **layers,
        provenance=provenance,
        audit=inputs["audit"],
        fingerprint=fingerprint(provenance["artefacts"], inputs),
    )
    summary = "{homes:,} homes"
    if delivery.counts["unchanged"] or delivery.counts["gone"]:
        summary += ", {new:,} new, {gone:,} gone"
    if delivery.counts["suppressed"]:
        summary += ", {suppressed:,} suppressed"
    return {
        "summary": summary.format(**delivery.counts),
        "delivery": delivery.name,
        **delivery.counts,
        "gates": [asdict(gate) for gate in delivery.gates],
    }


def not_the_latest(run: AreaRun, result: Artefact) -> str:
    """Inputs that return to an earlier state must be delivered again, as must a deleted list."""
    latest = latest_delivery(run.project, run.name)
    return (
        ""
        if latest and latest.name == result.metadata["delivery"] and latest.is_whole
        else "the latest delivery is missing, edited or of other inputs"
    )


def _provenance(run: AreaRun) -> dict[str, Any]:
    found = run.results["detections"].metadata
    boundary = run.sources.area.boundary
    return {
        "model": run.model.provenance | {"threshold": found["threshold"]},
        "artefacts": {asset: result.fingerprint for asset, result in run.results.items()},
        "sources": run.sources.address_sources | ({"boundary": boundary} if boundary else {}),
        "credits": credits_of(run.sources.address_sources.values()),
        "coverage_errors": found["read_errors"],
        "run_id": run.run_id,
    }
