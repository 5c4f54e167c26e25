"""Estimated plots against San Román's real parcels, and whether they help linking.

python benchmarks/outlines_plots.py
"""

from dataclasses import replace

import geopandas as gpd
import numpy as np
from link_towns import DATA, SAN_ROMAN, san_roman

from pool_assets.addresses.layers import AddressLayers, load_address_layers
from pool_assets.addresses.linking import link_pools
from pool_assets.evaluation.comparison import compare_polygons
from pool_assets.outlines.plots import as_parcels, estimate_plots

TOWN = DATA / "san_roman" / "town.gpkg"


def main() -> None:
    town = san_roman().with_noisy_pools(np.random.default_rng(0))
    places = town.pools["place"].to_numpy()
    pools = gpd.GeoDataFrame(
        geometry=gpd.points_from_xy(places.real, places.imag), crs=SAN_ROMAN.crs
    ).to_crs(4326)
    parcels = gpd.read_file(TOWN, layer="parcels")
    truth = parcels.iloc[np.unique(town.addresses["lot"])]
    scored = town.pools["lot"].isin(town.addresses["lot"]).to_numpy()
    full = load_address_layers(addresses=TOWN, buildings=TOWN)
    keyed = gpd.sjoin_nearest(
        full.addresses.to_crs(SAN_ROMAN.crs),
        gpd.read_file(TOWN, layer="addresses")[["geometry"]]
        .assign(lot=town.addresses["lot"])
        .to_crs(SAN_ROMAN.crs),
    )
    lot_of = keyed.groupby("address_id")["lot"].first()

    def right(layers: AddressLayers) -> str:
        links = link_pools(pools, layers)[scored]
        is_right = links["address_id"].map(lot_of) == town.pools["lot"][scored]
        sent = links["link_status"] == "linked"
        return f"{is_right.mean():.1%} | {(sent & ~is_right).sum()} of {sent.sum()}"

    streets = gpd.GeoDataFrame(geometry=town.streets, crs=SAN_ROMAN.crs).assign(name="", kind="")
    cases = {
        "Addresses": replace(full, buildings=None),
        "Addresses, buildings": full,
        "Addresses, buildings, streets": replace(full, streets=streets.to_crs(4326)),
    }
    print("| Inputs | Plot F1 | Median IoU | Right by plots | Wrong of those delivered", end=" ")
    print("| Right without | Wrong of those delivered |\n" + "|---" * 7 + "|")
    for name, layers in cases.items():
        plots = estimate_plots(layers)
        result = compare_polygons(plots[plots["address_id"] != ""], truth)
        iou = np.median(result.overlaps.best_iou())
        by_plots = right(as_parcels(layers, plots))
        print(f"| {name} | {result.score.f1:.3f} | {iou:.2f} | {by_plots} | {right(layers)} |")


if __name__ == "__main__":
    main()
