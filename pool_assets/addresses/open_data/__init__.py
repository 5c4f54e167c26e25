"""Address data from Overture, OpenStreetMap or an ArcGIS layer, kept with its licence."""

from pool_assets.addresses.open_data.extracts import credits_of, local_sources, needs_download

__all__ = ["credits_of", "local_sources", "needs_download"]
