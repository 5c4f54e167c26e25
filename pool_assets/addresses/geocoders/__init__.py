"""Addresses from Google or Nominatim, for users who choose one. See docs/geocoders.md."""

from pool_assets.addresses.geocoders.expiry import answers_expire_at, forget_expired, has_expired
from pool_assets.addresses.geocoders.links import GeocoderStoppedError, geocode_links

__all__ = [
    "GeocoderStoppedError",
    "answers_expire_at",
    "forget_expired",
    "geocode_links",
    "has_expired",
]
