"""Writes the generated town as the files that an analyst would bring."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import geopandas as gpd
import numpy as np
import rasterio
from numpy.typing import NDArray

from pool_assets.demo.canvas import Canvas
from pool_assets.demo.layout import Rows, lay_out_town
from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_file
from pool_assets.project.ground import WGS84

PIXEL_M = 0.3
SMALLEST_M, LARGEST_M = 300, 3000
# Open Pacific, so that no real home can be taken for one of these.
CRS, WEST_M, NORTH_M = "EPSG:32610", 400_000.0, 3_600_000.0


@dataclass(frozen=True)
class Town:
    """The town's files. `truth` has each pool's outline, address and kind of property."""

    imagery: Path
    addresses: Path
    parcels: Path
    buildings: Path
    streets: Path
    truth: Path

    @classmethod
    def at(cls, folder: Path) -> Self:
        layers = (folder / f"{name}.gpkg" for name in ("parcels", "buildings", "streets", "truth"))
        return cls(folder / "imagery.tif", folder / "addresses.csv", *layers)


def write_town(folder: Path, *, seed: int = 7, size_m: float = 600, quirks: bool = False) -> Town:
    """Draw a square town. It always has flats, a school and a block with no addresses.

    `quirks` adds what a model from elsewhere gets wrong: murky pools and turquoise awnings.
    `truth` is written last, so a town that has it is whole.
    """
    if not SMALLEST_M <= size_m <= LARGEST_M:
        raise InputError(f"A town is {SMALLEST_M} to {LARGEST_M} m wide, not {size_m:g} m.")
    side_px = round(size_m / PIXEL_M)
    layout = lay_out_town(Canvas(side_px, side_px, PIXEL_M, seed), size_m, quirks)
    town = Town.at(Path(folder))
    tags = {"GENERATED": f"A made-up town, drawn by pool-assets from seed {seed}. None is real."}
    _write_imagery(town.imagery, layout.canvas.photograph(), tags)

    addresses = _on_earth(layout.addresses)
    table = addresses.get_coordinates().round(7).set_axis(["lon", "lat"], axis=1)
    table = table.join(addresses[["number", "street", "unit", "city", "region", "postcode"]])
    with atomic_file(town.addresses) as scratch:
        table.rename(columns=str.upper).to_csv(scratch, index=False)
    for path, rows in (
        (town.parcels, layout.parcels),
        (town.buildings, layout.buildings),
        (town.streets, layout.streets),
        (town.truth, layout.pools),
    ):
        with atomic_file(path) as scratch:
            _on_earth(rows).to_file(scratch, dataset_metadata=tags)
    return town


def _on_earth(rows: Rows) -> gpd.GeoDataFrame:
    frame = gpd.GeoDataFrame(rows, crs=CRS)
    return frame.set_geometry(frame.affine_transform([1, 0, 0, -1, WEST_M, NORTH_M])).to_crs(WGS84)


def _write_imagery(path: Path, picture: NDArray[np.uint8], tags: dict[str, str]) -> None:
    profile = {
        "driver": "COG",
        "compress": "JPEG",
        "quality": 90,
        "overview_resampling": "average",
        "crs": CRS,
        "transform": rasterio.Affine(PIXEL_M, 0, WEST_M, 0, -PIXEL_M, NORTH_M),
        "height": picture.shape[0],
        "width": picture.shape[1],
        "count": 3,
        "dtype": "uint8",
    }
    with atomic_file(path) as scratch, rasterio.open(scratch, "w", **profile) as raster:
        raster.write(picture.transpose(2, 0, 1))
        raster.update_tags(**tags)
