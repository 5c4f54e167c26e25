"""A Nominatim server's `/reverse`."""

from typing import Any
from urllib.parse import urlsplit

from pool_assets.addresses.geocoders.service import Place, RefusalError
from pool_assets.http.cache import ByteCache
from pool_assets.http.client import Client, RequestError
from pool_assets.http.urls import fill_variables, identity_of, with_parameters
from pool_assets.project.settings.geocoder import GeocoderSettings
from pool_assets.project.settings.imagery import ImagerySettings

# The public server's policy for recurring jobs.
_PUBLIC_PER_SECOND = 4 / 60
_PUBLIC_DOMAINS = ("openstreetmap.org", "osm.org")
_COUNTRIES_WITH_STATE_CODES = ("us", "ca", "au")


class Nominatim:
    name = "nominatim"
    usd_per_request = 0.0

    def __init__(self, settings: GeocoderSettings) -> None:
        self._url = fill_variables(settings.nominatim_url or "")
        self.server = identity_of(self._url)
        self.keep_days = settings.keep_days
        self.requests_per_second = settings.requests_per_second or 1
        if (urlsplit(self._url).hostname or "").rstrip(".").endswith(_PUBLIC_DOMAINS):
            self.requests_per_second = min(self.requests_per_second, _PUBLIC_PER_SECOND)
        self.connections = 1 if self.requests_per_second <= 1 else 4
        # Pace and retries are left to the caller, which counts every request.
        unpaced = ImagerySettings(requests_per_second=1e4, retries=0, timeout_s=settings.timeout_s)
        self._client = Client(unpaced, ByteCache(None))

    def check_ready(self) -> None:
        """The settings have already checked the URL."""

    def reverse(self, lon: float, lat: float) -> list[Place]:
        base, mark, query = self._url.partition("?")
        url = f"{base.rstrip('/').removesuffix('/reverse')}/reverse{mark}{query}"
        asked = {"lat": f"{lat:.7f}", "lon": f"{lon:.7f}", "format": "jsonv2"}
        asked |= {"zoom": "18", "layer": "address", "addressdetails": "1"}
        try:
            reply = self._client.request(with_parameters(url, asked)).json()
            return _places(reply)
        except RequestError as error:
            wait = error.headers.get("Retry-After", "")
            raise RefusalError(
                f"{error}. Check nominatim_url, and the server's usage policy",
                passing=error.is_passing,
                wait_s=int(wait) if wait.isdigit() else 0,
            ) from None
        except (KeyError, TypeError, ValueError):
            raise RefusalError("its reply is not a geocoding result. Check nominatim_url") from None


def _places(reply: dict[str, Any]) -> list[Place]:
    if reply.get("error") == "Unable to geocode":
        return []
    if "error" in reply:
        raise RefusalError("it reported an error. Check the server's log")
    address = reply["address"]
    if not (address.get("house_number") and address.get("road")):
        return []
    region = address.get("state", "")
    if address.get("country_code") in _COUNTRIES_WITH_STATE_CODES:
        region = address.get("ISO3166-2-lvl4", "")[3:] or region
    towns = (address.get(kind) for kind in ("city", "town", "village", "hamlet", "municipality"))
    # An interpolated number comes as place=house on a way, and a mapped one on a node or building.
    interpolated = reply.get("type") in ("house", "houses") and reply.get("category") == "place"
    return [
        Place(
            number=address["house_number"],
            street=address["road"],
            unit="",
            city=next(filter(None, towns), ""),
            region=region,
            postcode=address.get("postcode", ""),
            lon=float(reply["lon"]),
            lat=float(reply["lat"]),
            exact=not interpolated or reply.get("osm_type") == "node",
        )
    ]
