"""The last stage: an area's results, with their provenance, made into a delivery."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from pool_assets.delivery.store import GEOPACKAGE_NAME, Delivery, latest_delivery
from pool_assets.pipeline.address_stages import ORIGINS_NAME
from pool_assets.pipeline.graph import Check, Facts, Step, stage
from pool_assets.pipeline.outline_stages import with_areas
from pool_assets.pipeline.pool_stages import MODEL_FACTS_NAME, boundary_of
from pool_assets.project.artefacts import Artefact
from pool_assets.project.files import fingerprint, read_json
from pool_assets.project.folder import Project
from pool_assets.project.settings.delivery import DeliverySettings

if TYPE_CHECKING:
    import pandas as pd
    from shapely import Geometry

    from pool_assets.imagery import Imagery
    from pool_assets.pipeline.sources import AreaSources
    from pool_assets.review.verdicts import VerdictStore

_ELSEWHERE = {"needs_review": "need review", "shared": "shared", "suppressed": "suppressed"}


def _not_the_latest(project: Project, result: Artefact) -> str:
    """Inputs that return to an earlier state must be delivered again, as must a deleted list."""
    latest = latest_delivery(project, result.area)
    if latest and latest.name == result.metadata["delivery"] and latest.is_whole:
        return ""
    return "the latest delivery is missing, edited or of other inputs"


@stage(
    code_version=4,
    table=f"{GEOPACKAGE_NAME}:homes",
    locate=lambda project, result: project.deliveries / result.area / result.metadata["delivery"],
    unfinished=_not_the_latest,
    checks=[
        Check("schema", "The list has its documented columns and types.", blocking=True),
        Check("mailable", "Each row has every part of a postal address.", blocking=False),
        Check("accounting", "Every pool is in exactly one list.", blocking=True),
        Check("collapse", "The list has not fallen sharply since the last one.", blocking=True),
        Check("suppression", "No suppression list is emptied or matches nothing.", blocking=True),
    ],
)
def client_delivery(
    step: Step,
    study_area: Artefact,
    address_layers: Artefact,
    detections: Artefact,
    pool_register: Artefact,
    pool_points: Artefact,
    geocoded_addresses: Artefact,
    pool_outlines: Artefact,
    imagery: Imagery,
    audit: Facts | None,
    verdicts: VerdictStore,
    tax_roll: AreaSources,
    # `deliver` reads these two from the project.
    delivery_settings: DeliverySettings,
    suppression_lists: Facts,
) -> Facts:
    """The dated folder for the client, with one row for each household that has a pool."""
    import pandas as pd

    from pool_assets.addresses.layers import stored_notes
    from pool_assets.delivery.gates import enforce
    from pool_assets.delivery.publish import deliver
    from pool_assets.review.missed_pools import estimate_missed
    from pool_assets.seasons.history import CHANGES_NAME

    enforce(step.upstream_gates())
    # The shapes of parcels and buildings would only add to the run's peak of memory.
    layers = {
        role: address_layers.read(role) if address_layers.has(role) else None
        for role in ("addresses", "postcodes", "streets")
    }
    links = with_areas(geocoded_addresses.read("links"), pool_outlines)
    roll = tax_roll.read_roll(stored_notes(address_layers.folder))
    boundary = boundary_of(study_area)
    delivery = deliver(
        step.project,
        step.area,
        links=links,
        coverage=detections.read("coverage"),
        gaps=geocoded_addresses.read("gaps"),
        boundary=boundary,
        imagery=imagery,
        **layers,
        parcels=address_layers.read("parcels") if roll else _parcel_addresses(address_layers),
        roll=roll,
        missed=estimate_missed(links, verdicts, boundary, imagery.identity),
        rejected=_rejected(step, verdicts, boundary, imagery),
        changed=pd.read_parquet(pool_points.folder / CHANGES_NAME),
        provenance=_provenance(step, address_layers, detections),
        audit=audit,
        fingerprint=fingerprint(step.ancestors, step.inputs),
    )
    return {
        "summary": _summary(delivery),
        "delivery": delivery.name,
        **delivery.counts,
        "gates": [asdict(gate) for gate in delivery.gates],
    }


def _summary(delivery: Delivery) -> str:
    counts = delivery.counts
    summary = "{homes:,} homes"
    if counts["unchanged"] or counts["gone"]:
        summary += ", {new:,} new, {gone:,} gone"
    if counts["built"]:
        summary += ", {built:,} newly built"
    if counts["mail"] < counts["homes"]:
        summary += ", {mail:,} in mail.csv"
    summary += "; of {pools:,} pools, {pools_at_homes:,} are at those homes"
    for count, words in _ELSEWHERE.items():
        summary += f", {counts[count]:,} {words}" if counts[count] else ""
    if counts["parcels"] and not delivery.manifest["address_sources"]:
        summary = "{pools:,} pools on {parcels:,} parcels, with no addresses"
    if compared := delivery.manifest["roll"]:
        summary += f"; {compared['not_on_roll']:,} parcels not on the roll"
        summary += f", {compared['not_seen']:,} not seen"
    return summary.format(**counts)


def _parcel_addresses(address_layers: Artefact) -> pd.DataFrame | None:
    import pyarrow.parquet as pq

    if not address_layers.has("parcels"):
        return None
    parcels = pq.ParquetFile(address_layers.folder / "parcels.parquet")
    return parcels.read(["parcel_key", "site_number", "site_street"]).to_pandas()


def _rejected(
    step: Step, verdicts: VerdictStore, boundary: Geometry, imagery: Imagery
) -> pd.DataFrame:
    """The places at which reviewers found no pool, as this flight shows them."""
    from pool_assets.review.aligned_verdicts import AlignedVerdicts
    from pool_assets.review.spots import is_rejection
    from pool_assets.seasons.register import Register

    register = Register(step.project.root, step.area)
    spots = AlignedVerdicts(verdicts.path, register, imagery.identity).spots(boundary)
    return spots.loc[is_rejection(spots), ["lon", "lat"]]


def _provenance(step: Step, address_layers: Artefact, detections: Artefact) -> Facts:
    origins, scanned = read_json(address_layers.folder / ORIGINS_NAME), detections.metadata
    model = read_json(detections.folder / MODEL_FACTS_NAME)
    return {
        "model": model | {"threshold": scanned["threshold"]},
        "artefacts": step.ancestors,
        "sources": origins["sources"] | {"boundary": step.project.area(step.area).boundary},
        # A postcode map moves no pool to another house, so an audit outlasts one.
        "address_files": {
            role: address_layers.inputs.get(role)
            for role in origins["sources"]
            if role != "postcodes"
        },
        "credits": origins["credits"],
        "coverage_errors": scanned["read_errors"],
        "run_id": step.run_id,
    }
