"""What becomes of Redlands' labelled pools, and how often a missing address leads to a wrong one.

python benchmarks/link_redlands.py [north|east]

Redlands has no answer key. A pool's own address is taken to be the one that it is delivered to
with buildings and streets.
"""

import sys
import time
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from link_accuracy import print_table
from link_towns import DATA

from pool_assets.addresses.layers import AddressLayers, load_address_layers
from pool_assets.addresses.linking import link_pools
from pool_assets.imagery import open_imagery
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.near_pools import buildings_near

FOLDER = DATA / "redlands"
UTM = 32611
HOUSE_M2 = 100


def load(part: str) -> tuple[gpd.GeoDataFrame, AddressLayers]:
    pools = gpd.read_file(FOLDER / f"{part}_pools.geojson")
    return pools, load_address_layers(
        addresses=FOLDER / "addresses.csv",
        buildings=f"{FOLDER / 'osm.gpkg'}:buildings",
        streets=f"{FOLDER / 'osm.gpkg'}:streets",
        within=shapely.box(*pools.total_bounds),
    )


def blocks_of(pools: gpd.GeoDataFrame, layers: AddressLayers) -> list[np.ndarray]:
    """The street block of each pool, and of each address."""
    streets = layers.streets[~layers.streets["kind"].isin(["service", "path", "track"])]
    lines = shapely.get_parts(streets.to_crs(UTM).union_all())
    blocks = shapely.STRtree(shapely.get_parts(shapely.polygonize(lines)))
    return [blocks.nearest(f.to_crs(UTM).centroid.to_numpy()) for f in (pools, layers.addresses)]


def has_addressed_house(pools: gpd.GeoDataFrame, layers: AddressLayers) -> np.ndarray:
    """Whether the house nearest each pool has an address on it. The linker has no say in this."""
    houses = layers.buildings.to_crs(UTM).geometry.to_numpy()
    houses = shapely.STRtree(houses[shapely.area(houses) >= HOUSE_M2])
    addressed = houses.query(layers.addresses.to_crs(UTM).geometry.to_numpy(), "dwithin", 3)[1]
    return np.isin(houses.nearest(pools.to_crs(UTM).centroid.to_numpy()), addressed)


def is_delivered(links: pd.DataFrame) -> pd.Series:
    return links["link_status"].eq("linked") & links["property_type"].eq("home")


def footprints(part: str, pools: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    imagery, started_s = open_imagery(str(FOLDER / f"{part}.tif")), time.process_time()
    found, windows = buildings_near(imagery, pools, Outliner.load("buildings"))
    cpu_s = time.process_time() - started_s
    print(f"\n{len(found)} footprints in {len(windows)} windows took {cpu_s:.0f} CPU seconds.")
    return found[["geometry"]].assign(use="")


def main(part: str) -> None:
    pools, full = load(part)
    block, address_block = blocks_of(pools, full)
    best = link_pools(pools, full)
    homes = np.isin(block, address_block) & best["property_type"].isin(["home", "unknown"])
    print(f"{homes.sum()} of {len(pools)} pools are homes' in blocks that have addresses.")
    outcome = best["review_reason"].replace("", "Delivered")[homes]
    addressed = pd.Series(has_addressed_house(pools, full), name="The nearest house has an address")
    print(pd.crosstab(outcome, addressed[homes], margins=True).to_string())
    share = is_delivered(best)[homes & addressed].mean()
    print(f"{share:.1%} of those with such a house are delivered.")

    own_id = best["address_id"][is_delivered(best)]
    own = pd.Index(full.addresses["address_id"]).get_indexer(own_id)
    row = np.arange(len(full.addresses))
    turns = {"Own address missing": (row % 10, 10), "Block missing": (address_block % 5, 5)}
    found = footprints(part, pools)
    rows = []
    for name, layers in {
        "buildings, streets": full,
        "buildings": replace(full, streets=None),
        "footprints found, streets": replace(full, buildings=found),
        "footprints found": replace(full, buildings=found, streets=None),
        "streets": replace(full, buildings=None),
        "points alone": replace(full, buildings=None, streets=None),
    }.items():
        links = link_pools(pools, layers)
        sent = is_delivered(links)
        result = {
            "Evidence": name,
            "Pools": str(sent[homes].sum()),
            "Delivered": sent[homes].mean(),
            "To the same address": (links["address_id"][own_id.index] == own_id)[sent].mean(),
        }
        for title, (turn_of, count) in turns.items():
            mailed = []
            for turn in range(count):
                holed = replace(layers, addresses=layers.addresses[turn_of != turn])
                lost = own_id.index[turn_of[own] == turn]
                mailed += list(is_delivered(link_pools(pools, holed))[lost])
            result[title] = np.mean(mailed)
        rows.append(result)
    print_table("With less evidence", rows)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "north")
