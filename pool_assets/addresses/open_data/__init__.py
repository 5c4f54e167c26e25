"""Addresses, buildings and streets from OpenStreetMap or Overture, kept with their licences."""

from pool_assets.addresses.open_data.extracts import credits_of, fetch_extracts, local_sources

__all__ = ["credits_of", "fetch_extracts", "local_sources"]
