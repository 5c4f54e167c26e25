"""What does the imagery layer cost beyond decoding, and does it hold at 2,000 km²?

    python -m benchmarks.imagery_reading

Times are CPU seconds. The mosaic is Redlands north, under `POOL_ASSETS_DATA`, repeated 400 times.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine

from pool_assets.imagery import Imagery, open_imagery
from pool_assets.imagery.coverage import NOTHING, measure_coverage
from pool_assets.imagery.preview import draw_preview
from pool_assets.imagery.tiles import plan_tiles

COPIES_ACROSS = 20
CROPS = 50_000


def timed(step: str, work: Callable[[], Any], repeats: int = 1) -> Any:
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        seconds.append(time.process_time() - started)
    print(f"| {step} | {min(seconds):.2f} |", flush=True)
    return result


def read_tiles(imagery: Imagery, pixel_m: float) -> None:
    tiles = plan_tiles(imagery, None, pixel_m=pixel_m)
    with tiles[0].raster.open() as reader:
        for tile in tiles:
            reader.read(tile.window)


def read_bare(imagery: Imagery, pixel_m: float, **options: int) -> None:
    with rasterio.open(imagery.rasters[0].path, **options) as file:
        for tile in plan_tiles(imagery, None, pixel_m=pixel_m):
            file.read(window=tile.window)


def repeat_scene(scene: Path, folder: Path) -> None:
    """Links to one file, each put in its own place by a sidecar."""
    with rasterio.open(scene) as file:
        for row, col in np.ndindex(COPIES_ACROSS, COPIES_ACROSS):
            link = folder / f"{row}_{col}.tif"
            link.symlink_to(scene.resolve())
            place = file.transform @ Affine.translation(col * file.width, row * file.height)
            numbers = ",".join(map(repr, place.to_gdal()))
            sidecar = f"<PAMDataset><GeoTransform>{numbers}</GeoTransform></PAMDataset>"
            Path(f"{link}.aux.xml").write_text(sidecar)


def main() -> None:
    scene = Path(os.environ.get("POOL_ASSETS_DATA", "../shared/data")) / "redlands" / "north.tif"
    imagery = open_imagery(scene)
    print("| Step | CPU seconds |\n|---|--:|")
    timed("Scene, bare rasterio", lambda: read_bare(imagery, 0.3), 5)
    timed("Scene, `Reader`", lambda: read_tiles(imagery, 0.3), 5)
    timed("First overview, bare rasterio", lambda: read_bare(imagery, 0.5, overview_level=0), 5)
    timed("First overview, `Reader`", lambda: read_tiles(imagery, 0.5), 5)
    west, south, east, north = imagery.footprint.bounds
    lon, lat = np.random.default_rng(0).uniform((west, south), (east, north), (CROPS, 2)).T
    timed(f"{CROPS:,} crops of 64 px", lambda: imagery.crops(lon, lat, 64, 0.3))
    with tempfile.TemporaryDirectory() as folder:
        repeat_scene(scene, Path(folder))
        mosaic = timed(f"Open {COPIES_ACROSS**2} files", lambda: open_imagery(folder))
        area = f"{mosaic.describe()['area_km2']:,.0f} km²"
        tiles = timed(f"Plan {area}", lambda: plan_tiles(mosaic, mosaic.footprint, pixel_m=0.3))
        gaps = [(NOTHING if n % 10 else tile.footprint, NOTHING) for n, tile in enumerate(tiles)]
        step = f"Coverage of {len(tiles):,} tiles, a tenth of them blank"
        timed(step, lambda: measure_coverage(mosaic.footprint, tiles, gaps).covered_share)
        timed("Preview", lambda: draw_preview(mosaic, None))


if __name__ == "__main__":
    main()
