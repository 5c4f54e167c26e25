"""Large study areas made of copies of Redlands north, with its addresses, buildings and streets."""

import math
import shutil
from pathlib import Path

import geopandas as gpd
import pandas as pd
import rasterio
import shapely
from rasterio.enums import Resampling
from scanning.scenes import make_scene

from pool_assets.project.ground import WGS84

_FLIGHTS = ("north.tif", "north_earlier.tif")


def write_mosaic(redlands: Path, folder: Path, copies: int, is_county: bool) -> None:
    """Writes `imagery/`, `addresses.csv`, `osm.gpkg` and, but for a county, `earlier/`.

    In a county only every tenth copy is settled. The others show north's blocks that have no pool,
    and have nothing on the map but one road across the county.
    """
    north, earlier = (Path(shutil.copy(redlands / name, folder)) for name in _FLIGHTS)
    north.chmod(0o644)
    with rasterio.open(north) as raster:
        (west, south, east, top), crs = raster.bounds, raster.crs
    homes = pd.read_csv(redlands / "addresses.csv", dtype=str).drop(columns="ID")
    points = gpd.points_from_xy(homes.pop("LON"), homes.pop("LAT"), crs=WGS84)
    layers = {"addresses": gpd.GeoDataFrame(homes, geometry=points)}
    layers |= {n: gpd.read_file(redlands / "osm.gpkg", layer=n) for n in ("buildings", "streets")}
    layers = {name: rows.to_crs(crs).cx[west:east, south:top] for name, rows in layers.items()}
    layers["streets"] = layers["streets"].clip((west, south, east, top), keep_geom_type=True)
    empty = _empty_land(redlands, folder) if is_county else north

    across, parts = math.ceil(math.sqrt(copies)), {name: [] for name in layers}
    for copy in range(copies):
        right, up = copy % across * (east - west), copy // across * (south - top)
        is_settled = not is_county or copy % 10 == 3
        shift, file = rasterio.Affine.translation(right, up), f"{copy:04}.tif"
        _place(north if is_settled else empty, folder / "imagery" / file, shift, is_county)
        if not is_county:
            _place(earlier, folder / "earlier" / file, shift, is_served=False)
        for name, rows in layers.items() if is_settled else ():
            moved = rows.set_geometry(rows.translate(right, up)).to_crs(WGS84)
            # With one postcode, each home would have far twins and go to review.
            moved = moved.assign(POSTCODE=10_000 + copy) if name == "addresses" else moved
            parts[name].append(moved)
    if is_county:
        ends = [(west + (east - west) * n, (south + top) / 2) for n in (0, across)]
        road = layers["streets"][:1].set_geometry([shapely.LineString(ends)], crs=crs)
        parts["streets"].append(road.to_crs(WGS84))
    homes = pd.concat(parts.pop("addresses"))
    homes = homes.assign(LON=homes.geometry.x.round(7), LAT=homes.geometry.y.round(7))
    homes.drop(columns="geometry").to_csv(folder / "addresses.csv", index=False)
    for name, frames in parts.items():
        pd.concat(frames).to_file(folder / "osm.gpkg", layer=name, use_arrow=True)


def _empty_land(redlands: Path, folder: Path) -> Path:
    path = make_scene("empty", redlands, folder, 1).source
    with rasterio.open(path, "r+") as raster:
        raster.build_overviews([2, 4, 8, 16], Resampling.average)
    return path


def _place(scene: Path, path: Path, shift: rasterio.Affine, is_served: bool) -> None:
    """A file on disk shares the scene's bytes, and a sidecar gives its place."""
    path.parent.mkdir(exist_ok=True)
    with rasterio.open(scene) as raster:
        place = shift @ raster.transform
    if is_served:
        with rasterio.open(shutil.copy(scene, path), "r+", IGNORE_COG_LAYOUT_BREAK="YES") as raster:
            raster.transform = place
    else:
        path.hardlink_to(scene)
        sidecar = f"<GeoTransform>{str(place.to_gdal())[1:-1]}</GeoTransform>"
        path.with_suffix(".tif.aux.xml").write_text(f"<PAMDataset>{sidecar}</PAMDataset>")
