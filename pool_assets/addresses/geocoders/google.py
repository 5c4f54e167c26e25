"""The Google Geocoding API (v3), through the `googlemaps` client."""

import os
from functools import cached_property
from typing import Any

import requests

from pool_assets.addresses.geocoders.service import Place, RefusalError
from pool_assets.http.client import PASSING_STATUSES, muted_logs
from pool_assets.project.errors import InputError, require_extra
from pool_assets.project.settings.geocoder import GeocoderSettings

KEY_VARIABLE = "GOOGLE_MAPS_API_KEY"
# The terms allow 30 days. The spare day is for the next run or schedule tick to delete them in.
LONGEST_KEEP_DAYS = 29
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

    def __init__(self, settings: GeocoderSettings) -> None:
        self._settings = settings
        self.server = self.name
        self.requests_per_second = settings.requests_per_second or 25
        self.keep_days = min(settings.keep_days, LONGEST_KEEP_DAYS)
        self.usd_per_request = settings.usd_per_thousand / 1000

    def check_ready(self) -> None:
        require_extra("google", "The Google geocoder", "googlemaps")
        if not _key().startswith("AIza"):
            raise InputError(
                f"Set the environment variable {KEY_VARIABLE} to a Google Maps API key, which "
                "starts with AIza."
            )

    @cached_property
    def _client(self) -> Any:
        import googlemaps

        proxy = self._settings.google_url
        # The client's own limiter is not thread-safe and its retries would escape the cap, so the
        # limiter is set out of reach and the hook raises before it can retry.
        return googlemaps.Client(
            _key(),
            timeout=self._settings.timeout_s,
            queries_per_second=10_000,
            queries_per_minute=600_000,
            retry_over_query_limit=False,
            requests_kwargs={"hooks": {"response": _raise_for_status}, "allow_redirects": False},
            **({"base_url": proxy.rstrip("/")} if proxy else {}),
        )

    def reverse(self, lon: float, lat: float) -> list[Place]:
        from googlemaps import exceptions

        try:
            with muted_logs():
                results = self._client.reverse_geocode((lat, lon))
            return list(filter(None, map(_place, results)))
        except exceptions.ApiError as error:
            refusal = _explain_status(error.status, error.message or "")
        except exceptions.Timeout:
            silence = f"it was silent for {self._settings.timeout_s:g} s. Check the network"
            refusal = RefusalError(silence, passing=True)
        except exceptions.TransportError as error:
            refusal = _explain_transport(error)
        except (KeyError, TypeError, ValueError):
            refusal = RefusalError("its reply is not a geocoding result. Check any proxy")
        # Raised out here so that it is not chained to an error that quotes the key.
        raise refusal


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _raise_for_status(response: requests.Response, **_options: Any) -> None:
    response.raise_for_status()


def _explain_status(status: str, message: str) -> RefusalError:
    said = f"{status}: {message}".replace(_key(), "[key]").strip(": ")[:300]
    # One status covers both the rate limit, which passes, and the day's quota, which does not.
    passing = status == "UNKNOWN_ERROR" or (status == "OVER_QUERY_LIMIT" and "daily" not in message)
    return RefusalError(
        f"{_STATUSES.get(status, 'it reported an error')} ({said})", passing=passing
    )


def _explain_transport(error: Exception) -> RefusalError:
    response = getattr(getattr(error, "base_exception", None), "response", None)
    status = getattr(error if response is None else response, "status_code", None)
    if status is None:
        return RefusalError("the connection failed. Check the network", passing=True)
    return RefusalError(f"it answered HTTP {status}", passing=status in PASSING_STATUSES)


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
