"""Pool outlines on Belo Horizonte regions left out of training.

python benchmarks/outlines_pools.py
"""

import tempfile
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from link_towns import DATA, POOL_NOISE_M
from rasterio.features import shapes
from rasterio.transform import from_origin

from pool_assets.imagery import open_imagery
from pool_assets.outlines.pools import outline_pools
from pool_assets.outlines.shipped import BELO_HORIZONTE_PIXEL_M, TEST_REGIONS, belo_horizonte

# The chips are not georeferenced, so they are laid near the city.
CRS, WEST_M, NORTH_M = "EPSG:31983", 610_000, 7_800_000


def score_pools(pixel_m: float, folder: Path) -> pd.DataFrame:
    """Each pool's IoU and area error, outlined from a point that is off as a detection's is."""
    random, rows = np.random.default_rng(0), []
    for number, (pixels, pools) in enumerate(belo_horizonte(DATA, TEST_REGIONS)):
        placed = from_origin(WEST_M, NORTH_M, BELO_HORIZONTE_PIXEL_M, BELO_HORIZONTE_PIXEL_M)
        traced = shapes(pools.astype(np.int32), pools > 0, 8, placed)
        features = [{"geometry": shape, "properties": {}} for shape, _ in traced]
        if not features:
            continue
        truth = gpd.GeoDataFrame.from_features(features, CRS).make_valid()
        scale = BELO_HORIZONTE_PIXEL_M / pixel_m
        seen = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        path, transform = folder / f"{number}.tif", from_origin(WEST_M, NORTH_M, pixel_m, pixel_m)
        with rasterio.open(path, "w", "GTiff", *seen.shape[1::-1], 3, CRS, transform, "uint8") as f:
            f.write(seen.transpose(2, 0, 1))
        off = truth.centroid.get_coordinates() + random.normal(0, POOL_NOISE_M, (len(truth), 2))
        points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(off["x"], off["y"]), crs=CRS)
        found = outline_pools(open_imagery(str(path)), points).to_crs(CRS)
        iou = found.intersection(truth).area / found.union(truth).area
        error = found["area_m2"].fillna(0) / truth.area - 1
        rows.append(pd.DataFrame({"iou": iou.fillna(0), "error": error}))
    return pd.concat(rows)


def main() -> None:
    print("| Pixel | Pools | Mean IoU | Median area error | Median bias |\n" + "|---" * 5 + "|")
    for pixel_m in (0.1, 0.3, 0.6):
        with tempfile.TemporaryDirectory() as folder:
            pools = score_pools(pixel_m, Path(folder))
        print(
            f"| {pixel_m} m | {len(pools)} | {pools['iou'].mean():.3f} "
            f"| {pools['error'].abs().median():.1%} | {pools['error'].median():+.1%} |"
        )


if __name__ == "__main__":
    main()
