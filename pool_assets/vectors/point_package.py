"""A GeoPackage of points, written with SQLite alone because importing pyogrio imports pandas."""

import sqlite3
import struct
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from pool_assets.project.errors import InputError

_SCHEMA = """
PRAGMA application_id = 1196444487;
PRAGMA user_version = 10200;
PRAGMA journal_mode = OFF;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
    description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
    srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
    column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);
"""
_SQL_TYPES = {"f": "REAL", "i": "INTEGER", "u": "INTEGER", "b": "BOOLEAN"}
# The GeoPackage header (version 0, little-endian, no envelope, EPSG:4326), then a WKB point's.
_POINT_PREFIX = struct.pack("<2sBBiBI", b"GP", 0, 1, 4326, 1, 1)


def write_point_package(
    path: Path, lon: NDArray, lat: NDArray, columns: Mapping[str, NDArray]
) -> None:
    """Write a new file with one layer, named after it."""
    arrays = [np.asarray(values) for values in columns.values()]
    fields = "".join(
        f", {_quoted(name)} {_SQL_TYPES.get(values.dtype.kind, 'TEXT')}"
        for name, values in zip(columns, arrays, strict=True)
    )
    points = (_POINT_PREFIX + struct.pack("<dd", x, y) for x, y in zip(lon, lat, strict=True))
    table = _quoted(path.stem)
    try:
        with closing(sqlite3.connect(path)) as package, package:
            package.executescript(_SCHEMA)
            package.execute(
                "INSERT INTO gpkg_spatial_ref_sys VALUES ('WGS 84', 4326, 'EPSG', 4326, ?, NULL)",
                [CRS(4326).to_wkt("WKT1_GDAL")],
            )
            package.execute(
                "INSERT INTO gpkg_contents (table_name, identifier, data_type, srs_id) "
                "VALUES (?, ?, 'features', 4326)",
                [path.stem, path.stem],
            )
            package.execute(
                "INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', 'POINT', 4326, 0, 0)",
                [path.stem],
            )
            key = "fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"
            package.execute(f"CREATE TABLE {table} ({key}, geom POINT{fields})")
            package.executemany(
                f"INSERT INTO {table} VALUES (NULL, ?{', ?' * len(arrays)})",
                zip(points, *(values.tolist() for values in arrays), strict=True),
            )
    except sqlite3.Error as error:
        raise InputError(
            f"{path.name} could not be written ({error}). Check the free space and the name."
        ) from None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
