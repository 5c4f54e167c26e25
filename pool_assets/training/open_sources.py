"""Reads the openly licensed sets, `naip_years` and `open_chips`, whose pools are points."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.training.chip_folders import chip_scene, read_picture
from pool_assets.training.scenes import CONDITION, POOL_COLUMNS, Scene, traits

_PIXEL_M = {"naip": 0.6, "ucmerced": 0.3, "swiss": 0.25, "south_tyrol": 0.25}
_WATER_REACH_PX = 40
_DECK_PX = 5
_EDGE_PX = 5

Label = tuple[float, float, str, str]
"""A pool's x and y in its picture, its type and its state."""


def read_naip(folder: Path, wanted: Callable[[str, int], bool]) -> dict[Path, Scene]:
    """The chips of the wanted cities and places, in every year."""
    import rasterio
    from pyproj import Transformer

    places = defaultdict(list)
    for row in _rows(folder):
        places[row["city"], row["place"]].append(row)
    scenes = {}
    for year_folder in sorted(folder.glob("*_20*")):
        city, year = year_folder.name.rsplit("_", 1)
        pictures = sorted(year_folder.glob("*.jpg"))
        crs = pictures[0].with_suffix(".prj").read_text()
        to_crs = Transformer.from_crs(4326, crs, always_xy=True).transform
        for picture in (path for path in pictures if wanted(city, int(path.stem))):
            with rasterio.open(picture) as dataset:
                to_pixels = ~dataset.transform
            labels: list = [
                (*to_pixels @ to_crs(float(row["lon"]), float(row["lat"])), row["type"], state)
                for row in places[city, picture.stem]
                if (state := row[f"state_{year}"])
            ]
            scenes[picture] = _scene(picture, labels, "naip")
    return scenes


def read_open_chips(folder: Path, source: str, wanted: Callable[[int], bool]) -> dict[Path, Scene]:
    """The chips of one source whose names end in a wanted number."""
    labels = defaultdict(list)
    for row in _rows(folder):
        labels[folder / row["file"]].append(
            (float(row["x"]), float(row["y"]), row["type"], row["state"])
        )
    return {
        picture: _scene(picture, labels[picture], source)
        for picture in sorted(folder.glob(f"{source}/*.jpg"))
        if wanted(chip_number(picture))
    }


def chip_number(picture: Path) -> int:
    return int("".join(filter(str.isdigit, picture.stem)))


def with_sizes(scene: Scene) -> Scene:
    """Give each clear pool the box round its water and deck, from which a network learns sizes."""
    pools = scene.pools.copy()
    for pool in (pool for pool in pools if pool[CONDITION] == 0):
        crop = cv2.getRectSubPix(scene.pixels, (2 * _WATER_REACH_PX + 1,) * 2, tuple(pool[:2]))
        pool[2:4] = _water_box_px(crop.astype(float)) + _DECK_PX
    return replace(scene, pools=pools)


def _water_box_px(crop: NDArray) -> NDArray:
    blueness = crop[..., 1:].min(axis=2) - crop[..., 0]
    blueness -= np.median(blueness)
    middle = _WATER_REACH_PX, _WATER_REACH_PX
    if blueness[middle] < 20:
        return np.full(2, np.nan)
    water = (blueness > blueness[middle] / 2).view(np.uint8)
    _, bodies, stats, _ = cv2.connectedComponentsWithStats(water)
    return stats[bodies[middle], 2:4]


def _rows(folder: Path) -> list[dict[str, str]]:
    return list(csv.DictReader((folder / "pools.csv").read_text().splitlines()))


def _scene(picture: Path, labels: list[Label], source: str) -> Scene:
    points_px = np.reshape([(x, y, np.nan, np.nan) for x, y, *_ in labels], (-1, 4))
    scene = chip_scene(read_picture(picture), points_px, _PIXEL_M[source], Path(source))
    pools = [
        [*box, *traits(*label[2:])] for box, label in zip(scene.pools[:, :4], labels, strict=True)
    ]
    rows = np.reshape(pools, (-1, POOL_COLUMNS))
    absent = np.array([label[3] == "none" for label in labels], bool)
    # A pool whose middle is beyond the chip has no label, though part of it shows.
    checked = np.pad(scene.checked[(slice(_EDGE_PX, -_EDGE_PX),) * 2], _EDGE_PX)
    return replace(
        scene, checked=checked, pools=rows[~absent], negatives=rows[absent, :2], complete=True
    )
