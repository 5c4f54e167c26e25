"""Gathers shared and non-residential pools into properties, each with its own address."""

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pool_assets.addresses.normalising import address_key
from pool_assets.delivery.columns import PARTS
from pool_assets.delivery.households import REVIEWER_METHOD, in_street_order, one_row_each
from pool_assets.seasons.places import apart_by_key

# With no parcels, pools this close are one property's: a pool and its spa, say.
BESIDE_M = 40.0
# One number and street, or one parcel key, this far apart is a namesake.
WIDEST_PROPERTY_M = 1000.0
_ADDRESS = [*PARTS, "address_source", "address_id", "address_lon", "address_lat", "filled_parts"]


def name_properties(
    pools: pd.DataFrame, records: gpd.GeoDataFrame | None, parcels: pd.DataFrame | None
) -> pd.DataFrame:
    """Add `property_id`, and give the pools of a property its address in place of a resident's."""
    pools = pools.assign(property_id="")
    shared = pools[pools["destination"] == "shared"]
    if shared.empty:
        return pools
    shared = shared.assign(site=_site_key(shared))
    shared["property_id"] = shared["pool_id"].groupby(_properties(shared)).transform("min")
    own = _own_addresses(shared, records, parcels).loc[shared["property_id"]]
    for name in _ADDRESS:
        pools.loc[shared.index, name] = own[name].to_numpy()
    pools.loc[shared.index, "property_id"] = shared["property_id"]
    return pools


def gather_properties(pools: pd.DataFrame) -> pd.DataFrame:
    return in_street_order(one_row_each(pools[pools["destination"] == "shared"], "property_id"))


def _site_key(addresses: pd.DataFrame) -> pd.Series:
    no_unit = pd.Series("", addresses.index, dtype=str)
    key = address_key(addresses["number"], addresses["street"], no_unit)
    return key.mask(addresses["number"] == "", "")


def _properties(pools: pd.DataFrame) -> np.ndarray:
    """A number for each group of pools that a parcel, an address or nearness ties together."""

    def pairs(keys: pd.Series, reach_m: float) -> np.ndarray:
        rows = np.flatnonzero(keys != "")
        points = apart_by_key(pools, keys, reach_m)[rows]
        return rows[KDTree(points).query_pairs(reach_m, output_type="ndarray")]

    ties = np.vstack(
        [
            pairs(pools["parcel_key"], WIDEST_PROPERTY_M),
            pairs(pools["site"], WIDEST_PROPERTY_M),
            pairs(pools["property_type"].where(pools["parcel_key"] == "", ""), BESIDE_M),
        ]
    )
    graph = coo_array((np.ones(len(ties)), tuple(ties.T)), shape=(len(pools), len(pools)))
    return connected_components(graph, directed=False)[1]


def _own_addresses(
    pools: pd.DataFrame, records: gpd.GeoDataFrame | None, parcels: pd.DataFrame | None
) -> pd.DataFrame:
    """By property: a reviewer's choice, else the parcel's, else the one most records share."""
    offers = pools.assign(chosen=pools["link_method"] == REVIEWER_METHOD)
    lots = pools.loc[pools["parcel_key"] != "", ["parcel_key", "property_id"]].drop_duplicates()
    if records is not None and "parcel_key" in records:
        on_lots = records[records["parcel_key"].isin(lots["parcel_key"])].merge(lots)
        on_lots = pd.DataFrame(on_lots.filter([*_ADDRESS, "property_id"])).assign(
            address_lon=on_lots.geometry.x, address_lat=on_lots.geometry.y, filled_parts=""
        )
        offers = pd.concat([offers, on_lots.assign(site=_site_key(on_lots), chosen=False)])
    offers = offers.drop_duplicates(["property_id", "address_id", "site"]).reset_index(drop=True)
    alike = offers.groupby(["property_id", "site"])
    offers = offers.assign(
        named=offers["site"] != "",
        votes=alike["site"].transform("size"),
        whole=offers["unit"] == "",
    )
    order = ["chosen", "named", "votes", "whole", "link_confidence", "address_id"]
    own = offers.sort_values(order, ascending=False).drop_duplicates("property_id")
    # The town of the pools' own rows may have been filled in, where a record's is blank.
    towns = pools.sort_values("postcode").groupby("property_id").last().loc[own["property_id"]]
    own = own.set_index("property_id").assign(unit="")
    lacking = (own[["city", "postcode"]] == "").any(axis=1) & (towns["filled_parts"] != "")
    place = ["city", "region", "postcode", "filled_parts"]
    own.loc[lacking, place] = towns.loc[lacking, place]
    if parcels is not None and "site_street" in parcels:
        sites = lots.merge(parcels[["parcel_key", "site_number", "site_street"]])
        sites = sites[(sites["site_number"] != "") & (sites["site_street"] != "")]
        sites = sites[~sites["property_id"].isin(own.index[own["chosen"]])]
        sites = sites.drop_duplicates("property_id").set_index("property_id")
        own.loc[sites.index, ["number", "street"]] = sites[
            ["site_number", "site_street"]
        ].to_numpy()
    return own
