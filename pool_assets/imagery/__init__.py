"""Aerial imagery from files and services, as 8-bit colour on each source's own grid."""

from pool_assets.imagery.mosaic import Imagery
from pool_assets.imagery.pixels import Pixels
from pool_assets.imagery.raster import Raster, Reader
from pool_assets.imagery.sources import open_imagery

__all__ = ["Imagery", "Pixels", "Raster", "Reader", "open_imagery"]
