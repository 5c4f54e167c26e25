"""Times whole commands, each in a fresh process, with their peak memory.

    python benchmarks/pipeline_speed.py                  the demo, and an unchanged rerun
    python benchmarks/pipeline_speed.py --km2 200 2000   `run` against `detect` plus `link`

A mosaic repeats Redlands north and its addresses. It needs POOL_ASSETS_DATA (../shared/data).
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))
SCENE_KM2 = 5.5


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(*arguments: object) -> Cost:
    command = [sys.executable, "-m", "pool_assets", *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    seconds = time.perf_counter() - started
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_mosaic(folder: Path, copies: int) -> None:
    """Files side by side that share the scene's bytes. A sidecar gives each its own place."""
    import pandas as pd
    import rasterio

    from pool_assets.project.ground import WGS84, transformer

    scene = Path(shutil.copy(DATA / "redlands" / "north.tif", folder))
    with rasterio.open(scene) as raster:
        (west, south, east, north), (pixel, _), crs = raster.bounds, raster.res, str(raster.crs)
    homes = pd.read_csv(DATA / "redlands" / "addresses.csv", dtype=str).drop(columns="ID")
    x, y = transformer(WGS84, crs).transform(homes.LON.astype(float), homes.LAT.astype(float))
    inside = (west < x) & (x < east) & (south < y) & (y < north)
    homes, x, y = homes[inside], x[inside], y[inside]

    (folder / "imagery").mkdir()
    for copy in range(copies):
        row, column = divmod(copy, math.ceil(math.sqrt(copies)))
        right, down = column * (east - west), row * (north - south)
        path = folder / "imagery" / f"{copy:04}.tif"
        path.hardlink_to(scene)
        place = f"{west + right!r}, {pixel!r}, 0, {north - down!r}, 0, {-pixel!r}"
        path.with_suffix(".tif.aux.xml").write_text(
            f"<PAMDataset><GeoTransform>{place}</GeoTransform></PAMDataset>"
        )
        lon, lat = transformer(crs, WGS84).transform(x + right, y - down)
        # With one postcode, each home would have far twins and go to review.
        homes.assign(LON=lon.round(7), LAT=lat.round(7), POSTCODE=10_000 + copy).to_csv(
            folder / "addresses.csv", mode="a", header=not copy, index=False
        )


def demo_costs(folder: Path) -> dict[str, Cost]:
    return {
        "`demo`": measure("demo", "--project", folder),
        "`run`, unchanged": measure("run", "--project", folder),
        "`status`": measure("status", "--project", folder),
    }


def mosaic_costs(folder: Path, copies: int, run_only: bool) -> dict[str, Cost]:
    # Apart, since a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, "--write", str(folder), str(copies)], check=True)
    imagery, pools = folder / "imagery", folder / "pools.gpkg"
    addresses, project = ("--addresses", folder / "addresses.csv"), ("--project", folder / "home")
    costs = {}
    if not run_only:
        costs["`detect`"] = measure("detect", imagery, "-o", pools)
        costs["`link`"] = measure("link", pools, *addresses, "-o", folder / "links.csv")
    return costs | {
        "`area add`": measure("area", "add", "mosaic", "--imagery", imagery, *addresses, *project),
        "`run`": measure("run", *project),
        "`run`, unchanged": measure("run", *project),
    }


def print_rows(ground: str, costs: dict[str, Cost]) -> None:
    for name, cost in costs.items():
        figures = f"{cost.seconds:.1f} | {cost.cpu_seconds:.1f} | {cost.peak_mb:,.0f}"
        print(f"| {ground} | {name} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--km2", type=float, nargs="+", default=[], help="mosaic sizes")
    parser.add_argument("--write", nargs=2, metavar=("DIR", "COPIES"), help="only write a mosaic")
    parser.add_argument("--run-only", action="store_true", help="leave out `detect` and `link`")
    options = parser.parse_args()
    if options.write:
        return write_mosaic(Path(options.write[0]), int(options.write[1]))

    print("| Ground | Command | Seconds | CPU seconds | Peak MB |\n|---|---|--:|--:|--:|")
    if not options.km2:
        with tempfile.TemporaryDirectory() as folder:
            print_rows("generated town", demo_costs(Path(folder)))
    ratios = []
    for km2 in options.km2:
        copies = math.ceil(km2 / SCENE_KM2)
        with tempfile.TemporaryDirectory() as folder:
            costs = mosaic_costs(Path(folder), copies, options.run_only)
        ground = f"{copies * SCENE_KM2:,.0f} km²"
        print_rows(ground, costs)
        if options.run_only:
            continue
        ratio = costs["`run`"].seconds / (costs["`detect`"].seconds + costs["`link`"].seconds)
        ratios.append(f"\nOn {ground}, `run` takes {ratio:.2f}× `detect` plus `link`.")
    print(*ratios, sep="")
    return None


if __name__ == "__main__":
    main()
