"""OpenStreetMap through the Overpass API, which has no paging: the area is asked for in cells."""

import logging
import math
import os
import re
import time
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from pool_assets.addresses.open_data.download import Download, Page, fetch_page
from pool_assets.addresses.open_data.osm_tags import CREDIT, TERMS, Element, osm_layers
from pool_assets.http.client import Policy
from pool_assets.http.replies import Reply, RequestError
from pool_assets.http.urls import with_parameters
from pool_assets.project.errors import LimitError, ServiceError
from pool_assets.project.ground import Bounds, area_km2
from pool_assets.project.progress import progress_bar

log = logging.getLogger(__name__)
URL_VARIABLE = "POOL_ASSETS_OVERPASS_URL"
PUBLIC_URL = "https://overpass-api.de/api/interpreter"
# Suburbs of this size come near the gigabyte a day that the public server asks users to stay under.
PUBLIC_LIMIT_KM2 = 1_000
_QUERY_TIMEOUT_S = 120
# The server's rules ask for 30 s after a 429. It also refuses the fourth identical query within
# the query's timeout, and 45 s keeps clear of that. A request may queue for 15 s before it starts.
POLICY = Policy(1, connections=1, retries=6, timeout_s=_QUERY_TIMEOUT_S + 30, least_pause_s=45)
_CELL_DEGREES = 0.03
_MOST_SPLITS = 3
_QUERY = (
    "[out:json][timeout:{timeout}][bbox:{south:.6f},{west:.6f},{north:.6f},{east:.6f}];"
    '(nwr["addr:housenumber"];nwr["addr:housename"];way["building"];relation["building"];'
    'way["highway"];);out geom qt;'
)
_TOO_BIG = ("timed out", "out of memory", "over the limit")
_BUSY = re.compile(rb"Dispatcher_Client::\w+::(duplicate_query|rate_limited|timeout)")


def download(bounds: Bounds, unfinished: Path, last_try: Path) -> Download:
    """`last_try` is a file that all downloads share. It stays if one ends badly, by Ctrl-C too."""
    url = os.environ.get(URL_VARIABLE) or PUBLIC_URL
    if url == PUBLIC_URL and (km2 := area_km2(shapely.box(*bounds))) > PUBLIC_LIMIT_KM2:
        raise LimitError(
            f"The area covers {km2:,.0f} km², and the limit for the public Overpass server is "
            f"{PUBLIC_LIMIT_KM2:,} km². Use overture, or a downloaded .osm.pbf file."
        )
    if last_try.exists():
        since_s = max(time.time() - last_try.stat().st_mtime, 0)
        if (pause_s := POLICY.least_pause_s - since_s) > 0:
            log.info("waiting %.0f s for Overpass, as the last download did not finish", pause_s)
            time.sleep(pause_s)
    west, south, east, north = bounds
    cells = _cells(bounds, *(math.ceil(d / _CELL_DEGREES) for d in (east - west, north - south)))
    editions = []

    def elements() -> Iterator[Element]:
        for cell in progress_bar(cells, "OpenStreetMap", unit="cell"):
            for page in _pages(url, cell, unfinished):
                editions.append(page.get("osm3s", {}).get("timestamp_osm_base", ""))
                for item in page["elements"]:
                    yield f"{item['type']}/{item['id']}", item.get("tags", {}), _shape(item)

    try:
        layers = osm_layers(elements())
    finally:
        last_try.touch()
    last_try.unlink()
    return Download(layers, min(editions), CREDIT, TERMS)


def _cells(bounds: Bounds, across: int, down: int) -> list[Bounds]:
    columns = pairwise(np.linspace(bounds[0], bounds[2], across + 1).tolist())
    rows = pairwise(np.linspace(bounds[1], bounds[3], down + 1).tolist())
    return [(west, south, east, north) for (west, east), (south, north) in product(columns, rows)]


def _pages(url: str, cell: Bounds, unfinished: Path, splits: int = 0) -> Iterator[Page]:
    sides = dict(zip(("west", "south", "east", "north"), cell, strict=True))
    query = _QUERY.format(timeout=_QUERY_TIMEOUT_S, **sides)
    try:
        yield fetch_page(with_parameters(url, {"data": query}), _read, POLICY, unfinished)
    except RequestError as error:
        if splits == _MOST_SPLITS or not any(words in str(error) for words in _TOO_BIG):
            raise ServiceError(
                f"OpenStreetMap could not be downloaded from Overpass: {error}. Try again, which "
                "resumes the download, or use overture or a downloaded .osm.pbf file."
            ) from None
        for quarter in _cells(cell, 2, 2):
            yield from _pages(url, quarter, unfinished, splits + 1)


def _read(reply: Reply) -> Page:
    """Refusals come as HTML, and a query cut short as part of the data; both with HTTP 200."""
    if reply.content.lstrip().startswith(b"<") and (busy := _BUSY.search(reply.content)):
        raise RequestError(f"the server is busy ({busy[1].decode()})", 429)
    page = reply.json()
    if "error" in page.get("remark", "") or "elements" not in page:
        raise RequestError(page.get("remark", "the reply has no elements")[:200], reply.status)
    return page


def _shape(element: dict[str, Any]) -> shapely.Geometry:
    if element["type"] == "node":
        return shapely.Point(element["lon"], element["lat"])
    members = (m for m in element.get("members", []) if m["role"] in ("outer", "inner", "outline"))
    ways = [element] if element["type"] == "way" else members
    lines = [[(p["lon"], p["lat"]) for p in way.get("geometry", []) if p] for way in ways]
    lines = [line for line in lines if len(line) > 1]
    return shapely.LineString(lines[0]) if len(lines) == 1 else shapely.MultiLineString(lines)
