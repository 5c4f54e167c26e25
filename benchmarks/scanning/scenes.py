"""Benchmark scenes, all made from Redlands north, and their true pools."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely
from rasterio.windows import Window

from pool_assets.imagery import open_imagery
from pool_assets.project.ground import WGS84, reproject

_TILED = {"tiled": True, "blockxsize": 512, "blockysize": 512}
_JPEG = {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 85, **_TILED}
_DEFLATE = {"compress": "deflate", "predictor": 2, "zlevel": 1}
_SMALL = Window(6144, 4096, 2048, 2048)
_COARSE_M = 0.6
NAMES = ("dense", "small", "large", "empty", "deflate", "striped", "coarse")


@dataclass(frozen=True)
class Scene:
    source: Path
    truth: np.ndarray
    """Boxes in EPSG:4326."""


def make_scene(name: str, redlands: Path, work: Path, copies: int) -> Scene:
    north = redlands / "north.tif"
    features = json.loads((redlands / "north_pools.geojson").read_bytes())["features"]
    pools = np.array([shapely.geometry.shape(feature["geometry"]) for feature in features])
    if name == "dense":
        return Scene(north, pools)
    with rasterio.open(north) as dataset:
        pools = reproject(pools, WGS84, dataset.crs)
        target = work / f"{name}.tif"
        if name == "large":
            target = work / f"large-{copies}"
            pools = _repeat(dataset, pools, target, copies)
        elif name == "small":
            pools = pools[_inside(dataset, pools, _SMALL)]
            _write(dataset, dataset.read(window=_SMALL), target, _SMALL, _JPEG)
        elif name == "coarse":
            factor = _COARSE_M / open_imagery(north).pixel_size_m
            size = (round(dataset.width / factor), round(dataset.height / factor))
            bands = [
                cv2.resize(band, size, interpolation=cv2.INTER_AREA) for band in dataset.read()
            ]
            _write(dataset, np.stack(bands), target, None, _DEFLATE | _TILED)
        elif name == "empty":
            _write(dataset, _without_pools(dataset, pools), target, None, _JPEG)
            pools = pools[:0]
        else:
            _write(
                dataset,
                dataset.read(),
                target,
                None,
                _DEFLATE | (_TILED if name == "deflate" else {}),
            )
        return Scene(target, reproject(pools, dataset.crs, WGS84))


def _inside(dataset: rasterio.DatasetReader, pools: np.ndarray, window: Window) -> np.ndarray:
    return shapely.intersects(shapely.box(*dataset.window_bounds(window)), shapely.centroid(pools))


def _without_pools(dataset: rasterio.DatasetReader, pools: np.ndarray) -> np.ndarray:
    """The scene's own blocks that have no labelled pool, repeated to its full size."""
    blocks = [window for _, window in dataset.block_windows(1)]
    tree = shapely.STRtree(pools)
    free = [b for b in blocks if not len(tree.query(shapely.box(*dataset.window_bounds(b))))]
    pixels = np.zeros((3, *dataset.shape), np.uint8)
    for number, block in enumerate(blocks):
        pixels[:, *block.toslices()] = dataset.read(window=free[number % len(free)])
    return pixels


def _repeat(
    dataset: rasterio.DatasetReader, pools: np.ndarray, folder: Path, copies: int
) -> np.ndarray:
    """Copies of the file side by side, in a row, so that all have the same ground scale."""
    folder.mkdir(exist_ok=True)
    step = dataset.bounds.right - dataset.bounds.left
    for number in range(copies):
        copy = shutil.copyfile(dataset.name, folder / f"{number}.tif")
        with rasterio.open(copy, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as moved:
            moved.transform = rasterio.Affine.translation(number * step, 0) * dataset.transform
    shifts = [np.array([number * step, 0]) for number in range(copies)]
    return np.concatenate([shapely.transform(pools, shift.__add__) for shift in shifts])


def _write(
    like: rasterio.DatasetReader, pixels: np.ndarray, path: Path, window: Window | None, form: dict
) -> None:
    count, height, width = pixels.shape
    bounds = like.window_bounds(window) if window else like.bounds
    transform = rasterio.transform.from_bounds(*bounds, width, height)
    with rasterio.open(
        path, "w", "GTiff", width, height, count, like.crs, transform, "uint8", **form
    ) as dataset:
        dataset.write(pixels)
