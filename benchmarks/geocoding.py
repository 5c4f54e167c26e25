"""How often a geocoder gives the right house in San Román, by what is known of the houses.

python -m benchmarks.geocoding

The service is a loopback stand-in that answers with the town's nearest address, so this measures
the choice of question and the sorting of answers, not Google's or Nominatim's data.
"""

import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from benchmarks.link_towns import DATA, SAN_ROMAN, san_roman
from pool_assets.addresses.geocoders import geocode_links
from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.linking import link_pools
from pool_assets.project.folder import Project
from pool_assets.project.settings.geocoder import GeocoderSettings
from pool_assets_tests.addresses.geocoders.services import Gazetteer
from pool_assets_tests.imagery.servers import Server

FILE = DATA / "san_roman" / "town.gpkg"
EVIDENCE = {
    "nothing": {},
    "buildings": {"buildings": FILE},
    "parcels and buildings": {"parcels": FILE, "buildings": FILE},
}


def in_degrees(places: pd.Series) -> gpd.GeoSeries:
    xy = places.to_numpy()
    return gpd.GeoSeries.from_xy(xy.real, xy.imag, crs=SAN_ROMAN.crs).to_crs(4326)


def geocode(pools: gpd.GeoDataFrame, points: gpd.GeoSeries, files: dict) -> gpd.GeoDataFrame:
    layers = load_address_layers(**files)
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        server.routes["/reverse"] = Gazetteer(points.get_coordinates()).nominatim
        settings = GeocoderSettings(
            provider="nominatim", nominatim_url=server.url, requests_per_second=1000
        )
        return geocode_links(link_pools(pools, layers), layers, settings, Project(Path(folder)))


def main() -> None:
    town = san_roman().with_noisy_pools(np.random.default_rng(0))
    scored = town.pools["lot"].isin(town.addresses["lot"])
    pools = gpd.GeoDataFrame(geometry=in_degrees(town.pools["place"]))
    print("| Service's points | Known | Answers right | Delivered | Delivered right | Stated |")
    print("|---|---|---|---|---|---|")
    for placement, variant in (("on roofs", town.with_addresses_on_roofs()), ("at gates", town)):
        for known, files in EVIDENCE.items():
            links = geocode(pools, in_degrees(variant.addresses["place"]), files)[scored]
            rows = links["number"].replace("", "0").astype(int) - 1
            right = rows.map(town.addresses["lot"]) == town.pools["lot"][scored]
            linked = links["link_status"] == "linked"
            shares = (right[rows >= 0], linked, right[linked], links["link_confidence"][linked])
            cells = " | ".join(f"{share.mean():.1%}" for share in shares)
            print(f"| {placement} | {known} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
