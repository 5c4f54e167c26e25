"""One stage for each asset of a study area. `stage(project, area)` gives its current result."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import shapely

from pool_assets.addresses.geocoders import answers_expire_at, geocode_links, has_expired
from pool_assets.addresses.linking import address_gaps, link_pools
from pool_assets.addresses.linking.ranker import SHIPPED_RANKER
from pool_assets.delivery.gates import enforce
from pool_assets.detector.scan import plan_scan, scan
from pool_assets.imagery.preview import draw_preview
from pool_assets.imagery.tiles import tile_index
from pool_assets.pipeline.checks import judge
from pool_assets.pipeline.delivery_stage import delivery_stage_inputs, hand_over, not_the_latest
from pool_assets.pipeline.outlining import layers_for_linking, outline_stage
from pool_assets.pipeline.pool_ids import assign_pool_ids
from pool_assets.pipeline.runner import AreaRun, Stage
from pool_assets.project.artefacts import Artefact
from pool_assets.project.files import file_sha256, fingerprint, write_json
from pool_assets.project.folder import Project
from pool_assets.project.ground import WGS84, area_km2
from pool_assets.review.apply import apply_verdicts

PREVIEW_NAME = "preview.jpg"
SHARD_LIST_NAME = "shards.json"
POOL_IDS_NAME = "pool_ids.sqlite"


def shard_folder(project: Project, area: str) -> Path:
    return project.cache / "shards" / area


def _boundary_inputs(run: AreaRun) -> dict[str, Any]:
    return {"boundary": fingerprint(run.sources.boundary.wkb_hex)}


def _record_boundary(run: AreaRun, folder: Path) -> dict[str, Any]:
    boundary = run.sources.boundary
    gpd.GeoDataFrame(geometry=[boundary], crs=WGS84).to_parquet(folder / "boundary.parquet")
    km2 = round(area_km2(boundary), 3)
    return {"summary": f"{km2:,.2f} km²", "km2": km2, "bounds": list(boundary.bounds)}


def _index_tiles(run: AreaRun, folder: Path) -> dict[str, Any]:
    imagery = run.sources.imagery
    tiles = plan_scan(imagery, run.sources.boundary)
    tile_index(tiles).to_parquet(folder / "tiles.parquet")
    return {
        "summary": f"{imagery.pixel_size_m:.2f} m pixels, tiles: {len(tiles):,}",
        "tiles": len(tiles),
        "source": imagery.label,
        "date": imagery.date,
        "imagery": imagery.describe(),
    }


def _detection_inputs(run: AreaRun) -> dict[str, Any]:
    return {"model": run.model.model.hash, "threshold": run.settings.detector.threshold}


def _detect(run: AreaRun, folder: Path) -> dict[str, Any]:
    found = scan(
        run.sources.imagery,
        run.model.model,
        boundary=run.sources.boundary,
        settings=run.settings.detector,
        shard_dir=shard_folder(run.project, run.name),
    )
    candidates, coverage = found.candidates.to_frame(), found.coverage
    candidates.to_parquet(folder / "candidates.parquet")
    coverage.to_frame().to_parquet(folder / "coverage.parquet")
    write_json(folder / SHARD_LIST_NAME, found.shard_files)
    pools = int((candidates["score"] >= found.threshold).sum())
    return {
        "summary": f"{pools:,} pools, {coverage.covered_share:.1%} of the area seen",
        "pools": pools,
        "candidates": len(candidates),
        "model_hash": run.model.model.hash,
        "model": run.model.name,
        "threshold": found.threshold,
        "device": found.device,
        "covered_km2": round(area_km2(coverage.covered), 6),
        "unreadable_km2": round(area_km2(coverage.unreadable), 6),
        "read_errors": list(coverage.errors),
    }


def _unread_ground(run: AreaRun, result: Artefact) -> str:
    return "some imagery could not be read" if result.metadata["unreadable_km2"] else ""


def _verdict_inputs(run: AreaRun) -> dict[str, Any]:
    return {"verdicts": run.verdicts.signature(run.sources.boundary)}


def _overtaken(run: AreaRun, result: Artefact) -> str:
    """A reviewer was at work while the result was made, so it is not what its inputs say."""
    return "verdicts changed" if result.metadata["verdicts"] != result.inputs["verdicts"] else ""


def _settle_pools(run: AreaRun, folder: Path) -> dict[str, Any]:
    found, imagery, boundary = run.results["detections"], run.sources.imagery, run.sources.boundary
    candidates, threshold = found.read("candidates"), found.metadata["threshold"]
    pools = apply_verdicts(candidates, run.verdicts, threshold, boundary, imagery=imagery.identity)
    verdicts_applied = _verdict_inputs(run)
    lon, lat = shapely.get_coordinates(pools.geometry).T
    pools.insert(0, "pool_id", assign_pool_ids(run.project.root / POOL_IDS_NAME, lon, lat))
    pools = pools.astype({"pool_id": str})
    pools.to_parquet(folder / "pools.parquet")
    (folder / PREVIEW_NAME).write_bytes(draw_preview(imagery, boundary, pools))
    added = int((pools["origin"] == "reviewer").sum())
    return {
        "summary": f"{len(pools):,} pools" + (f", {added:,} added by reviewers" if added else ""),
        "pools": len(pools),
        "added_by_reviewers": added,
        "pools_per_km2": round(len(pools) / max(found.metadata["covered_km2"], 1e-6), 1),
        **verdicts_applied,
    }


def _load_addresses(run: AreaRun, folder: Path) -> dict[str, Any]:
    layers = run.sources.address_layers()
    layers.save(folder)
    counts = {role: note["rows"] for role, note in layers.notes.items()}
    summary = ", ".join(f"{count:,} {role}" for role, count in counts.items())
    return {"summary": summary or "no address files", **counts, "files": layers.describe()}


def _link_inputs(run: AreaRun) -> dict[str, Any]:
    return {
        "linker": file_sha256(SHIPPED_RANKER),
        "linking_settings": run.settings.linking.model_dump(mode="json"),
        # Hashed, as a server's URL may hold a password.
        "geocoder_settings": fingerprint(run.settings.geocoder.model_dump(mode="json")),
        "chosen_addresses": fingerprint(run.link_choices),
    }


def _link(run: AreaRun, folder: Path) -> dict[str, Any]:
    if run.settings.geocoder.provider != "local":
        # Pay for no answer that the delivery would refuse, however this stage was started.
        enforce(
            gate for name in ("detections", "pool_points") for gate in judge(run, run.results[name])
        )
    pools = run.results["pool_points"].read("pools")
    layers = layers_for_linking(run)
    links = link_pools(pools, layers, run.settings.linking, choices=run.link_choices)
    links = geocode_links(
        links,
        layers,
        run.settings.geocoder,
        run.project,
        linking=run.settings.linking,
        choices=run.link_choices,
    )
    links.to_parquet(folder / "links.parquet")
    address_gaps(links, layers).to_parquet(folder / "gaps.parquet")
    counts = {"linked": 0} | links["link_status"].value_counts().to_dict()
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    methods = links["link_method"].value_counts().to_dict()
    return {
        "summary": summary.replace("_", " "),
        **counts,
        "methods": methods,
        **answers_expire_at(links),
    }


def _unanswered(run: AreaRun, result: Artefact) -> str:
    if has_expired(result.metadata):
        return "the geocoder's answers have expired"
    return "the geocoder has not answered for every pool" if "pending" in result.metadata else ""


study_area = Stage("study_area", (), _boundary_inputs, _record_boundary)
imagery_tiles = Stage(
    "imagery_tiles",
    (study_area,),
    lambda run: {"imagery": run.sources.imagery.signature},
    _index_tiles,
)
detections = Stage("detections", (imagery_tiles,), _detection_inputs, _detect, _unread_ground)
pool_points = Stage("pool_points", (detections,), _verdict_inputs, _settle_pools, _overtaken)
address_layers = Stage(
    "address_layers", (study_area,), lambda run: run.sources.address_inputs(), _load_addresses
)
pool_outlines = outline_stage("pools", pool_points)
building_outlines = outline_stage("buildings", imagery_tiles, address_layers)
plot_outlines = outline_stage("plots", building_outlines)
geocoded_addresses = Stage(
    "geocoded_addresses",
    (address_layers, pool_points, plot_outlines),
    _link_inputs,
    _link,
    _unanswered,
)
client_delivery = Stage(
    "client_delivery",
    (geocoded_addresses, pool_outlines),
    delivery_stage_inputs,
    hand_over,
    not_the_latest,
)


def run_area(project: Project, area: str) -> Artefact:
    """Take an area from imagery to delivery without Dagster."""
    return client_delivery(project, area)


def out_of_date(project: Project, area: str) -> str:
    """Why a run of the area would have work to do; "" if it would have none."""
    return AreaRun(project, area).out_of_date(client_delivery)
