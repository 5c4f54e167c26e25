"""The stages from an area's boundary to the scan's detections."""

import logging
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from pool_assets import lineage
from pool_assets.detector import SCAN_VERSION
from pool_assets.pipeline.graph import Facts, Step, stage
from pool_assets.project.artefacts import Artefact
from pool_assets.project.errors import InputError
from pool_assets.project.files import write_json
from pool_assets.project.folder import Project
from pool_assets.project.settings.delivery import DeliverySettings
from pool_assets.project.settings.detector import DetectorSettings

if TYPE_CHECKING:
    from shapely import Geometry

    from pool_assets.delivery.gates import Gate
    from pool_assets.imagery import Imagery
    from pool_assets.pipeline.search_limit import SearchLimit
    from pool_assets.training.store import NamedModel

log = logging.getLogger(__name__)
SHARD_LIST_NAME = "shards.json"
MODEL_FACTS_NAME = "model.json"
_SKIPPED = "not_searched"


def shard_folder(project: Project, area: str) -> Path:
    return project.cache / "shards" / area


def boundary_of(study_area: Artefact) -> Geometry:
    return study_area.read("boundary").geometry[0]


def searched_ground(study_area: Artefact, result: Artefact) -> Geometry:
    """The boundary, less what `search_within_m` left out of a plan of tiles or of its scan."""
    boundary = boundary_of(study_area)
    return boundary - result.read(_SKIPPED).geometry[0] if result.has(_SKIPPED) else boundary


@stage(code_version=1, table="boundary")
def study_area(step: Step, boundary: Geometry) -> Facts:
    """The ground to search: one row, its boundary."""
    import geopandas as gpd

    from pool_assets.project.ground import WGS84, area_km2

    gpd.GeoDataFrame(geometry=[boundary], crs=WGS84).to_parquet(step.folder / "boundary.parquet")
    km2 = round(area_km2(boundary), 3)
    return {"summary": f"{km2:,.2f} km²", "km2": km2, "bounds": list(boundary.bounds)}


@stage(code_version=SCAN_VERSION, table="tiles")
def imagery_tiles(
    step: Step, study_area: Artefact, imagery: Imagery, search_limit: SearchLimit | None
) -> Facts:
    """One row for each tile of imagery that the scan will read. No pixel is copied."""
    import geopandas as gpd

    from pool_assets.detector.scan import plan_scan, scan_device
    from pool_assets.imagery.mosaic import merge_footprints
    from pool_assets.imagery.tile_index import tile_index
    from pool_assets.project.ground import WGS84, area_km2

    for note in imagery.notes:
        log.info("Note: %s", note)
    # A GPU prefers larger tiles. Any device can scan either plan, so the device is no input.
    device, boundary = scan_device(step.project.settings().detector), boundary_of(study_area)
    tiles = plan_scan(imagery, boundary, device, small=bool(search_limit))
    tiles, far = search_limit.split(tiles) if search_limit else (tiles, [])
    if not tiles:
        raise InputError(
            "`search_within_m` is set, but no address, building or street lies near the imagery. "
            f"Give some, or run: pool-assets area add {step.area} --unset search_within_m"
        )
    tile_index(tiles).to_parquet(step.folder / "tiles.parquet")
    summary = f"{imagery.pixel_size_m:.2f} m pixels, tiles: {len(tiles):,}"
    if far:
        skipped = boundary & merge_footprints(far)
        row = {"state": _SKIPPED, "area_km2": area_km2(skipped), "error": "", "geometry": skipped}
        gpd.GeoDataFrame([row], crs=WGS84).to_parquet(step.folder / f"{_SKIPPED}.parquet")
        summary += f"; {row['area_km2']:,.2f} km² are far from any address, building or street"
    return {
        "summary": summary,
        "tiles": len(tiles),
        "source": imagery.label,
        "date": imagery.date,
        "imagery": imagery.describe(),
    }


def record_model(project: Project, named: NamedModel) -> None:
    """Put a model in the lineage, with what it was trained on and from."""
    from pool_assets.detector.model import SHIPPED_NAMES
    from pool_assets.training.store import load_model

    checkpoint, facts = named.checkpoint, named.provenance
    lineage.record_model(
        project,
        facts["hash"],
        name=named.name,
        parent_hash=checkpoint.parent_hash if checkpoint else None,
        threshold=facts["threshold"],
        labels=facts["labels"],
        info=named.model.info,
    )
    if checkpoint and checkpoint.started_from in SHIPPED_NAMES:
        record_model(project, load_model(project, checkpoint.started_from))


def _unread_ground(project: Project, result: Artefact) -> str:
    return "some imagery could not be read" if result.metadata["unreadable_km2"] else ""


@stage(code_version=SCAN_VERSION, table="candidates", unfinished=_unread_ground)
def detections(
    step: Step,
    study_area: Artefact,
    imagery_tiles: Artefact,
    imagery: Imagery,
    production_model: NamedModel,
    detector_settings: DetectorSettings,
) -> Facts:
    """One row for each place that the model takes for a possible pool, and the ground it saw."""
    import pandas as pd

    from pool_assets.detector.marks import PIXEL_M
    from pool_assets.detector.scan import scan
    from pool_assets.imagery.tile_index import indexed_tiles
    from pool_assets.project.ground import area_km2

    found = scan(
        imagery,
        production_model.model,
        tiles=indexed_tiles(imagery_tiles.read("tiles"), imagery, PIXEL_M),
        boundary=searched_ground(study_area, imagery_tiles),
        settings=detector_settings,
        shard_dir=shard_folder(step.project, step.area),
        enclosed=imagery_tiles.has(_SKIPPED),
    )
    candidates, ground = found.candidates.to_frame(), found.coverage
    candidates.to_parquet(step.folder / "candidates.parquet")
    states, whole = ground.to_frame(), "area"
    if imagery_tiles.has(_SKIPPED):
        shutil.copy(imagery_tiles.folder / f"{_SKIPPED}.parquet", step.folder)
        states = pd.concat([states, imagery_tiles.read(_SKIPPED)], ignore_index=True)
        whole = "searched ground"
    states.to_parquet(step.folder / "coverage.parquet")
    write_json(step.folder / SHARD_LIST_NAME, found.shard_files)
    write_json(step.folder / MODEL_FACTS_NAME, production_model.provenance)
    record_model(step.project, production_model)
    pools = int((candidates["score"] >= found.threshold).sum())
    return {
        "summary": f"{pools:,} pools, {ground.covered_share:.1%} of the {whole} seen",
        "pools": pools,
        "candidates": len(candidates),
        "model_hash": production_model.model.hash,
        "model": production_model.name,
        "threshold": found.threshold,
        "device": found.device,
        "covered_km2": round(area_km2(ground.covered), 6),
        "unreadable_km2": round(area_km2(ground.unreadable), 6),
        "read_errors": list(ground.errors),
    }


@detections.check(blocking=True)
def coverage(detections: Artefact, imagery: Imagery, delivery_settings: DeliverySettings) -> Gate:
    """Enough of the area had imagery that could be read. A small gap only warns."""
    from pool_assets.delivery import gates

    errors = detections.metadata["read_errors"]
    return gates.coverage(detections.read("coverage"), imagery, delivery_settings, errors)
