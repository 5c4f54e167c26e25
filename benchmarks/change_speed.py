"""What comparing two flights costs beyond their two scans.

    python benchmarks/change_speed.py [--copies 22]

Each copy is the 2.2 km² that Redlands' two flights share.
"""

import os
import tempfile
import time
from pathlib import Path

import click
import rasterio
import shapely
from rasterio.shutil import copy as copy_raster

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.project.ground import WGS84, area_km2, reproject
from pool_assets.seasons.comparison import compare_flights
from pool_assets.seasons.flights import Flight

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))
STEP_DEG = 0.05


def repeated(source: Path, folder: Path, copies: int) -> Path:
    """Virtual copies in a row, so that all have the same ground scale."""
    folder.mkdir()
    for number in range(copies):
        copy_raster(source, folder / f"{number}.vrt", driver="VRT")
        with rasterio.open(folder / f"{number}.vrt", "r+") as raster:
            step = reproject(shapely.Point(number * STEP_DEG, 0), WGS84, raster.crs).x
            raster.transform = rasterio.Affine.translation(step, 0) * raster.transform
    return folder


@click.command()
@click.option("--copies", default=2)
def main(copies: int) -> None:
    model, sources = (
        Model.starter(),
        [DATA / "redlands" / f"north{end}.tif" for end in ("_earlier", "")],
    )
    ground = scan(open_imagery(sources[0]), model).coverage.covered.simplify(1e-4)
    boundary = shapely.union_all(
        [shapely.affinity.translate(ground, number * STEP_DEG) for number in range(copies)]
    )
    with tempfile.TemporaryDirectory() as work:
        pair = [open_imagery(repeated(each, Path(work) / each.stem, copies)) for each in sources]
        times = [(time.perf_counter(), time.process_time())]
        flights = [Flight.of_scan(scan(each, model, boundary=boundary), each, "") for each in pair]
        times.append((time.perf_counter(), time.process_time()))
        pools = compare_flights(*flights, model)
        times.append((time.perf_counter(), time.process_time()))
    judged = pools["other_picture"].map(bool).sum()
    click.echo(f"{area_km2(boundary):,.1f} km², {len(pools):,} pools, {judged:,} pairs judged")
    for name, (start, scanned, end) in zip(("wall", "CPU"), zip(*times, strict=True), strict=True):
        scans_s, compare_s = scanned - start, end - scanned
        click.echo(f"{name}: scans {scans_s:.1f} s, comparing {compare_s:.2f} s more", nl=False)
        click.echo(f" ({compare_s / scans_s:.0%})")


if __name__ == "__main__":
    main()
