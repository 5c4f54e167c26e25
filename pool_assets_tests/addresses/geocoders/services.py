"""Loopback stand-ins for Google and Nominatim, which answer as their documentation says."""

import numpy as np
from scipy.spatial import KDTree

from pool_assets.project.ground import earth_centred_m
from pool_assets_tests.imagery.servers import json_reply

KEY = "AIzaSyNotARealKey-0123456789abcdefghijk"
GOOGLE_PATH = "/maps/api/geocode/json"


def component(kind, name, short_name=None):
    return {"long_name": name, "short_name": short_name or name, "types": [kind]}


def google_result(lon, lat, number="12", location_type="ROOFTOP", street="Elm Street"):
    parts = [
        component("street_number", number) if number else None,
        component("route", street, "Elm St") if street else component("plus_code", "8553+QX"),
        component("locality", "Allston"),
        component("administrative_area_level_1", "Massachusetts", "MA"),
        component("postal_code", "02134"),
    ]
    return {
        "address_components": list(filter(None, parts)),
        "geometry": {"location": {"lat": lat, "lng": lon}, "location_type": location_type},
        "place_id": "ChIJ",
        "types": ["street_address" if number else "route"],
    }


def google_status(status, message=None, results=()):
    said = {"error_message": message} if message else {}
    return json_reply({"results": list(results), "status": status, **said})


def nominatim_result(lon, lat, number="12", **changes):
    address = {
        "house_number": number,
        "road": "Elm Street",
        "town": "Allston",
        "state": "Massachusetts",
        "ISO3166-2-lvl4": "US-MA",
        "postcode": "02134",
        "country_code": "us",
    }
    result = {
        "place_id": 1,
        "osm_type": "way",
        "osm_id": 2,
        "lat": f"{lat:.7f}",
        "lon": f"{lon:.7f}",
        "category": "building",
        "type": "house",
        "place_rank": 30,
        "address": {name: value for name, value in address.items() if value},
    }
    return result | changes


class Gazetteer:
    """Answers with the nearest of some points. Each point's house number is its row plus one."""

    def __init__(self, points):
        self.points = np.asarray(points)
        self._tree = KDTree(earth_centred_m(*self.points.T))

    def _nearest(self, lon, lat):
        row = self._tree.query(earth_centred_m([float(lon)], [float(lat)]))[1][0]
        return *self.points[row].tolist(), str(row + 1)

    def google(self, request):
        if request.query["key"] != KEY:
            return google_status("REQUEST_DENIED", "The provided API key is invalid.")
        lon, lat, number = self._nearest(*request.query["latlng"].split(",")[::-1])
        street = google_result(lon, lat, None, "GEOMETRIC_CENTER")
        return google_status("OK", results=[street, google_result(lon, lat, number)])

    def nominatim(self, request):
        return json_reply(
            nominatim_result(*self._nearest(request.query["lon"], request.query["lat"]))
        )
