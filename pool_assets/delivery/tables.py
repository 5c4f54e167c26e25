"""Writes a delivery's tables as CSV, a workbook and a GeoPackage."""

from collections.abc import Mapping
from pathlib import Path

import geopandas as gpd
import pandas as pd

from pool_assets.delivery.columns import (
    CSV_NAMES,
    ROLL_NAME,
    chosen_parcel_columns,
    data_dictionary,
)
from pool_assets.delivery.store import GEOPACKAGE_NAME
from pool_assets.delivery.workbook import write_workbook
from pool_assets.project.ground import WGS84
from pool_assets.vectors.geopackage import add_layer
from pool_assets.vectors.write import write_csv


def write_tables(
    folder: Path, tables: Mapping[str, pd.DataFrame], shapes: Mapping[str, gpd.GeoDataFrame]
) -> None:
    dictionary = data_dictionary(chosen_parcel_columns(tables["pools"]), "roll" in tables)
    changes = tables["changes"]
    dropped = changes[~changes["change"].isin(["new", "unchanged"])]
    for table, name in CSV_NAMES.items():
        write_csv(tables[table], folder / name)
    homes = tables["homes"]
    write_csv(homes[homes["change"] == "new"], folder / "new_addresses.csv")
    write_csv(dictionary, folder / "data_dictionary.csv")
    sheets = {
        "Homes": homes,
        "Needs review": tables["needs_review"],
        "Shared and non-residential": tables["shared"],
        "No longer listed": dropped,
    }
    if "roll" in tables:
        write_csv(tables["roll"], folder / ROLL_NAME)
        roll = {"Tax roll": tables["roll"]}
        sheets = roll | sheets if homes.empty else sheets | roll
    write_workbook(sheets | {"Data dictionary": dictionary}, folder / "addresses.xlsx")

    package = folder / GEOPACKAGE_NAME
    listed = {name: table for name, table in tables.items() if name != "changes"}
    for layer, table in (listed | {"dropped": dropped}).items():
        points = gpd.points_from_xy(table["lon"], table["lat"], crs=WGS84)
        points[table["lon"].isna().to_numpy()] = None  # the roll's parcels outside the area
        add_layer(package, layer, gpd.GeoDataFrame(table, geometry=points), "Point")
    for layer, polygons in shapes.items():
        add_layer(package, layer, polygons, "MultiPolygon")
