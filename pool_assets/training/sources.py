"""The shipped models' training sources: their credits, and how each is read and split.

Ground that the models are scored on is never read: Redlands north, Claremont, and numbers 55 to 69
of UC Merced.
"""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pool_assets.project.folder import SHIPPED_MODELS
from pool_assets.training.chip_folders import read_masks, read_yolo
from pool_assets.training.open_sources import chip_number, read_naip, read_open_chips, with_sizes
from pool_assets.training.scenes import PIXEL_M, POOL_COLUMNS, TYPE, Scene, traits

_CANNES_PIXEL_M = 0.2

Split = tuple[list[Scene], list[Scene]]
"""Training and validation scenes."""


@dataclass(frozen=True)
class Source:
    credit: str
    read: Callable[[Path], Split]
    is_open: bool = False


def _naip(data: Path) -> Split:
    chips = read_naip(data / "naip_years", lambda city, _: city != "claremont")
    # A place keeps its number from year to year.
    return _split_open(chips, lambda picture: int(picture.stem) % 7 == 3)


def _open_chips(source: str, first_validation: int, end: int) -> Callable[[Path], Split]:
    """Neighbouring numbers come from one scene, so validation takes a run of them."""

    def read(data: Path) -> Split:
        chips = read_open_chips(data / "open_chips", source, lambda number: number < end)
        return _split_open(chips, lambda path: chip_number(path) >= first_validation)

    return read


def _split_open(chips: dict[Path, Scene], validates: Callable[[Path], bool]) -> Split:
    training = [with_sizes(scene) for path, scene in chips.items() if not validates(path)]
    return training, [scene for path, scene in chips.items() if validates(path)]


def _model_labels() -> dict[str, list[dict[str, str]]]:
    """Each picture's types, states and missed pools. The starter's card describes the file."""
    labels = defaultdict(list)
    for row in csv.DictReader((SHIPPED_MODELS / "starter/labels.csv").read_text().splitlines()):
        labels[row["picture"]].append(row)
    return labels


def _redlands(data: Path) -> Split:
    import geopandas as gpd
    import shapely

    from pool_assets.imagery import open_imagery
    from pool_assets.project.ground import WGS84
    from pool_assets.training.ground_scenes import cut_scenes

    boxes = gpd.read_file(data / "redlands/east_pools.geojson").to_crs(WGS84).geometry
    rows = [{"geometry": box} for box in boxes]
    for label in _model_labels()["east"]:
        if not label["box"]:
            rows.append({"geometry": shapely.Point(float(label["x"]), float(label["y"]))})
        rows[int(label["box"] or -1)] |= {"type": label["type"], "condition": label["state"]}
    pools = gpd.GeoDataFrame(rows, crs=WGS84)
    # Scenes come in columns from west to east, so a run of them is a strip of the town.
    east = cut_scenes(
        open_imagery(str(data / "redlands/east.tif")),
        pools,
        gpd.read_file(data / "redlands/east_area.geojson").union_all(),
        None,
        "redlands",
    )
    east = [replace(scene, complete=True) for scene in east]
    strip = slice(len(east) * 5 // 12, len(east) * 7 // 12)
    return east[: strip.start] + east[strip.stop :], east[strip]


def _cannes(data: Path) -> Split:
    labels, scenes = _model_labels(), []
    pictures = sorted((data / "cannes/images").iterdir())
    for picture, scene in zip(pictures, read_yolo(data / "cannes", _CANNES_PIXEL_M), strict=True):
        pools = scene.pools.tolist()
        for label in labels[picture.stem]:
            if not label["box"]:
                place_px = [float(label[axis]) * _CANNES_PIXEL_M / PIXEL_M for axis in "xy"]
                pools.append([*place_px, np.nan, np.nan])
            pools[int(label["box"] or -1)][TYPE:] = traits(label["type"], label["state"])
        scenes.append(replace(scene, pools=np.reshape(pools, (-1, POOL_COLUMNS)), complete=True))
    return scenes[len(scenes) // 8 :], scenes[: len(scenes) // 8]


def _belo_horizonte(data: Path) -> Split:
    folder = data / "belo_horizonte"
    return read_masks(folder, 0.1, "REGION_[!27]-*"), read_masks(folder, 0.1, "REGION_[27]-*")


SOURCES = {
    "naip": Source("NAIP: USDA; chips cut by Ventura et al., CC BY 4.0", _naip, True),
    "ucmerced": Source(
        "UC Merced Land Use: Yang and Newsam (2010), from USGS imagery, public domain",
        _open_chips("ucmerced", 47, 55),
        True,
    ),
    "swiss": Source(
        "SWISSIMAGE: Federal Office of Topography swisstopo; chips cut by AdiJoost",
        _open_chips("swiss", 288, 328),
        True,
    ),
    "south_tyrol": Source(
        "Orthophoto 2023: © Autonome Provinz Bozen / Provincia Autonoma di Bolzano, CC BY 4.0",
        _open_chips("south_tyrol", 218, 250),
        True,
    ),
    "redlands": Source(
        "Redlands east: Sánchez San Blas et al., doi:10.9781/ijimai.2023.01.002", _redlands
    ),
    "cannes": Source("Cannes: Kaggle user alexj21", _cannes),
    "belo_horizonte": Source("BH-Pools: PATREO, UFMG", _belo_horizonte),
}
