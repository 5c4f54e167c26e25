"""Footprints beside decoding alone, and what pool outlines add to a run, on Redlands north.

python benchmarks/outlines_speed.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from link_towns import DATA
from scanning.contenders import decoding

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.outlines.buildings import find_buildings
from pool_assets.outlines.pools import outline_pools
from pool_assets.project.ground import area_km2

NORTH = str(DATA / "redlands/north.tif")


def timed(work: Callable[[], object]) -> np.ndarray:
    """Wall seconds and CPU seconds, those of child processes included."""

    def clocks() -> np.ndarray:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s = time.process_time() + children.ru_utime + children.ru_stime
        return np.array([time.perf_counter(), cpu_s])

    before = clocks()
    work()
    return clocks() - before


def time_run(settings: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as project:

        def command(*words: object) -> None:
            line = [sys.executable, "-m", "pool_assets", "--project", project, *map(str, words)]
            subprocess.run(line, check=True, capture_output=True)

        addresses = DATA / "redlands/addresses.csv"
        command("area", "add", "north", "--imagery", NORTH, "--addresses", addresses)
        with Path(project, "pool_assets.toml").open("a") as file:
            file.write(settings)
        return timed(lambda: command("run"))


def main() -> None:
    imagery = open_imagery(NORTH)
    km2 = area_km2(imagery.footprint)
    pools = scan(imagery, Model.starter()).pools.to_frame()
    seconds = {
        "Decoding alone": timed(lambda: decoding(through_gdal=True)(NORTH)),
        "Footprints": timed(lambda: find_buildings(imagery)),
        f"Outlines of {len(pools)} pools": timed(lambda: outline_pools(imagery, pools)),
        "`run`": time_run(""),
        "`run` with pool outlines": time_run("\n[outlines]\npools = true\n"),
    }
    print("| Work | Seconds | CPU seconds | km²/s |\n" + "|---" * 4 + "|")
    for name, (wall_s, cpu_s) in seconds.items():
        print(f"| {name} | {wall_s:.2f} | {cpu_s:.2f} | {km2 / wall_s:.2f} |")
    decode_s, footprints_s, _, plain_s, outlined_s = (wall_s for wall_s, _ in seconds.values())
    print(f"\nFootprints run at 1/{footprints_s / decode_s:.0f} of the decoding rate.")
    print(f"Pool outlines add {outlined_s / plain_s - 1:.0%} to a run.")


if __name__ == "__main__":
    main()
