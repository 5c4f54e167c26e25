"""Tiles as a table, which is how a plan is stored between planning and scanning."""

from collections.abc import Sequence

import geopandas as gpd
from rasterio.windows import Window

from pool_assets.imagery.mosaic import Imagery
from pool_assets.imagery.tiles import Tile
from pool_assets.project.ground import WGS84


def tile_index(tiles: Sequence[Tile]) -> gpd.GeoDataFrame:
    """One row a tile. Its geometry is the ground that it owns: all its `footprint`, or a part."""
    rows = [
        {
            "tile_id": tile.tile_id,
            "source": tile.raster.label,
            "signature": tile.raster.signature,
            "date": tile.raster.date or "",
            "pixel_m": max(tile.raster.pixel_size_m),
            **tile.window.todict(),
            "overlapped": tile.owned is not None,
        }
        for tile in tiles
    ]
    ground = [tile.footprint if tile.owned is None else tile.owned for tile in tiles]
    footprints = gpd.GeoSeries([tile.footprint for tile in tiles], crs=WGS84)
    return gpd.GeoDataFrame(rows, geometry=ground, crs=WGS84).assign(footprint=footprints)


def indexed_tiles(index: gpd.GeoDataFrame, imagery: Imagery, pixel_m: float) -> list[Tile]:
    """The tiles of an index that was planned on this imagery at this resolution."""
    levels = (raster.at_resolution(pixel_m) for raster in imagery.rasters)
    rasters = {raster.signature: raster for raster in levels}
    return [
        Tile(
            row.tile_id,
            rasters[row.signature],
            Window(row.col_off, row.row_off, row.width, row.height),
            row.footprint,
            row.geometry if row.overlapped else None,
        )
        for row in index.itertuples()
    ]
