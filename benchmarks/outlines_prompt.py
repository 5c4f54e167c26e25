"""A text prompt beside the trained detector, on a square in the middle of Redlands north.

python benchmarks/outlines_prompt.py [--detector NAME] [--box-threshold T] [--side-m M]
"""

import click
import geopandas as gpd
import shapely
from link_towns import DATA
from outlines_speed import NORTH, timed

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.outlines.proposals import propose
from pool_assets.outlines.zero_shot import Prompt, ZeroShot
from pool_assets.project.ground import WGS84, local_crs, reproject


@click.command(help=__doc__)
@click.option("--detector", default=Prompt.detector)
@click.option("--box-threshold", default=Prompt.box_threshold)
@click.option("--side-m", default=285.0)
def main(detector: str, box_threshold: float, side_m: float) -> None:
    imagery = open_imagery(NORTH)
    middle = imagery.footprint.centroid
    crs = local_crs(middle.x, middle.y)
    square = reproject(middle, WGS84, crs).buffer(side_m / 2, cap_style="square")
    part = reproject(square, crs, WGS84)
    truth = gpd.read_file(DATA / "redlands/north_pools.geojson")
    truth = truth[shapely.intersects(part, shapely.centroid(truth.geometry.to_numpy()))]
    finder = ZeroShot(Prompt(detector=detector, box_threshold=box_threshold))
    ways = {
        "Trained detector": lambda: scan(imagery, Model.starter(), boundary=part).pools.to_frame(),
        f"{detector} with SAM": lambda: propose(imagery, finder, part),
    }
    print("| Method | Right | False | Missed | F1 | CPU seconds | km²/s |\n" + "|---" * 7 + "|")
    for name, find in ways.items():
        found: list[gpd.GeoDataFrame] = []
        wall_s, cpu_s = timed(lambda: found.append(find()))  # noqa: B023
        score = score_points(found[0], truth)
        print(f"| {name} | {score.tp} | {score.fp} | {score.fn} | {score.f1:.2f} ", end="")
        print(f"| {cpu_s:.1f} | {square.area / 1e6 / wall_s:.2g} |", flush=True)


if __name__ == "__main__":
    main()
