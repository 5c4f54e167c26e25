"""Small neighbourhoods, laid out in metres east and north."""

import geopandas as gpd
import numpy as np
import shapely

from pool_assets.addresses.geocoders import geocode_links
from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking import link_pools
from pool_assets.project.ground import WGS84, local_crs, transformer
from pool_assets.project.settings.geocoder import GeocoderSettings

CRS = local_crs(-71.13, 42.35)
TWENTY_POOLS = [(100 * place, 0) for place in range(20)]


def degrees(places_m):
    return np.column_stack(transformer(CRS, WGS84).transform(*np.reshape(places_m, (-1, 2)).T))


def pools_at(places_m):
    ids = [f"p{row}" for row in range(len(places_m))]
    points = shapely.points(degrees(places_m))
    return gpd.GeoDataFrame({"pool_id": ids}, geometry=points, crs=WGS84)


def boxes(*bounds_m, **columns):
    shapes = [shapely.box(*bounds) for bounds in bounds_m]
    return gpd.GeoDataFrame(
        {"use": [""] * len(shapes), **columns}, geometry=shapes, crs=CRS
    ).to_crs(WGS84)


def geocode(project, url, places_m, layers=None, choices=None, **changes):
    """Every URL is the test's own, whichever provider is chosen."""
    values = {"provider": "google", "max_requests": 1000, "requests_per_second": 1000} | changes
    settings = GeocoderSettings(google_url=url, nominatim_url=url, **values)
    layers = layers or AddressLayers()
    links = link_pools(pools_at(places_m), layers, choices=choices or {})
    return geocode_links(links, layers, settings, project, choices=choices)
