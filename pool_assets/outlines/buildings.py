"""Building footprints from imagery."""

from typing import Any

import geopandas as gpd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.sweep import sweep


def find_buildings(
    imagery: Imagery,
    boundary: shapely.Geometry | None = None,
    model: Outliner | None = None,
    **options: Any,
) -> gpd.GeoDataFrame:
    """Footprints with `score` and `area_m2`, by the shipped model unless another is given."""
    return sweep(imagery, model or Outliner.load("buildings"), boundary, **options)
