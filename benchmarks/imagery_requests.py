"""How many requests does a tile service get, and at what cost in accuracy?

    python -m benchmarks.imagery_requests [starter | open]

Redlands north, under `POOL_ASSETS_DATA`, is served on loopback. Each service is scanned as it is by
default, and with every tile at full size: 256 px tiles with no draft, or 512 px WMS pictures.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import geopandas as gpd

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers

SERVICES = {
    "XYZ": lambda server, scene, _: servers.serve_xyz(server, scene),
    "WMTS": lambda server, scene, _: servers.serve_wmts(
        server, scene, is_restful=True, in_degrees=False
    ),
    "WMS": lambda server, scene, is_plain: servers.serve_wms(
        server, scene, "1.3.0", "EPSG:3857", largest_px=512 if is_plain else 4096
    ),
}


def main() -> None:
    redlands = Path(os.environ.get("POOL_ASSETS_DATA", "../shared/data")) / "redlands"
    scene, truth = redlands / "north.tif", gpd.read_file(redlands / "north_pools.geojson")
    boundary = open_imagery(scene).footprint
    model = Model.shipped(sys.argv[1]) if sys.argv[1:] else Model.starter()
    reading = ImagerySettings(requests_per_second=5000)
    print("| Service | Plain requests | Requests | Share | Plain F1 | F1 |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, serve in SERVICES.items():
        counts, f1 = [], []
        for is_plain in (True, False):
            with servers.Server() as server:
                source = serve(server, scene, is_plain)
                imagery = open_imagery(source, reading, bounds=boundary.bounds)
                if is_plain:
                    imagery = replace(imagery, rasters=(replace(imagery.rasters[0], draft=None),))
                found = scan(imagery, model, boundary=boundary).pools.to_frame()
            counts.append(len(server.requests))
            f1.append(score_points(found, truth).f1)
        print(
            f"| {name} | {counts[0]:,} | {counts[1]:,} | {counts[1] / counts[0]:.0%} "
            f"| {f1[0]:.3f} | {f1[1]:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
