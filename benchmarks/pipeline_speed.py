"""Times whole commands, each in a fresh process, with their peak memory.

    python benchmarks/pipeline_speed.py [--against DIR]   Redlands north; DIR is another checkout
    python benchmarks/pipeline_speed.py --km2 50 500      mosaics of north: `run` against its scan
    python benchmarks/pipeline_speed.py --county 110      a tenth settled, with --search-within

It needs POOL_ASSETS_DATA (../shared/data).
"""

import argparse
import compileall
import json
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("POOL_ASSETS_DATA", CHECKOUT.parent / "shared" / "data")).resolve()
REDLANDS = DATA / "redlands"
SCENE_KM2 = 5.5
LATENCY_S = 0.05


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(*arguments: object, checkout: Path = CHECKOUT) -> Cost:
    """The peak is that of the command's largest process."""
    command = [sys.executable, "-m", "pool_assets", *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=sys.stderr, cwd=checkout)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    seconds = time.perf_counter() - started
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def area_costs(
    home: Path | str, imagery: Path | str, layers: Path, *options: object, checkout: Path = CHECKOUT
) -> dict[str, Cost]:
    """`layers` is the folder of addresses.csv and osm.gpkg."""
    add = ["area", "add", "a", "--imagery", imagery, "--addresses", layers / "addresses.csv"]
    for role in ("buildings", "streets"):
        add += [f"--{role}", f"{layers / 'osm.gpkg'}:{role}"]
    commands = {
        "`area add`": [*add, *options],
        "`run`": ["run"],
        "`run`, unchanged": ["run"],
        "`status`": ["status"],
    }
    return {
        name: measure(*words, "--project", home, checkout=checkout)
        for name, words in commands.items()
    }


def stage_seconds(home: Path) -> dict[str, float]:
    records = (json.loads(file.read_bytes()) for file in home.glob("artefacts/a/*/*/artefact.json"))
    return {record["asset"]: record["seconds"] for record in records}


@contextmanager
def mosaic(km2: float, is_county: bool = False) -> Iterator[tuple[Path, str]]:
    with tempfile.TemporaryDirectory() as folder:
        copies = math.ceil(km2 / SCENE_KM2)
        # Apart, since a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=_write, args=(Path(folder), copies, is_county))
        writer.start()
        writer.join()
        yield Path(folder), f"{copies * SCENE_KM2:,.0f} km²"


def _write(folder: Path, copies: int, is_county: bool) -> None:
    from mosaics import write_mosaic

    write_mosaic(REDLANDS, folder, copies, is_county)


def print_rows(ground: str, costs: dict[str, Cost]) -> None:
    for name, cost in costs.items():
        figures = f"{cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.peak_mb:,.0f}"
        print(f"| {ground} | {name} | {figures} |", flush=True)


def north(checkouts: list[Path], times: int) -> Iterator[str]:
    repeats = {checkout: defaultdict(list) for checkout in checkouts}
    for checkout in checkouts * times:
        with tempfile.TemporaryDirectory() as home:
            costs = area_costs(home, REDLANDS / "north.tif", REDLANDS, checkout=checkout)
        for name, cost in costs.items():
            repeats[checkout][name].append(cost)
    ours, *others = (
        {name: Cost(*map(median, zip(*costs, strict=True))) for name, costs in each.items()}
        for each in repeats.values()
    )
    print_rows("north", ours)
    for other in others:
        print_rows("north, other checkout", other)
        for name, cost in ours.items():
            yield f"{name} takes {cost.seconds / other[name].seconds:.2f} of the other's time."


def large(km2: float, run_only: bool) -> Iterator[str]:
    with mosaic(km2) as (folder, ground):
        costs = area_costs(folder / "home", folder / "imagery", folder)
        stages = stage_seconds(folder / "home")
        if not run_only:
            costs["`detect`"] = measure("detect", folder / "imagery", "-o", folder / "pools.gpkg")
    print_rows(ground, costs)
    scan_s = stages["detections"] if run_only else costs["`detect`"].seconds
    slowest = ", ".join(f"{name} {s:.1f}" for name, s in stages.items() if s > scan_s / 100)
    yield f"{ground}: `run` takes {costs['`run`'].seconds / scan_s:.2f}× its scan. {slowest}."


def county(km2: float) -> Iterator[str]:
    from scanning.server import serve

    figures = []
    with (
        mosaic(km2, is_county=True) as (folder, ground),
        serve(folder / "imagery", LATENCY_S) as url,
    ):
        for name, options in (("all", ()), ("near", ("--search-within", 150))):
            home = folder / name
            costs = area_costs(home, url, folder, "--bbox", _box(folder), *options)
            print_rows(f"{ground} over HTTP, {name}", costs)
            fetched = (file for file in home.glob("cache/imagery-v*/**/*") if file.is_file())
            manifest = json.loads((home / "deliveries/a/latest/manifest.json").read_bytes())
            figures.append(
                {
                    "MB fetched": sum(file.stat().st_size for file in fetched) / 1e6,
                    "seconds of the scan": stage_seconds(home)["detections"],
                    "seconds of `run`": costs["`run`"].seconds,
                    "homes": manifest["counts"]["homes"],
                }
            )
    for name, whole in figures[0].items():
        yield f"{name}: {figures[1][name]:,.1f} of {whole:,.1f}, or {figures[1][name] / whole:.2f}"


def _box(folder: Path) -> str:
    from pool_assets.imagery import open_imagery

    return ",".join(map(str, open_imagery(folder / "imagery").footprint.bounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=Path, metavar="DIR", help="a checkout to time beside")
    parser.add_argument("--repeats", type=int, default=3, help="of north, for the median")
    parser.add_argument("--km2", type=float, nargs="+", default=[], help="mosaic sizes")
    parser.add_argument("--run-only", action="store_true", help="take the scan's time from `run`")
    parser.add_argument("--county", type=float, metavar="KM2", help="the county's size")
    options = parser.parse_args()
    checkouts = [CHECKOUT, *filter(None, [options.against])]
    for checkout in checkouts:
        # As pip does when it installs.
        compileall.compile_dir(checkout / "pool_assets", quiet=1)

    print("| Ground | Command | Seconds | CPU seconds | Peak MB |\n|---|---|--:|--:|--:|")
    findings = [line for km2 in options.km2 for line in large(km2, options.run_only)]
    findings += county(options.county) if options.county else ()
    print("", *findings or list(north(checkouts, options.repeats)), sep="\n")


if __name__ == "__main__":
    main()
