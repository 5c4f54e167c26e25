"""Address data from Overture, OpenStreetMap or an ArcGIS layer, kept with its licence."""

from pool_assets.addresses.open_data.extracts import credits_of, fetch_extracts, local_sources

__all__ = ["credits_of", "fetch_extracts", "local_sources"]
