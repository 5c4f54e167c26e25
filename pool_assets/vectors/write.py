"""Writing layers whole or not at all, in the format that the file's suffix names."""

import json
import math
import re
import sqlite3
import warnings
from collections.abc import Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_file
from pool_assets.project.ground import WGS84

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd

_DRIVERS = {".geojson": "GeoJSON", ".shp": "ESRI Shapefile", ".kml": "LIBKML"}
_WRITABLE = (".gpkg", *_DRIVERS, ".parquet", ".csv")
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?![\d.]*$)")
_QUOTED = re.compile(r'[",\r\n]')
_DEGREE_DECIMALS = 7


def check_output(path: Path) -> None:
    """Refuse a path that could not be written, before any long work."""
    if path.suffix.lower() not in _WRITABLE:
        raise InputError(f"{path} cannot be written. End its name in one of {', '.join(_WRITABLE)}")


def write_layer(
    frame: "gpd.GeoDataFrame",
    path: Path,
    *,
    layer: str | None = None,
    geometry_type: str | None = None,
) -> None:
    """A GeoPackage keeps its other layers. A CSV gets `lon` and `lat` in place of shapes."""
    path = Path(path)
    check_output(path)
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(frame, path)
        return
    with atomic_file(path) as scratch, warnings.catch_warnings():
        if suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
        elif suffix == ".gpkg":
            from pool_assets.vectors.geopackage import add_layer

            _copy_package(path, scratch)
            add_layer(scratch, layer or path.stem, frame, geometry_type)
        else:
            warnings.filterwarnings("ignore", "Column names longer|Normalized/laundered")
            _write_with_gdal(frame, scratch, layer or path.stem)


def _write_with_gdal(frame: "gpd.GeoDataFrame", path: Path, layer: str) -> None:
    from pyogrio.errors import DataLayerError, DataSourceError

    driver = _DRIVERS[path.suffix.lower()]
    try:
        frame.to_file(path, layer=layer, driver=driver, index=False)
    except (DataLayerError, DataSourceError) as error:
        raise InputError(
            f"{path.name} could not be written ({error}). Check the free space, or try .parquet"
        ) from None


def _copy_package(path: Path, scratch: Path) -> None:
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(scratch)) as new:
            old.backup(new)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} cannot be updated ({error}). Write to another file.") from None
    if path.with_name(f"{path.name}-wal").exists():
        raise InputError(f"{path} is open in another program. Close it, or write to another file.")


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """UTF-8 with commas. Text that a spreadsheet would run as a formula gets a leading `'`."""
    shapes = getattr(frame, "active_geometry_name", None)
    cells = {str(name): _column_cells(values) for name, values in frame.items() if name != shapes}
    if shapes and not {"lon", "lat"} <= set(cells):
        points = frame.geometry.representative_point().to_crs(WGS84)
        cells |= _cells(_degrees(points.x.to_numpy(), points.y.to_numpy()))
    _write_rows(Path(path), cells)


def write_points(path: Path, lon: NDArray, lat: NDArray, columns: Mapping[str, NDArray]) -> None:
    """Like `write_layer`, but CSV or GeoJSON does not wait for pandas to load."""
    path = Path(path)
    suffix = path.suffix.lower()
    lists = {name: _listed(values) for name, values in columns.items()}
    if suffix == ".csv":
        _write_rows(path, _cells(lists | _degrees(lon, lat)))
    elif suffix == ".geojson":
        _write_point_collection(path, _degrees(lon, lat), lists)
    else:
        import geopandas as gpd

        points = gpd.points_from_xy(lon, lat, crs=WGS84)
        frame = gpd.GeoDataFrame(dict(columns), geometry=points)
        write_layer(frame, path, geometry_type="Point")


def _degrees(lon: NDArray, lat: NDArray) -> dict[str, list[Any]]:
    pair = {"lon": lon, "lat": lat}
    return {name: _listed(np.round(values, _DEGREE_DECIMALS)) for name, values in pair.items()}


def _listed(values: NDArray) -> list[Any]:
    values = np.asarray(values)
    if values.dtype.kind != "f":
        return values.tolist()
    if values.dtype == np.float32:
        # Through text, so that 0.9 does not become 0.8999999761581421.
        values = values.astype(str).astype(float)
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _write_rows(path: Path, cells: Mapping[str, list[str]]) -> None:
    rows = chain([map(_cell, cells)], zip(*cells.values(), strict=True))
    with atomic_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines((",".join(row) or '""') + "\r\n" for row in rows)


def _column_cells(values: "pd.Series") -> list[str]:
    """Each distinct value is formatted once, which is several times quicker than `csv`."""
    if values.dtype == object:
        return list(map(_cell, values.where(values.notna(), None).tolist()))
    codes, distinct = values.array.factorize()
    return np.array([*map(_cell, distinct.tolist()), ""], object)[codes].tolist()


def _cells(columns: Mapping[str, list[Any]]) -> dict[str, list[str]]:
    return {name: list(map(_cell, values)) for name, values in columns.items()}


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value)
    text = "" if value is None else str(value)
    if isinstance(value, str) and _FORMULA.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


def _write_point_collection(
    path: Path, degrees: Mapping[str, list[Any]], columns: Mapping[str, list[Any]]
) -> None:
    features = [
        {
            "type": "Feature",
            "properties": dict(zip(columns, values, strict=True)),
            "geometry": {"type": "Point", "coordinates": [lon, lat]},
        }
        for lon, lat, *values in zip(*degrees.values(), *columns.values(), strict=True)
    ]
    with atomic_file(path) as scratch:
        text = json.dumps({"type": "FeatureCollection", "features": features})
        scratch.write_text(text + "\n", encoding="utf-8")
