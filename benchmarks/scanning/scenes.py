"""Benchmark scenes, all made from Redlands north, and their true pools."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rasterio
import rasterio.shutil
import shapely
from rasterio.windows import Window

from pool_assets.imagery import open_imagery
from pool_assets.project.ground import WGS84, reproject

_TILED = {"tiled": True, "blockxsize": 512, "blockysize": 512}
_JPEG = {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 85, **_TILED}
_DEFLATE = {"compress": "deflate", "predictor": 2, "zlevel": 1}
_SMALL = Window(6144, 4096, 2048, 2048)
_COARSE_M = 0.6
_NAIP = {"compress": "deflate", "predictor": 2, "blocksize": 512, "num_threads": "all_cpus"}
NAMES = ("dense", "deflate", "naip", "small", "large", "cog", "empty", "striped", "coarse")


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
        elif name == "cog":
            pools = _repeat(dataset, pools, work / f"large-{copies}", copies)
            _join(dataset, target, copies)
        elif name == "naip":
            target = work / name
            pools = _as_naip(dataset, pools, target)
        elif name == "small":
            pools = pools[_inside(dataset, pools, _SMALL)]
            _write(dataset, dataset.read(window=_SMALL), target, _SMALL, _JPEG)
        elif name == "coarse":
            _write(dataset, _coarse(dataset), target, None, _DEFLATE | _TILED)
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


def _coarse(dataset: rasterio.DatasetReader) -> np.ndarray:
    factor = _COARSE_M / open_imagery(dataset.name).pixel_size_m
    size = (round(dataset.width / factor), round(dataset.height / factor))
    return np.stack([cv2.resize(b, size, interpolation=cv2.INTER_AREA) for b in dataset.read()])


def _as_naip(dataset: rasterio.DatasetReader, pools: np.ndarray, folder: Path) -> np.ndarray:
    """Two adjoining COGs of 2 × 2 copies each. The infrared band is made from the others."""
    folder.mkdir(exist_ok=True)
    red, green, blue = _coarse(dataset)
    infrared = cv2.addWeighted(green, 1.3, red, -0.5, 50)
    pixels = np.tile(np.stack([red, green, blue, infrared]), (1, 2, 2))
    (west, south, east, north), shape = dataset.bounds, pixels.shape[::-1]
    step = np.array([east - west, south - north])
    for number in range(2):
        left = west + 2 * number * step[0]
        box = (left, north + 2 * step[1], left + 2 * step[0], north)
        grid = dataset.crs, rasterio.transform.from_bounds(*box, *shape[:2])
        with rasterio.open(
            folder / f"{number}.tif", "w", "COG", *shape, *grid, "uint8", **_NAIP
        ) as cog:
            cog.colorinterp = [*dataset.colorinterp, rasterio.enums.ColorInterp.undefined]
            cog.write(pixels)
    return np.concatenate(
        [shapely.transform(pools, (step * at).__add__) for at in np.ndindex(4, 2)]
    )


def _join(dataset: rasterio.DatasetReader, path: Path, copies: int) -> None:
    """The copies of `_repeat` as one JPEG COG."""
    size = f'xSize="{dataset.width}" ySize="{dataset.height}"'
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}">'
        + "".join(
            f"<SimpleSource><SourceFilename>{dataset.name}</SourceFilename>"
            f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>'
            f'<DstRect xOff="{number * dataset.width}" yOff="0" {size}/></SimpleSource>'
            for number in range(copies)
        )
        + "</VRTRasterBand>"
        for band in dataset.indexes
    )
    row = (
        f'<VRTDataset rasterXSize="{copies * dataset.width}" rasterYSize="{dataset.height}">'
        f"<SRS>{dataset.crs}</SRS><GeoTransform>{str(dataset.transform.to_gdal())[1:-1]}"
        f"</GeoTransform>{bands}</VRTDataset>"
    )
    form = {"compress": "jpeg", "quality": 85, "overviews": "none", "num_threads": "all_cpus"}
    rasterio.shutil.copy(row, path, driver="COG", **form)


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
