"""Flights over one drawn suburb, whose pools can be built, hidden and filled in."""

import numpy as np
import rasterio
import shapely
from rasterio.shutil import copy as copy_raster
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling, calculate_default_transform

from pool_assets.demo.drawing import draw_scene
from pool_assets.project.ground import WGS84, reproject
from pool_assets.seasons.places import in_metres, places

UTM, WEST_M, NORTH_M = "EPSG:32611", 480_000, 3_770_000
SIDE_PX, PIXEL_M = 640, 0.3
YARDS_M = [(x, y) for y in (30, 75, 120, 165) for x in (30, 75, 120, 165)]
_SCENE = draw_scene(SIDE_PX, SIDE_PX, np.divide(YARDS_M, PIXEL_M))
_LAWN = np.median(_SCENE, axis=(0, 1))
_WATER = {"green": (70, 100, 60), "empty": (205, 203, 195)}


def write_flight(path, offset_m=(0, 0), width_m=SIDE_PX * PIXEL_M, **looks):
    """`looks` gives the numbers of the yards that are `lawn`, `shaded`, `green` or `empty`."""
    pixels = _SCENE.astype(float)
    for look, yards in looks.items():
        for yard in yards:
            x, y = np.divide(YARDS_M[yard], PIXEL_M).astype(int)
            patch = pixels[y - 24 : y + 24, x - 28 : x + 28]
            if look == "lawn":
                patch[:] = _LAWN + np.random.default_rng(yard).normal(0, 3, patch.shape)
            elif look == "shaded":
                patch *= 0.25
            else:
                patch[patch[..., 2] - patch[..., 0] > 25] = _WATER[look]
    pixels = pixels[:, : round(width_m / PIXEL_M)]
    west_m, north_m = WEST_M + offset_m[0], NORTH_M + offset_m[1]
    grid = {"crs": UTM, "transform": rasterio.Affine(PIXEL_M, 0, west_m, 0, -PIXEL_M, north_m)}
    with rasterio.open(
        path, "w", "GTiff", *pixels.shape[1::-1], 3, dtype="uint8", **grid
    ) as raster:
        raster.write(pixels.clip(1, 255).astype(np.uint8).transpose(2, 0, 1))
    return str(path)


def reprojected(path, crs, pixel_size):
    """The flight as another contractor would supply it."""
    copy = path.replace(".tif", "-warped.tif")
    with rasterio.open(path) as raster:
        size = raster.width, raster.height
        grid = calculate_default_transform(UTM, crs, *size, *raster.bounds, resolution=pixel_size)
        options = dict(zip(("transform", "width", "height"), grid, strict=True))
        with WarpedVRT(raster, crs=crs, resampling=Resampling.average, **options) as warped:
            copy_raster(warped, copy)
    return copy


def place(x_m, y_m):
    return reproject(shapely.Point(WEST_M + x_m, NORTH_M - y_m), UTM, WGS84).coords[0]


def yards_of(lon, lat):
    """The number of the yard nearest to each point."""
    yards = in_metres(np.array([place(*yard) for yard in YARDS_M]))
    return np.linalg.norm(in_metres(places(lon, lat))[:, None] - yards, axis=2).argmin(axis=1)
