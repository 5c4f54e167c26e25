"""Times the scan beside its peers in one run, from file to de-duplicated points.

python benchmarks/scan_speed.py --peer-python .venv-peer/bin/python
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from math import nan
from pathlib import Path

import click
import geopandas as gpd
from scanning.scenes import NAMES, Scene, make_scene
from scanning.server import serve

from pool_assets.detector.model import SHIPPED_NAMES, STARTER
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.project.ground import WGS84, area_km2

CHECKOUT = Path(__file__).parent.parent.resolve()
CONTENDERS = {
    "gdal": "Decoding alone, GDAL",
    "reader": "Decoding alone, our reader",
    "detect": "`detect`",
    "http": "`detect` over HTTP",
    "yolo": "YOLO11n",
    "sahi": "YOLO11n with SAHI",
}
_USUAL_CONTENDERS = ("gdal", "detect", "http", "yolo")
_USUAL_SCENES = {"cpu": ("dense", "deflate", "naip"), "cuda": ("cog", "large")}
_LATENCY_S = 0.05
# On a CPU the peer takes a second for each km², so it scans more than this only once.
_REPEATED_KM2 = 10


def time_contender(name: str, python: str, arguments: list[object]) -> dict:
    started_at = time.time()
    finished = subprocess.run(
        [python, CHECKOUT / "benchmarks/scanning/contenders.py", name, *map(str, arguments)],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(CHECKOUT), os.getenv("PYTHONPATH", "")])},
        stdout=subprocess.PIPE,
        check=True,
    )
    result = json.loads(finished.stdout.splitlines()[-1])
    return result | {"start_up_s": result["ready_at"] - started_at}


def accuracy(found: list | None, scene: Scene) -> str:
    if found is None:
        return ""
    lon, lat, score = found
    if not len(scene.truth):
        return f"{len(score)} marks"
    points = gpd.GeoDataFrame({"score": score}, geometry=gpd.points_from_xy(lon, lat), crs=WGS84)
    return f"{score_points(points, gpd.GeoDataFrame(geometry=scene.truth, crs=WGS84)).f1:.3f}"


@click.command(help=__doc__)
@click.option("--data", type=Path, default="../shared/data", envvar="POOL_ASSETS_DATA")
@click.option("--peer-weights", type=Path, default="../shared/peer/yolo11n_pools.safetensors")
@click.option("--peer-python", help="The peer environment's Python. Without it, no peer runs.")
@click.option("--model", type=click.Choice(SHIPPED_NAMES), default=STARTER)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--scene", "scenes", type=click.Choice(NAMES), multiple=True)
@click.option(
    "--only", type=click.Choice(list(CONTENDERS)), multiple=True, default=_USUAL_CONTENDERS
)
@click.option("--copies", default=20, help="Of the 5.5 km² file, in the scenes `large` and `cog`.")
def main(
    data: Path,
    peer_weights: Path,
    peer_python: str | None,
    model: str,
    device: str,
    scenes: tuple[str, ...],
    only: tuple[str, ...],
    copies: int,
) -> None:
    redlands = data.resolve() / "redlands"
    click.echo(
        "| Scene | Contender | km²/s | Times the peer | Of `detect` | CPU ms a km² | F1 | Peak MB "
        "| Start-up s |\n|---|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        warm_up = make_scene("small", redlands, work, copies).source
        for scene_name in scenes or _USUAL_SCENES[device]:
            scene, results = make_scene(scene_name, redlands, work, copies), {}
            km2 = area_km2(open_imagery(scene.source).footprint)
            for name in only:
                is_peer = name in ("yolo", "sahi")
                python = peer_python if is_peer else sys.executable
                if not python or (name == "http" and scene_name != "naip"):
                    continue
                is_slow = name == "sahi" or (is_peer and device == "cpu" and km2 > _REPEATED_KM2)
                place = (
                    serve(scene.source, _LATENCY_S) if name == "http" else nullcontext(scene.source)
                )
                with place as source:
                    arguments = [
                        source,
                        warm_up,
                        peer_weights,
                        work,
                        device,
                        1 if is_slow else 3,
                        model,
                    ]
                    results[name] = time_contender(name, python, arguments)
            peer_s, own_s = (
                results.get(n, {"seconds": nan})["seconds"] for n in ("yolo", "detect")
            )
            for name, result in results.items():
                seconds = result["seconds"]
                click.echo(
                    f"| {scene_name}, {km2:.1f} km² | {CONTENDERS[name]} | {km2 / seconds:.2f} "
                    f"| {peer_s / seconds:.1f} | {own_s / seconds:.0%} "
                    f"| {1000 * result['cpu_s'] / km2:.0f} | {accuracy(result['found'], scene)} "
                    f"| {result['peak_mb']:.0f} | {result['start_up_s']:.1f} |"
                )


if __name__ == "__main__":
    main()
