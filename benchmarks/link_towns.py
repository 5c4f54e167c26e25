"""The real town on which linking is scored."""

import os
from pathlib import Path

import numpy as np

from pool_assets.addresses.linking.plane import Plane
from pool_assets.addresses.linking.training.towns import POOL_NOISE_M, Town, read_town

__all__ = ["DATA", "POOL_NOISE_M", "SAN_ROMAN", "san_roman"]

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))
SAN_ROMAN = Plane.around(np.array([[-4.71, 40.025]]))


def san_roman() -> Town:
    return read_town(DATA / "san_roman" / "town.gpkg", "true_parcel_id", SAN_ROMAN)
