"""False alarms and misses of the checks on band order, false colour and obscured ground.

python -m benchmarks.imagery_checks
"""

import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray

from pool_assets.imagery import open_imagery
from pool_assets.imagery.windows import split
from pool_assets.project.errors import InputError
from pool_assets_tests.imagery.scenes import GRID, save

DATA = Path(os.environ.get("POOL_ASSETS_DATA", "../shared/data"))
# The rules were set on the other sources.
KEPT_OUT = re.compile("north|belo|tyrol|SpaceNet|claremont|santa_monica|eureka|35 to 69|CIR 2020")
CHIPS_ACROSS = 4

Scene = tuple[str, NDArray[np.uint8], float]


def chips() -> Iterator[Scene]:
    """Each real picture, band first, with its source and pixel size."""
    for pattern, pixel_m in (
        ("cannes/images/*.jpg", 0.2),
        ("belo_horizonte/*.jpg", 0.1),
        ("naip_years/*/*.jpg", 0.6),
        ("open_chips/s*/*.jpg", 0.25),
        ("open_chips/ucmerced/*.jpg", 0.3),
    ):
        for path in sorted(DATA.glob(pattern)):
            source = str(path.parent.relative_to(DATA))
            if kind := re.fullmatch(r"([a-z]+)(\d\d)", path.stem):
                source += f" {kind[1]} {'35 to 69' if int(kind[2]) >= 35 else '0 to 34'}"
            yield source, cv2.imread(str(path)).transpose(2, 0, 1)[::-1], pixel_m
    for path in sorted(DATA.glob("spacenet/images/*.tif")):
        raster = open_imagery(path).rasters[0]
        with raster.open() as reader:
            yield "SpaceNet", reader.read(raster.window).values, 0.3
    for path in sorted(DATA.glob("redlands/*.tif")):
        raster = open_imagery(path).rasters[0]
        with raster.open() as reader:
            for window in split(raster.window, (1024, 1024)):
                pixels = reader.read_own(window, all_bands=False)
                if pixels.valid is None and window.width == window.height == 1024:
                    yield f"redlands/{path.stem}", pixels.values, 0.25


def mosaics(scenes: list[Scene]) -> Iterator[Scene]:
    """Sixteen chips of one source side by side, which is nearer the size of a real job."""
    groups = defaultdict(list)
    for source, values, pixel_m in scenes:
        side = 256 if abs(values.shape[1] - 256) < 16 else values.shape[1]
        if side <= 512 and min(values.shape[1:]) > side - 16:
            groups[source, pixel_m].append([cv2.resize(band, (side, side)) for band in values])
    for (source, pixel_m), parts in groups.items():
        for start in range(0, len(parts) - CHIPS_ACROSS**2 + 1, CHIPS_ACROSS**2):
            grid = np.array(parts[start : start + CHIPS_ACROSS**2])
            rows = grid.reshape(CHIPS_ACROSS, CHIPS_ACROSS, *grid.shape[1:])
            yield source, np.block([list(row) for row in rows]), pixel_m


def outcome(values: NDArray[np.uint8], pixel_m: float, path: Path) -> str:
    save(path, values, transform=GRID @ Affine.scale(pixel_m / 0.3))
    try:
        raster = open_imagery(path).rasters[0]
    except InputError:
        return "refused"
    if not raster.source.describe()["colour_bands"].startswith("1"):
        return "reversed"
    with raster.open() as reader:
        own, seen = reader.read_own(raster.window, False), reader.read(raster.window)
    return "kept" if np.array_equal(own.valid, seen.valid) else "obscured"


def main() -> None:
    scenes, counts = list(chips()), defaultdict(Counter)
    large = [*mosaics(scenes), *(one for one in scenes if re.match("redlands|SpaceNet", one[0]))]
    with tempfile.TemporaryDirectory() as folder:

        def count(trial: str, source: str, values: NDArray[np.uint8], pixel_m: float) -> None:
            found = outcome(values, pixel_m, Path(folder) / "scene.tif")
            counts[trial, "kept out" if KEPT_OUT.search(source) else "tuned on"][found] += 1
            if ("as it is" in trial) != (found == "kept"):
                counts[trial, "wrong in"][f"{source} ({found})"] += 1

        for scene in scenes:
            count("one chip, as it is", *scene)
        for source, values, pixel_m in large:
            count("a scene, as it is", source, values, pixel_m)
            count("a scene, blue first", source, values[::-1], pixel_m)
        for path in sorted(DATA.glob("naip/*.tif")):
            with rasterio.open(path) as file:
                count(
                    "NAIP as infrared", f"CIR {path.stem.split('_')[-2]}", file.read([4, 1, 2]), 0.6
                )
    for key, outcomes in sorted(counts.items()):
        print(*key, dict(outcomes), sep=" | ")


if __name__ == "__main__":
    main()
