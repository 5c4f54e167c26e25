"""Times the scan beside its peers in one run, from file to de-duplicated points.

python benchmarks/scan_speed.py --peer-python .venv-peer/bin/python
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import geopandas as gpd
from scanning.scenes import NAMES, Scene, make_scene

from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.project.ground import WGS84, area_km2

CHECKOUT = Path(__file__).parent.parent.resolve()
CONTENDERS = {
    "gdal": "Decoding alone, GDAL",
    "reader": "Decoding alone, our reader",
    "detect": "`detect`",
    "run": "Dagster `run`",
    "yolo": "YOLO11n",
    "sahi": "YOLO11n with SAHI",
}
_SLOW = ("sahi",)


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


def time_dagster(scene: Scene, addresses: Path, work: Path) -> dict:
    """The whole command, to a delivery. Its start-up is a second run, with nothing left to do."""
    from pool_assets.project.folder import Project

    project = Project(Path(tempfile.mkdtemp(dir=work)))

    def command(*arguments: object) -> tuple[float, float]:
        started_s = time.perf_counter()
        words = ["-m", "pool_assets", "--project", project.root, *arguments]
        process = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise click.ClickException(f"pool-assets {arguments[0]} failed")
        return time.perf_counter() - started_s, usage.ru_maxrss / 1024

    command("area", "add", "scene", "--imagery", scene.source, "--addresses", addresses)
    (total_s, peak_mb), (start_up_s, _) = command("run"), command("run")
    pools = project.artefacts.require("pool_points", "scene").read("pools")
    found = [pools.geometry.x, pools.geometry.y, pools["score"]]
    return {
        "seconds": total_s - start_up_s,
        "start_up_s": start_up_s,
        "peak_mb": peak_mb,
        "found": found,
    }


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
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--scene", "scenes", type=click.Choice(NAMES), multiple=True, default=NAMES)
@click.option("--only", type=click.Choice(list(CONTENDERS)), multiple=True)
@click.option("--copies", default=8, help="Of the 5.5 km² file in the large scene.")
def main(
    data: Path,
    peer_weights: Path,
    peer_python: str | None,
    device: str,
    scenes: tuple[str, ...],
    only: tuple[str, ...],
    copies: int,
) -> None:
    redlands = data.resolve() / "redlands"
    click.echo("| Scene | Contender | km²/s | Of GDAL's rate | F1 | Peak MB | Start-up s |")
    click.echo("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        warm_up = make_scene("small", redlands, work, copies).source
        for scene_name in scenes:
            scene = make_scene(scene_name, redlands, work, copies)
            km2, limit_s = area_km2(open_imagery(scene.source).footprint), float("nan")
            for name in only or CONTENDERS:
                python = peer_python if name in ("yolo", "sahi") else sys.executable
                if not python or (name in (*_SLOW, "run") and scene_name not in ("dense", "small")):
                    continue
                if name == "run":
                    result = time_dagster(scene, redlands / "addresses.csv", work)
                else:
                    is_slow = name in _SLOW or (name, scene_name, device) == (
                        "yolo",
                        "large",
                        "cpu",
                    )
                    repeats = 1 if is_slow else 3
                    arguments = [scene.source, warm_up, peer_weights, work, device, repeats]
                    result = time_contender(name, python, arguments)
                limit_s = result["seconds"] if name == "gdal" else limit_s
                click.echo(
                    f"| {scene_name}, {km2:.1f} km² | {CONTENDERS[name]} "
                    f"| {km2 / result['seconds']:.2f} | {limit_s / result['seconds']:.0%} "
                    f"| {accuracy(result['found'], scene)} | {result['peak_mb']:.0f} "
                    f"| {result['start_up_s']:.1f} |"
                )


if __name__ == "__main__":
    main()
