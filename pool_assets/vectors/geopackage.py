"""The one place where a GeoPackage is written."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from pool_assets.project.errors import InputError


def add_layer(
    package: Path, layer: str, frame: pd.DataFrame, geometry_type: str | None = None
) -> None:
    """Add or replace a layer, in place: write to an `atomic_file` or `atomic_folder`.

    `geometry_type`, such as "MultiPolygon", gives a layer its kind even when it is empty.
    """
    # The caller syncs the finished file, and discards one that failed.
    pyogrio.set_gdal_config_options({"OGR_SQLITE_SYNCHRONOUS": "OFF"})
    try:
        pyogrio.write_dataframe(
            frame.reset_index(drop=True),
            package,
            layer=layer,
            driver="GPKG",
            geometry_type=geometry_type,
            promote_to_multi=geometry_type.startswith("Multi") if geometry_type else None,
            use_arrow=True,
            # Version 1.2 opens without a warning in older releases of QGIS.
            dataset_options={} if package.exists() else {"VERSION": "1.2"},
            layer_options={"FID": _free_name("fid", frame.columns)},
        )
        # GDAL reports a full disk at closing only as a warning.
        table = layer.replace('"', '""')
        with closing(sqlite3.connect(package)) as database:
            [(row_count,)] = database.execute(f'SELECT count(*) FROM "{table}"')
        if row_count != len(frame):
            raise DataLayerError("some rows are missing")
    except (DataLayerError, DataSourceError, sqlite3.Error) as error:
        raise InputError(
            f"{package.name} could not be written ({error}). Is the disk full?"
        ) from None


def _free_name(name: str, taken: Sequence[str]) -> str:
    return _free_name(f"{name}_", taken) if name in map(str.lower, taken) else name
