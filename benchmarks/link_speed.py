"""Time linking 100,000 pools against a million addresses and parcels, beside one plain join.

python benchmarks/link_speed.py [--pools N] [--buildings]

The city is generated, so this says nothing of accuracy. Each row runs in a process of its own,
whose peak memory includes the inputs.
"""

import argparse
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking import link_pools
from pool_assets.addresses.records import COLUMNS

LOT_M = (20.0, 35.0)
STREET_M = 12.0
DEGREES_A_METRE = np.array([1 / 92_380, 1 / 110_920])


def city(pools: int, evidence: str) -> tuple[gpd.GeoDataFrame, AddressLayers]:
    """Ten lots a pool, back to back, in random order. Half the gates lie just off their lots."""
    random = np.random.default_rng(0)
    count = 10 * pools
    row, column = np.divmod(random.permutation(count), int(np.sqrt(2 * count)))
    west, south = column * LOT_M[0], row * LOT_M[1] + row // 2 * STREET_M

    def spots(across_m: np.ndarray | float, back_m: np.ndarray | float) -> np.ndarray:
        north = south + np.where(row % 2, LOT_M[1] - back_m, back_m)
        return np.column_stack([west + across_m, north]) * DEGREES_A_METRE + [-117, 34]

    def layer(shapes: np.ndarray, **columns: object) -> gpd.GeoDataFrame:
        return gpd.GeoDataFrame(columns, index=range(len(shapes)), geometry=shapes, crs=4326)

    ids = pd.Series(np.arange(count)).astype(str)
    text = dict.fromkeys(COLUMNS[:-1], "") | {
        "address_id": ids,
        "number": pd.Series(2 * column + row % 2).astype(str),
        "street": "Street " + pd.Series((row + 1) // 2).astype(str),
    }
    gates = spots(random.uniform(1, 19, count), random.choice([-0.2, 0.2], count))
    extra = {}
    if evidence == "parcels":
        lots = shapely.box(*spots(0, 0).T, *spots(*LOT_M).T)
        extra["parcels"] = layer(lots, parcel_key=ids, use="")
    if evidence.startswith("buildings"):
        extra["buildings"] = layer(shapely.box(*spots(3, 6).T, *spots(17, 18).T), use="")
    water = spots(random.uniform(3, 17, count), random.uniform(22, 32, count))[:pools]
    addresses = layer(shapely.points(spots(10, 12) if "roofs" in evidence else gates), **text)
    return layer(shapely.points(water)), AddressLayers(addresses, **extra)


def measure(pools: int, evidence: str) -> tuple[float, float, float, float]:
    """Seconds for the join and for linking, peak gigabytes, and the share linked."""
    found, layers = city(pools, evidence)
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):  # It warns of degrees, which are quickest.
        gpd.sjoin_nearest(found, layers.addresses.copy())
    joined = time.process_time()
    links = link_pools(found, layers)
    linked = time.process_time()
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return joined - started, linked - joined, peak_gb, (links["link_status"] == "linked").mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pools", type=int, default=100_000)
    parser.add_argument(
        "--buildings", action="store_true", help="add the slowest kinds of evidence"
    )
    arguments = parser.parse_args()
    print(f"{arguments.pools:,} pools, {10 * arguments.pools:,} addresses; CPU seconds\n")
    print("| Evidence | `sjoin_nearest` | `link_pools` | Ratio | Peak GB | Linked |")
    print("|---|---|---|---|---|---|")
    slowest = ["buildings, points on roofs", "buildings, points at gates"] * arguments.buildings
    for evidence in ("parcels", "points", *slowest):
        with ProcessPoolExecutor(1) as process:
            join, link, peak_gb, share = process.submit(measure, arguments.pools, evidence).result()
        print(
            f"| {evidence} | {join:.1f} | {link:.1f} | {link / join:.1f}× | {peak_gb:.1f} "
            f"| {share:.1%} |",
            flush=True,
        )
