"""Pictures and shapes placed on the ground, in metres east and south of one corner."""

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

CRS, WEST, NORTH = "EPSG:32611", 500_000, 3_770_000


def write_picture(path, pixels, pixel_m, east_m=0, south_m=0):
    height, width, bands = pixels.shape
    transform = from_origin(WEST + east_m, NORTH - south_m, pixel_m, pixel_m)
    with rasterio.open(path, "w", "GTiff", width, height, bands, CRS, transform, "uint8") as file:
        file.write(pixels.transpose(2, 0, 1))
    return str(path)


def placed(shapes, **columns):
    moved = shapely.transform(np.array(shapes, object), lambda xy: xy * [1, -1] + [WEST, NORTH])
    return gpd.GeoDataFrame(columns, geometry=moved, crs=CRS).to_crs(4326)


def saved(path, shapes, **columns):
    placed(shapes, **columns).to_file(path)
    return path
