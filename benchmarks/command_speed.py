"""Times each command once on Redlands north, and once on a mosaic of ten copies of it.

    python benchmarks/command_speed.py

It needs POOL_ASSETS_DATA (../shared/data). Left out are the commands that serve until they are
stopped (`ui`, `review`), train for a set time (`train`, `learn`), or download models (`prompt`).
"""

import compileall
import csv
from collections.abc import Iterator
from pathlib import Path

from pipeline_speed import CHECKOUT, SCENE_KM2, Cost, area_costs, measure, mosaic

BOX = "--bbox=-117.19,34.04,-117.187,34.043"


def command_costs(folder: Path) -> Iterator[tuple[str, Cost]]:
    home, imagery, pools = folder / "home", folder / "imagery", folder / "pools.gpkg"
    yield from area_costs(home, imagery, folder).items()
    delivery = home / "deliveries/a/latest"
    with (delivery / "addresses.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    # A second, small area, to merge with.
    addresses = ["--addresses", folder / "addresses.csv"]
    measure("area", "add", "b", "--imagery", imagery, *addresses, BOX, "--project", home)
    measure("run", "b", "--project", home)
    in_project = {
        "area list": [],
        "sent": ["a"],
        "audit": ["a", "--draw", 100],
        "grid": ["a", "--share", "first,second"],
        "qgis export": ["a", "-o", folder / "work.gpkg"],
        "qgis import": [folder / "work.gpkg"],
        "links import": ["a", delivery / "needs_review.csv"],
        "lineage": [row["number"], row["street"]],
        "merge": [],
        "model list": [],
        "model use": ["starter"],
        "clean": [],
    }
    for name, arguments in in_project.items():
        yield f"`{name}`", measure(*name.split(), *arguments, "--project", home)
    layers = list(addresses)
    for role in ("buildings", "streets"):
        layers += [f"--{role}", f"{folder / 'osm.gpkg'}:{role}"]
    outlines = folder / "outlines.gpkg"
    alone = {
        "detect": [imagery, "-o", pools],
        "link": [pools, *layers, "-o", folder / "links.gpkg"],
        "outline": [imagery, "--target", "pools", "--pools", pools, "-o", outlines],
        "evaluate": [pools, outlines],
        "compare": [folder / "earlier", imagery, "-o", folder / "changes.gpkg"],
    }
    for name, arguments in alone.items():
        yield f"`{name}`", measure(name, *arguments)


def main() -> None:
    compileall.compile_dir(CHECKOUT / "pool_assets", quiet=1)
    sizes = []
    for copies in (1, 10):
        with mosaic(copies * SCENE_KM2) as (folder, _):
            sizes.append(dict(command_costs(folder)))
    print("| Command | Seconds | At 10× | CPU seconds | At 10× | Peak MB | At 10× |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, small in sizes[0].items():
        figures = zip(small, sizes[1][name], (".1f", ".1f", ",.0f"), strict=True)
        print(f"| {name} |", *(f"{one:{form}} | {ten:{form}} |" for one, ten, form in figures))


if __name__ == "__main__":
    main()
