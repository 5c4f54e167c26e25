"""From imagery to points."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
import shapely

from pool_assets.detector.marks import PIXEL_M, Marks
from pool_assets.detector.model import Model
from pool_assets.detector.nms import suppress
from pool_assets.detector.points import Points
from pool_assets.detector.shards import Findings, Shard, make_shards
from pool_assets.detector.workers import run_locally, run_on_cluster, working_threads
from pool_assets.imagery import Imagery
from pool_assets.imagery.coverage import Coverage, measure_coverage
from pool_assets.imagery.tiles import Tile, plan_tiles
from pool_assets.networks.runtime import choose_device
from pool_assets.project.ground import earth_centred_m
from pool_assets.project.progress import progress_bar
from pool_assets.project.settings.detector import DetectorSettings

_TILE_PX = {"cpu": 2048, "cuda": 8192}
_SMALL_TILE_PX = 1024
# Further threads wait for a server while the others keep the cores busy.
_WAITING_THREADS = 6
# About 2 m. Two files place a pool on their seam a little differently, so both keep it.
_SEAM_DEG = 2e-5
_DEFAULTS = DetectorSettings()


@dataclass(frozen=True)
class Scan:
    candidates: Points
    """Every possible pool, best first, down to scores that only a reviewer would want."""
    threshold: float
    coverage: Coverage
    seconds: float
    device: str
    shard_files: tuple[str, ...]
    shards_reused: int

    @property
    def pools(self) -> Points:
        return self.candidates[self.candidates.score >= self.threshold]


def scan_device(settings: DetectorSettings) -> str:
    """On a cluster "auto" stays so, and each worker chooses."""
    return settings.device if settings.scheduler_address else choose_device(settings.device)


def plan_scan(
    imagery: Imagery, boundary: shapely.Geometry | None, device: str = "cpu", *, small: bool = False
) -> list[Tile]:
    """The tiles that a scan reads. `small` ones, of about 300 m, suit scattered ground."""
    coarsest_m = max(max(raster.pixel_size_m) for raster in imagery.rasters)
    side_px = _SMALL_TILE_PX if small else _TILE_PX["cuda" if device == "cuda" else "cpu"]
    # Coarse imagery has more ground to a pixel.
    side_px //= 2 if coarsest_m > 1.4 * PIXEL_M else 1
    return plan_tiles(imagery, boundary, pixel_m=PIXEL_M, side_px=side_px)


def scan(
    imagery: Imagery,
    model: Model,
    *,
    boundary: shapely.Geometry | None = None,
    settings: DetectorSettings = _DEFAULTS,
    shard_dir: Path | None = None,
    tiles: Sequence[Tile] | None = None,
    enclosed: bool = False,
) -> Scan:
    """Find the pools inside a boundary (EPSG:4326).

    With `shard_dir`, finished shards are kept there, and a later scan does only the others.
    `tiles` are those of `plan_scan`, if they have been planned already. If they are `enclosed`,
    the ground beside them is not read even as context.
    """
    started_s = perf_counter()
    device = scan_device(settings)
    tiles = tiles or plan_scan(imagery, boundary, device)
    shards = make_shards(tiles, enclosed=enclosed)
    files = [shard_dir / shard.file_name(model) for shard in shards] if shard_dir else []
    done = {number: kept for number, kept in enumerate(map(Findings.load, files)) if kept}
    reused = len(done)
    if missing := [number for number in range(len(shards)) if number not in done]:
        work = [shards[number] for number in missing]
        total = sum(len(shard.pieces) for shard in work)
        with progress_bar(None, "Scanning", total=total, unit="tile") as bar:
            if address := settings.scheduler_address:
                finished = run_on_cluster(work, model, device, address, bar.update)
            else:
                waiting = _WAITING_THREADS * (imagery.kind != "files")
                workers = settings.workers or working_threads(device) + waiting
                finished = run_locally(work, model, device, workers, bar.update)
            with closing(finished):
                for place, findings in finished:
                    done[missing[place]] = findings
                    # Unreadable ground is tried again next time.
                    if files and not findings.errors:
                        findings.save(files[missing[place]])

    parts = [done[number] for number in range(len(shards))]
    whole = Findings.join(parts)
    coverage = measure_coverage(boundary, tiles, whole.gaps, whole.errors)
    marks = _on_own_ground(shards, parts)
    marks = marks[
        suppress(earth_centred_m(marks["x"], marks["y"]), marks["score"], marks["size_m"])
    ]
    marks = marks[shapely.intersects_xy(coverage.covered, marks["x"], marks["y"])]
    return Scan(
        Points.of(marks),
        settings.threshold or model.threshold,
        coverage,
        perf_counter() - started_s,
        device,
        tuple(file.name for file in files),
        reused,
    )


def _on_own_ground(shards: Sequence[Shard], parts: Sequence[Findings]) -> Marks:
    """Where rasters overlap, only the best one's marks count."""
    grounds: dict[int, list[shapely.Geometry]] = defaultdict(list)
    marks = defaultdict(list)
    for shard, part in zip(shards, parts, strict=True):
        tiles = [piece.tile for piece in shard.pieces]
        raster = tiles[0].raster
        marks[id(raster)].append(part.marks)
        if raster.neighbours:
            grounds[id(raster)] += [t.footprint if t.owned is None else t.owned for t in tiles]
    kept = []
    for key, of_raster in marks.items():
        found = np.concatenate(of_raster)
        if grounds[key]:
            ground = shapely.union_all(shapely.buffer(grounds[key], _SEAM_DEG, join_style="mitre"))
            found = found[shapely.intersects_xy(ground, found["x"], found["y"])]
        kept.append(found)
    return np.concatenate(kept)
