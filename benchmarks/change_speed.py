"""What comparing two flights costs beyond their two scans, and what the register adds to one.

    python benchmarks/change_speed.py [--copies 223] [--model open]

Each copy is the 2.2 km² that Redlands' two flights share.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import rasterio
import shapely

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.project.ground import WGS84, area_km2, reproject
from pool_assets.seasons.comparison import compare_flights
from pool_assets.seasons.flights import Flight
from pool_assets.seasons.ground import cells_round
from pool_assets.seasons.judge import PairJudge
from pool_assets.seasons.places import places_of
from pool_assets.seasons.register import Register

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))
STEP_DEG = 0.05


def repeated(source: Path, folder: Path, copies: int) -> Path:
    """Links to one file, each placed by a side file. In a row, all have the same ground scale."""
    folder.mkdir()
    original = Path(shutil.copyfile(source, folder.with_suffix(".tif")))
    with rasterio.open(original) as raster:
        step = reproject(shapely.Point(STEP_DEG, 0), WGS84, raster.crs).x
        for number in range(copies):
            (folder / f"{number}.tif").hardlink_to(original)
            place = (rasterio.Affine.translation(number * step, 0) * raster.transform).to_gdal()
            (folder / f"{number}.tif.aux.xml").write_text(
                f"<PAMDataset><GeoTransform>{','.join(map(str, place))}</GeoTransform></PAMDataset>"
            )
    return folder


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


@click.command()
@click.option("--copies", default=2)
@click.option("--model", "model_name", default="starter")
def main(copies: int, model_name: str) -> None:
    model = Model.shipped(model_name)
    sources = [DATA / "redlands" / f"north{end}.tif" for end in ("_earlier", "")]
    # This scan also compiles the detector. The judge is compiled while it is timed.
    ground = scan(open_imagery(sources[0]), model).coverage.covered.simplify(1e-4)
    boundary = shapely.union_all(
        [shapely.affinity.translate(ground, number * STEP_DEG) for number in range(copies)]
    )
    with tempfile.TemporaryDirectory() as work:
        pair = [open_imagery(repeated(each, Path(work) / each.stem, copies)) for each in sources]
        times, flights = [clocks()], []
        for imagery in pair:
            flights.append(Flight.of_scan(scan(imagery, model, boundary=boundary), imagery))
            times.append(clocks())
        pools = compare_flights(flights[0], flights[1], PairJudge(model))
        times.append(clocks())
        register = Register(Path(work), "area")
        register.keep_ground(pair[1], np.unique(cells_round(places_of(flights[1].marks))))
        times.append(clocks())
        kept_mb = register.path.stat().st_size / 1e6
    judged = pools["pool_chance"].notna().sum()
    click.echo(f"{area_km2(boundary):,.1f} km², {len(pools):,} pools, {judged:,} pairs judged")
    for name, (first_s, second_s, compare_s, keep_s) in zip(
        ("wall", "CPU"), np.diff(times, axis=0).T, strict=True
    ):
        click.echo(
            f"{name}: scans {first_s + second_s:.1f} s; comparing {compare_s:.2f} s "
            f"({compare_s / (first_s + second_s):.0%}); keeping {kept_mb:.1f} MB of the later "
            f"flight's ground {keep_s:.2f} s ({keep_s / second_s:.0%} of its scan)"
        )


if __name__ == "__main__":
    main()
