"""A Nominatim server's `/reverse`."""

from typing import Any
from urllib.parse import urlsplit

from pool_assets.addresses.geocoders.service import Place, RefusalError
from pool_assets.http.replies import Reply
from pool_assets.http.urls import fill_variables, identity_of, with_path
from pool_assets.project.settings.geocoder import GeocoderSettings

# The public server's policy for recurring jobs.
_PUBLIC_PER_SECOND = 4 / 60
_PUBLIC_DOMAINS = ("openstreetmap.org", "osm.org")
_COUNTRIES_WITH_STATE_CODES = ("us", "ca", "au")
_TOWNS = ("city", "town", "village", "hamlet", "municipality")
# Australian mail goes to a suburb or locality. `city` there is the whole metropolis or council.
_AUSTRALIAN_LOCALITIES = ("suburb", "village", "town", "hamlet", "city_district", *_TOWNS)


class Nominatim:
    name = "nominatim"
    usd_per_request = 0.0
    advice = "Check nominatim_url, and the server's usage policy"

    def __init__(self, settings: GeocoderSettings) -> None:
        self._url = fill_variables(settings.nominatim_url or "")
        self.server = identity_of(self._url)
        self.keep_days = settings.keep_days
        self.requests_per_second = settings.requests_per_second or 1
        if (urlsplit(self._url).hostname or "").rstrip(".").endswith(_PUBLIC_DOMAINS):
            self.requests_per_second = min(self.requests_per_second, _PUBLIC_PER_SECOND)
        self.connections = 1 if self.requests_per_second <= 1 else 4

    def url(self, lon: float, lat: float) -> str:
        asked = {"lat": f"{lat:.7f}", "lon": f"{lon:.7f}", "format": "jsonv2"}
        asked |= {"zoom": "18", "layer": "address", "addressdetails": "1"}
        return with_path(self._url, "/reverse", asked)

    def places(self, reply: Reply) -> list[Place]:
        answer = reply.json()
        if answer.get("error") == "Unable to geocode":
            return []
        if "error" in answer:
            raise RefusalError("it reported an error. Check the server's log", reply.status)
        return _places(answer)


def _places(reply: dict[str, Any]) -> list[Place]:
    address = reply["address"]
    if not (address.get("house_number") and address.get("road")):
        return []
    region, country = address.get("state", ""), address.get("country_code")
    if country in _COUNTRIES_WITH_STATE_CODES:
        region = address.get("ISO3166-2-lvl4", "")[3:] or region
    towns = map(address.get, _AUSTRALIAN_LOCALITIES if country == "au" else _TOWNS)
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
