"""The Google Geocoding API (v3)."""

import json
import os
from typing import Any

from pool_assets.addresses.geocoders.service import Place, RefusalError
from pool_assets.http.replies import Reply
from pool_assets.http.urls import with_path
from pool_assets.project.errors import InputError
from pool_assets.project.settings.geocoder import GeocoderSettings

KEY_VARIABLE = "GOOGLE_MAPS_API_KEY"
# The terms allow 30 days. The spare day is for the next run or schedule tick to delete them in.
LONGEST_KEEP_DAYS = 29
_PUBLIC_URL = "https://maps.googleapis.com"
_CITY_TYPES = ("postal_town", "locality", "sublocality_level_1", "administrative_area_level_3")
_STATUSES = {
    "OVER_QUERY_LIMIT": "its quota is spent. Wait, or raise the quota in the Google Cloud console",
    "OVER_DAILY_LIMIT": "its quota is spent, or the key has no billing. Check the Google Cloud "
    "console",
    "REQUEST_DENIED": f"it refused the key. Check {KEY_VARIABLE}, and that the Geocoding API is "
    "enabled for it",
}


class Google:
    name = "google"
    connections = 8
    advice = "Check the network, and any proxy in google_url"

    def __init__(self, settings: GeocoderSettings) -> None:
        self._url = settings.google_url or _PUBLIC_URL
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self.server = self.name
        self.requests_per_second = settings.requests_per_second or 25
        self.keep_days = min(settings.keep_days, LONGEST_KEEP_DAYS)
        self.usd_per_request = settings.usd_per_thousand / 1000

    def url(self, lon: float, lat: float) -> str:
        if not self._key.startswith("AIza"):
            raise InputError(
                f"Set the environment variable {KEY_VARIABLE} to a Google Maps API key, which "
                "starts with AIza."
            )
        asked = {"latlng": f"{lat:.7f},{lon:.7f}", "key": self._key}
        return with_path(self._url, "/maps/api/geocode/json", asked)

    def places(self, reply: Reply) -> list[Place]:
        answer = json.loads(reply.content)
        status, message = answer["status"], answer.get("error_message", "")
        if status in ("OK", "ZERO_RESULTS"):
            return list(filter(None, map(_place, answer.get("results", ()))))
        said = f"{status}: {message}".replace(self._key, "[key]").strip(": ")[:300]
        # One status covers both the rate limit, which passes, and the day's quota, which does not.
        is_rate_limit = status == "OVER_QUERY_LIMIT" and "daily" not in message
        raise RefusalError(
            f"{_STATUSES.get(status, 'it reported an error')} ({said})",
            429 if is_rate_limit else 500 if status == "UNKNOWN_ERROR" else reply.status,
        )


def _place(result: dict[str, Any]) -> Place | None:
    """Plus codes, bare streets and districts are `OK` results too, but cannot be mailed."""
    parts = {kind: part for part in result["address_components"] for kind in part["types"]}
    geometry = result["geometry"]
    if not {"street_number", "route"} <= parts.keys():
        return None
    if geometry["location_type"] not in ("ROOFTOP", "RANGE_INTERPOLATED"):
        return None

    def first(*kinds: str, spelling: str = "long_name") -> str:
        return next((parts[kind][spelling] for kind in kinds if kind in parts), "")

    return Place(
        number=first("street_number"),
        street=first("route"),
        unit=first("subpremise"),
        city=first(*_CITY_TYPES),
        region=first("administrative_area_level_1", spelling="short_name"),
        postcode=first("postal_code"),
        lon=float(geometry["location"]["lng"]),
        lat=float(geometry["location"]["lat"]),
        exact=geometry["location_type"] == "ROOFTOP",
    )
