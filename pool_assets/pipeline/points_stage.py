"""The stage that turns detections into pools with lasting IDs."""

from typing import TYPE_CHECKING

from pool_assets.pipeline.graph import Facts, Step, stage
from pool_assets.pipeline.pool_stages import boundary_of
from pool_assets.project.artefacts import Artefact
from pool_assets.project.settings.delivery import DeliverySettings

if TYPE_CHECKING:
    from pool_assets.delivery.gates import Gate
    from pool_assets.imagery import Imagery
    from pool_assets.review.verdicts import VerdictStore

POOL_IDS_NAME = "pool_ids.sqlite"


@stage(code_version=3, table="pools")
def pool_points(
    step: Step,
    study_area: Artefact,
    detections: Artefact,
    pool_register: Artefact,
    address_layers: Artefact,
    imagery: Imagery,
    verdicts: VerdictStore,
) -> Facts:
    """One row for each pool, with a lasting ID: detections, weighed by the map and reviewers."""
    import pandas as pd

    from pool_assets.addresses.layers import AddressLayers
    from pool_assets.addresses.map_evidence import weigh_by_map
    from pool_assets.imagery.preview import draw_preview
    from pool_assets.review.aligned_verdicts import AlignedVerdicts
    from pool_assets.review.apply import apply_verdicts
    from pool_assets.review.changes import with_removals
    from pool_assets.seasons.history import CHANGES_NAME
    from pool_assets.seasons.pool_dates import dated_pools
    from pool_assets.seasons.pool_ids import assign_pool_ids
    from pool_assets.seasons.register import Register

    boundary, scanned = boundary_of(study_area), detections.metadata
    ground = {
        role: address_layers.read(role)
        for role in ("streets", "buildings")
        if address_layers.has(role)
    }
    registered_marks = pool_register.read("candidates")
    candidates = weigh_by_map(registered_marks, AddressLayers(**ground))
    threshold = scanned["threshold"]
    register = Register(step.project.root, step.area)
    aligned = AlignedVerdicts(verdicts.path, register, imagery.identity)
    pools = apply_verdicts(candidates, aligned, threshold, boundary, imagery=imagery.identity)
    # A mark that a reviewer dragged keeps the ID of its first place.
    lon, lat = (pools.pop(f"anchor_{axis}").to_numpy(float) for axis in ("lon", "lat"))
    ids = assign_pool_ids(step.project.root / POOL_IDS_NAME, lon, lat, imagery.identity)
    pools.insert(0, "pool_id", ids)
    spots = aligned.spots(boundary)
    spots = spots[spots["imagery"] == imagery.identity]
    pools = dated_pools(pools.astype({"pool_id": str}), register, imagery, spots)
    changes = pd.read_parquet(pool_register.folder / CHANGES_NAME)
    with_removals(changes, spots).to_parquet(step.folder / CHANGES_NAME)
    pools.to_parquet(step.folder / "pools.parquet")
    (step.folder / "preview.jpg").write_bytes(draw_preview(imagery, boundary, pools))
    added = int((pools["origin"] == "reviewer").sum())
    registered, weighed = (
        int((marks["score"] >= threshold).sum()) for marks in (registered_marks, candidates)
    )
    # These account for the difference from the count of `detections`.
    differences = {
        "added by reviewers": added,
        "rejected by reviewers": weighed + added - len(pools),
        "ruled out as street or roof": registered - weighed,
        "kept from an earlier flight": registered - scanned["pools"],
    }
    reasons = "".join(f", {count:,} {why}" for why, count in differences.items() if count)
    return {
        "summary": f"{len(pools):,} pools{reasons}",
        "pools": len(pools),
        "added_by_reviewers": added,
        "pools_per_km2": round(len(pools) / max(scanned["covered_km2"], 1e-6), 1),
    }


@pool_points.check(blocking=True)
def pool_density(
    pool_points: Artefact, detections: Artefact, delivery_settings: DeliverySettings
) -> Gate:
    """The number of pools to a km² is plausible. Finding none only warns."""
    from pool_assets.delivery import gates

    pools, ground = pool_points.read("pools"), detections.read("coverage")
    return gates.pool_density(pools, ground, delivery_settings)


@pool_points.check(blocking=True)
def no_duplicates(pool_points: Artefact) -> Gate:
    """No two points mark the same pool."""
    from pool_assets.delivery import gates

    return gates.no_duplicates(pool_points.read("pools"))
