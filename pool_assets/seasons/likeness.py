"""The former home of these names."""

from pool_assets.seasons.pictures import PIXEL_M, SIDE_PX

__all__ = ["PIXEL_M", "SIDE_PX"]
