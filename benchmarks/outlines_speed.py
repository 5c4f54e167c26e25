"""What footprints, pool outlines and linking cost beside the scan, on Redlands north.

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
from link_redlands import FOLDER, load

from pool_assets.addresses.linking import link_pools
from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.near_pools import buildings_near
from pool_assets.outlines.pools import outline_pools

NORTH = str(FOLDER / "north.tif")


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

        files = {"imagery": NORTH, "addresses": FOLDER / "addresses.csv"}
        files |= {role: f"{FOLDER / 'osm.gpkg'}:{role}" for role in ("buildings", "streets")}
        command("area", "add", "north", *(f"--{role}={file}" for role, file in files.items()))
        with Path(project, "pool_assets.toml").open("a") as file:
            file.write(settings)
        return timed(lambda: command("run"))


def main() -> None:
    imagery, detector, layers = open_imagery(NORTH), Model.starter(), load("north")[1]
    pools, buildings = scan(imagery, detector).pools.to_frame(), Outliner.load("buildings")
    work = {
        "The scan for pools": lambda: scan(imagery, detector),
        "Reading addresses, buildings and streets": lambda: load("north"),
        "Linking with them": lambda: link_pools(pools, layers),
        "Footprints round the pools": lambda: buildings_near(imagery, pools, buildings),
        f"Outlines of {len(pools)} pools": lambda: outline_pools(imagery, pools),
    }
    seconds = {name: timed(each) for name, each in work.items()}
    seconds["`run`, with buildings and streets"] = time_run("")
    seconds["The same with pool outlines"] = time_run("\n[outlines]\npools = true\n")
    print("| Work | Seconds | CPU seconds |\n" + "|---" * 3 + "|")
    for name, (wall_s, cpu_s) in seconds.items():
        print(f"| {name} | {wall_s:.1f} | {cpu_s:.1f} |")


if __name__ == "__main__":
    main()
