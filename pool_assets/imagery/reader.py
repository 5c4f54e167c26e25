"""The former place of `Reader`."""

from pool_assets.imagery.raster import Reader

__all__ = ["Reader"]
