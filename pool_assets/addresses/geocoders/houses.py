"""Which house to ask about: a geocoder gives the nearest address, often not the pool's own."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking import link_pools
from pool_assets.addresses.linking.plane import rough_areas_m2
from pool_assets.addresses.records import inner_points, no_records
from pool_assets.project.ground import WGS84
from pool_assets.project.settings.linking import LinkingSettings

# Smaller footprints are sheds and garages.
LEAST_HOUSE_M2 = 60


def find_houses(layers: AddressLayers) -> gpd.GeoDataFrame:
    """A point on each house, with its `ground`: its parcel if known, else its footprint.

    A parcel has one house, its largest building, or stands in for it if it shows none.
    """
    footprints = layers.footprints()
    uses = "" if layers.buildings is None else layers.buildings["use"].to_numpy()
    houses = pd.DataFrame({"point": inner_points(footprints), "ground": footprints})
    houses = houses.assign(use=uses, parcel_key="", area_m2=rough_areas_m2(footprints))
    houses = houses[houses["area_m2"] >= LEAST_HOUSE_M2].sort_values("area_m2", ascending=False)
    if layers.parcels is not None:
        lots = layers.parcels.geometry.to_numpy()
        house, lot = layers.parcels.sindex.query(houses["point"].to_numpy(), predicate="within")
        built, largest = np.unique(lot, return_index=True)
        on_lots = layers.parcels[["parcel_key", "use"]].assign(
            point=inner_points(lots), ground=lots
        )
        for column in ("point", "use"):
            values = on_lots[column].to_numpy(object, copy=True)
            values[built] = houses[column].to_numpy()[house[largest]]
            on_lots[column] = values
        houses = pd.concat([on_lots, houses.drop(houses.index[house])])
    houses = houses.reset_index(drop=True)
    columns = houses[["parcel_key", "use"]].astype("str")
    ground = gpd.GeoSeries(houses["ground"].to_numpy(object), crs=WGS84)
    points = gpd.GeoSeries(houses["point"].to_numpy(object), crs=WGS84)
    return gpd.GeoDataFrame(columns.assign(ground=ground), geometry=points)


def link_to_houses(
    links: gpd.GeoDataFrame,
    houses: gpd.GeoDataFrame,
    layers: AddressLayers,
    settings: LinkingSettings,
) -> pd.DataFrame:
    """Each pool's `house` (a row of `houses`, or -1), found by giving every house a number."""
    numbers = houses.index.astype("str")
    records = houses.reindex(columns=no_records().columns, fill_value="")
    records = records.assign(address_id=numbers, number=numbers)
    pools = links[[links.active_geometry_name]]
    found = link_pools(pools, replace(layers, addresses=records), settings)
    return found.assign(house=found["address_id"].replace("", "-1").astype(int))
