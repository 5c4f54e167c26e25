"""OpenStreetMap through the Overpass API, which has no paging: the area is asked for in cells."""

import json
import math
import os
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from pool_assets.addresses.open_data.download import Download, patient_client
from pool_assets.addresses.records import inner_points
from pool_assets.http.client import Client, RequestError
from pool_assets.http.urls import with_parameters
from pool_assets.project.errors import LimitError, ServiceError
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import WGS84, Bounds, area_km2
from pool_assets.project.progress import progress_bar

URL_VARIABLE = "POOL_ASSETS_OVERPASS_URL"
PUBLIC_URL = "https://overpass-api.de/api/interpreter"
# Suburbs of this size come near the gigabyte a day that the public server asks users to stay under.
PUBLIC_LIMIT_KM2 = 1_000
REQUESTS_PER_SECOND = 1.0
_CELL_DEGREES = 0.03
_MOST_SPLITS = 3
_QUERY_TIMEOUT_S = 120
_QUERY = (
    "[out:json][timeout:{timeout}][bbox:{south:.6f},{west:.6f},{north:.6f},{east:.6f}];"
    '(nwr["addr:housenumber"];way["building"];relation["building"];way["highway"];);out geom qt;'
)
_TOO_BIG = ("timed out", "out of memory", "over the limit")
_ADDRESS_TAGS = ("housenumber", "street", "unit", "city", "state", "postcode")
_USE_TAGS = ("amenity", "tourism", "leisure")
_UNBUILT = ("proposed", "construction", "abandoned", "razed", "no")
_CREDIT = "© OpenStreetMap contributors, under the Open Database Licence (ODbL)."
_TERMS = (
    "https://www.openstreetmap.org/copyright\nhttps://opendatacommons.org/licenses/odbl/1-0/\n\n"
    "Credit OpenStreetMap wherever this data is used. A database derived from it that you use "
    "publicly must be offered under the same licence."
)
Element = dict[str, Any]


def download(bounds: Bounds, unfinished: Path) -> Download:
    """Replies wait in `unfinished`, so a download that is stopped resumes."""
    url = os.environ.get(URL_VARIABLE) or PUBLIC_URL
    if url == PUBLIC_URL and (km2 := area_km2(shapely.box(*bounds))) > PUBLIC_LIMIT_KM2:
        raise LimitError(
            f"The area covers {km2:,.0f} km², and the limit for the public Overpass server is "
            f"{PUBLIC_LIMIT_KM2:,} km². Use overture, or set {URL_VARIABLE} to your own server."
        )
    # A request may queue for 15 s before its own time starts.
    client = patient_client(REQUESTS_PER_SECOND, _QUERY_TIMEOUT_S + 30, unfinished)
    west, south, east, north = bounds
    cells = _cells(bounds, *(math.ceil(d / _CELL_DEGREES) for d in (east - west, north - south)))
    rows: dict[str, dict[str, dict]] = {"addresses": {}, "buildings": {}, "streets": {}}
    editions = []
    for cell in progress_bar(cells, "OpenStreetMap", unit="cell"):
        for page in _pages(client, url, cell):
            editions.append(page.get("osm3s", {}).get("timestamp_osm_base", ""))
            for element in page["elements"]:
                # A way that crosses cells comes whole with each.
                name = f"{element['type']}/{element['id']}"
                for role, row in _rows(element):
                    rows[role][name] = {"osm_id": name, **row}
    layers = {
        role: gpd.GeoDataFrame([found[name] for name in sorted(found)], crs=WGS84)
        for role, found in rows.items()
        if found
    }
    if "addresses" in layers:
        layers["addresses"] = _as_points(layers["addresses"])
    return Download(layers, min(editions), _CREDIT, _TERMS)


def _cells(bounds: Bounds, across: int, down: int) -> list[Bounds]:
    columns = pairwise(np.linspace(bounds[0], bounds[2], across + 1).tolist())
    rows = pairwise(np.linspace(bounds[1], bounds[3], down + 1).tolist())
    return [(west, south, east, north) for (west, east), (south, north) in product(columns, rows)]


def _pages(client: Client, url: str, cell: Bounds, splits: int = 0) -> Iterator[dict[str, Any]]:
    sides = dict(zip(("west", "south", "east", "north"), cell, strict=True))
    query = _QUERY.format(timeout=_QUERY_TIMEOUT_S, **sides)
    if kept := client.cache.get(fingerprint(query)):
        yield json.loads(kept)
        return
    try:
        reply = client.request(with_parameters(url, {"data": query}))
        page = reply.json()
        # A query that is cut short still comes as HTTP 200, with part of the data and a remark.
        if "error" in page.get("remark", "") or "elements" not in page:
            raise RequestError(page.get("remark", "the reply has no elements")[:200])
    except RequestError as error:
        if splits == _MOST_SPLITS or not any(words in str(error) for words in _TOO_BIG):
            raise ServiceError(
                f"OpenStreetMap could not be downloaded from Overpass: {error}. Try again, which "
                f"resumes the download, or set {URL_VARIABLE} to another server."
            ) from None
        for quarter in _cells(cell, 2, 2):
            yield from _pages(client, url, quarter, splits + 1)
    else:
        client.cache.put(fingerprint(query), reply.content)
        yield page


def _rows(element: Element) -> Iterator[tuple[str, dict[str, Any]]]:
    tags, shape = element.get("tags", {}), _shape(element)
    if shape.is_empty:
        return
    is_road = element["type"] == "way" and tags.get("highway", "no") not in _UNBUILT
    if is_road and tags.get("area") != "yes":
        yield "streets", {"name": tags.get("name"), "highway": tags["highway"], "geometry": shape}
        return
    if element["type"] != "node" and not (area := shapely.build_area(shape)).is_empty:
        shape = area
    uses = [*map(tags.get, _USE_TAGS), "shop" * ("shop" in tags), tags.get("building")]
    use = next(filter(None, uses), "")
    if tags.get("building", "no") != "no" and shapely.get_dimensions(shape) == 2:
        yield "buildings", {"use": use, "geometry": shape}
    if "addr:housenumber" in tags:
        address = {f"addr:{tag}": tags.get(f"addr:{tag}", "") for tag in _ADDRESS_TAGS}
        address["addr:street"] = address["addr:street"] or tags.get("addr:place", "")
        address["addr:state"] = address["addr:state"] or tags.get("addr:province", "")
        yield "addresses", {**address, "use": use, "geometry": shape}


def _shape(element: Element) -> shapely.Geometry:
    if element["type"] == "node":
        return shapely.Point(element["lon"], element["lat"])
    members = (m for m in element.get("members", []) if m["role"] in ("outer", "inner", "outline"))
    ways = [element] if element["type"] == "way" else members
    lines = [[(p["lon"], p["lat"]) for p in way.get("geometry", []) if p] for way in ways]
    lines = [line for line in lines if len(line) > 1]
    return shapely.LineString(lines[0]) if len(lines) == 1 else shapely.MultiLineString(lines)


def _as_points(addresses: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A door that repeats its building's address is not a second household."""
    shapes = addresses.geometry.to_numpy()
    text = addresses[[f"addr:{tag}" for tag in _ADDRESS_TAGS[:3]]].to_numpy()
    outer, inner = addresses.sindex.query(shapes, predicate="intersects")
    dimensions = shapely.get_dimensions(shapes)
    same = (text[outer] == text[inner]).all(axis=1) & (dimensions[outer] > dimensions[inner])
    return addresses.set_geometry(inner_points(shapes), crs=WGS84).drop(index=inner[same])
