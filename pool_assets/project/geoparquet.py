"""Reading back the GeoParquet that this product stored."""

import json
from functools import lru_cache
from pathlib import Path

import geopandas as gpd
from pyarrow import parquet
from pyproj import CRS


def read_geoparquet(path: Path, columns: list[str] | None = None) -> gpd.GeoDataFrame:
    """As `geopandas.read_parquet`, most of whose time on a small table goes to parsing the CRS."""
    with parquet.ParquetFile(path) as file:
        geo = json.loads(file.schema_arrow.metadata[b"geo"])
        frame = file.read(columns, use_pandas_metadata=True).to_pandas()
    for name in geo["columns"].keys() & set(frame):
        crs = _crs(json.dumps(geo["columns"][name]["crs"]))
        frame[name] = gpd.GeoSeries.from_wkb(frame[name], crs=crs)
    return gpd.GeoDataFrame(frame, geometry=geo["primary_column"])


@lru_cache
def _crs(text: str) -> CRS | None:
    return None if text == "null" else CRS.from_json(text)
