"""Drawn yards, placed in larger GeoTIFFs at known pixels."""

import numpy as np
import rasterio
import shapely
from rasterio.windows import Window

from pool_assets.demo.drawing import draw_scene
from pool_assets.project.ground import WGS84, reproject

CRS = "EPSG:32611"
GRID = rasterio.Affine(0.3, 0, 500_000, 0, -0.3, 3_770_000)
YARD_PX = 256


def create(path, width, height, **options):
    options = {"tiled": True, "compress": "deflate", "zlevel": 1} | options
    return rasterio.open(path, "w", "GTiff", width, height, 3, CRS, GRID, "uint8", **options)


def write_ground(path, width, height, pools_px, **options):
    """Lawn, with a drawn yard around each group of pools."""
    pixels = np.full((height, width, 3), (88, 108, 70), np.uint8)
    for group in pools_px:
        corner = np.array(group[0][:2], int) - YARD_PX // 2
        left, top = np.clip(corner, 0, np.maximum([width - YARD_PX, height - YARD_PX], 0))
        yard = pixels[top : top + YARD_PX, left : left + YARD_PX]
        shifted = [(x - left, y - top, *size) for x, y, *size in group]
        yard[:] = draw_scene(*yard.shape[:2], shifted)
    with create(path, width, height, **options) as dataset:
        dataset.write(pixels.transpose(2, 0, 1))
    return path


def write_sparse(path, side_px, corners_px):
    """Nothing but a yard at each corner, with a pool in its middle."""
    yard = draw_scene(YARD_PX, YARD_PX, [(YARD_PX / 2, YARD_PX / 2)]).transpose(2, 0, 1)
    with create(path, side_px, side_px, sparse_ok=True) as dataset:
        for left, top in corners_px:
            dataset.write(yard, window=Window(left, top, YARD_PX, YARD_PX))
    return path


def on_ground(shape_px):
    return reproject(shapely.affinity.affine_transform(shape_px, GRID.to_shapely()), CRS, WGS84)


def assert_found(lon, lat, pools_px):
    """Exactly these pools, each within 2 m."""
    found_m = reproject(shapely.points(lon, lat), WGS84, CRS)
    assert len(found_m) == len(pools_px)
    for x, y, *_ in pools_px:
        assert shapely.distance(found_m, shapely.Point(GRID @ (x, y))).min() < 2
