"""Links through parcels: the pool's lot, then that lot's address."""

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.lots import Lots
from pool_assets.addresses.linking.matches import NONE, SHARED_HOUSEHOLDS, Matches, ranks
from pool_assets.addresses.linking.plane import centres
from pool_assets.project.ground import Floats, earth_centred_m

LEAST_CHANCE = 0.01
# A parcel with this many pools and street numbers has been divided since it was mapped.
DIVIDED_POOLS = 4
DIVIDED_NUMBERS_A_POOL = (1, 8)


def link_by_parcel(pools: Floats, layers: AddressLayers, lots: Lots) -> Matches:
    """Matches for the pools that lie on a parcel. The others keep an empty `method`."""
    addresses = layers.addresses
    on_lot = lots.place_pools(pools)
    covered = on_lot.groupby("pool")["chance"].transform("sum") > 0.5
    on_lot = on_lot[covered & (on_lot["chance"] > LEAST_CHANCE)]
    main = on_lot[ranks(on_lot["pool"].to_numpy(), -on_lot["chance"].to_numpy()) == 0]
    matches = Matches.blank(len(pools))
    matches.parcel_under[main["pool"]] = main["lot"]
    members = lots.addresses_of(np.unique(on_lot["lot"]), main["lot"].to_numpy())
    members = members[members["belief"] > LEAST_CHANCE]
    residents = members[members["belief"] > 0.5]
    divided = _divided_lots(main["lot"], residents, addresses)
    main = main[~main["lot"].isin(divided)]
    on_lot = on_lot[on_lot["pool"].isin(main["pool"]) & ~on_lot["lot"].isin(divided)]

    matches.parcel[main["pool"]] = main["lot"]
    matches.method[main["pool"]] = "parcel"
    households = residents["lot"].value_counts().reindex(main["lot"], fill_value=0).to_numpy()
    is_common = lots.is_common_ground(main["lot"].to_numpy())
    matches.is_shared[main["pool"]] = (households >= SHARED_HOUSEHOLDS) | is_common
    largest = lots.largest_buildings(main["lot"].to_numpy(), layers.footprints())
    matches.building[main["pool"]] = largest

    options = _rank_options(on_lot.merge(members), pools, addresses)
    best, second = options[options["rank"] == 0], options[options["rank"] == 1]
    matches.address[best["pool"]] = best["address"]
    matches.confidence[best["pool"]] = best["confidence"]
    matches.method[best["pool"]] = best["method"]
    matches.runner_up[second["pool"]] = second["address"]
    matches.runner_up_confidence[second["pool"]] = np.minimum(
        second["confidence"], 1 - matches.confidence[second["pool"]]
    )
    matches.withdraw((matches.address != NONE) & (matches.confidence < 0.25))
    return matches


def _divided_lots(
    pool_lots: pd.Series, residents: pd.DataFrame, addresses: gpd.GeoDataFrame
) -> pd.Index:
    pools = pool_lots.value_counts()
    pools = pools[pools >= DIVIDED_POOLS]
    residents = residents[residents["lot"].isin(pools.index)]
    numbers = addresses["number"].iloc[residents["address"]].groupby(residents["lot"].to_numpy())
    numbers_a_pool = (numbers.nunique() / pools).dropna()
    return numbers_a_pool.index[numbers_a_pool.between(*DIVIDED_NUMBERS_A_POOL)]


def _rank_options(
    options: pd.DataFrame, pools: Floats, addresses: gpd.GeoDataFrame
) -> pd.DataFrame:
    """Likeliest first; among one lot's own addresses, the main house and then the nearest."""
    records = addresses.iloc[options["address"]]
    offset_m = earth_centred_m(*centres(records.geometry.to_numpy()).T) - earth_centred_m(
        *pools[options["pool"]].T
    )
    confidence = (options["chance"] * options["belief"]).to_numpy()
    is_annex = (records["unit"] != "") | records["number"].str.contains("/", regex=False)
    rank = ranks(
        options["pool"].to_numpy(),
        -np.where(options["belief"] > 0.98, options["chance"], confidence),
        is_annex.to_numpy(),
        np.linalg.norm(offset_m, axis=1).round(2),
        pd.factorize(records["address_id"], sort=True)[0],
    )
    return options.assign(confidence=confidence, rank=rank)
