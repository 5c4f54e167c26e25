"""STAC: finding the newest GeoTIFFs that cover an area."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin, urlsplit

import shapely

from pool_assets.http.client import Client
from pool_assets.http.remote_file import Signer
from pool_assets.http.replies import RequestError
from pool_assets.http.urls import identity_of, parameters_of, public_url, with_parameters, with_path
from pool_assets.imagery.mosaic import merge_footprints, with_context
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.remote.cog import open_cog
from pool_assets.imagery.remote.planetary_computer import NAIP_CREDIT, TokenAddress, api_url
from pool_assets.imagery.remote.s3 import find_objects
from pool_assets.imagery.remote.source import Opened, RemoteSource
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.ground import Bounds

MAX_ITEMS = 20_000
_PAGE_SIZE = 100
_PREFERRED_ASSETS = ("image", "visual", "data")
_NEGLIGIBLE_SHARE = 1e-4


@dataclass(frozen=True)
class _Item:
    href: str
    collection: str
    ground: shapely.Geometry
    day: str
    year: str
    bands: tuple[int, ...] | None


def open_naip(source: RemoteSource) -> Opened:
    url, bounds = f"{api_url()}/stac/v1/search?collections=naip", source.area()
    items = _newest_cover(_search(url, replace(source, label="NAIP")), bounds, by="year")
    years = " and ".join(sorted({item.year for item in items}))
    return _open_items(items, url, source), [f"Flown in {years}.", NAIP_CREDIT]


def open_stac(source: RemoteSource) -> Opened:
    """The URL is an API, its search or items endpoint, or a JSON file of one item or several."""
    url, path = source.url, urlsplit(source.url).path.rstrip("/")
    if not path.endswith(("/search", "json")) and "/items" not in path:
        url = with_path(url, "/items" if "/collections/" in path else "/search", {})
    items = _search(url, source)
    bounds = source.bounds or tuple(shapely.total_bounds([item.ground for item in items]))
    return _open_items(_newest_cover(items, bounds, by="day"), url, source), []


def _search(url: str, source: RemoteSource) -> list[_Item]:
    label, bounds, year = source.label, source.bounds, source.reading.year
    given = parameters_of(url)
    if not urlsplit(url).path.endswith("json") and "/items/" not in url:
        if bounds is None and not {"bbox", "ids", "intersects"} & given.keys():
            raise InputError(
                f"{label} is a search, so it needs an area: give --bbox or --boundary."
            )
        asked = {"limit": given.get("limit", str(_PAGE_SIZE))}
        if bounds and "intersects" not in given:
            asked["bbox"] = ",".join(f"{degrees:.7f}" for degrees in with_context(bounds))
        url = with_parameters(url, asked)
    items, asset_names = [], set()
    try:
        for count, feature in enumerate(_features(url, source.client)):
            if count == MAX_ITEMS:
                raise LimitError(
                    f"{label} finds more than the limit of {MAX_ITEMS:,} items. "
                    "Use a smaller area, or add `collections=` or `datetime=` to the URL."
                )
            asset_names.update(feature["assets"])
            if item := _read_item(feature, url, source.reading.layer):
                items.append(item)
    except (AttributeError, KeyError, TypeError, ValueError, shapely.errors.ShapelyError):
        raise RequestError("the reply is not a list of STAC items") from None
    if asset_names and not items:
        raise InputError(
            f"{label} has no colour GeoTIFF among its assets: {', '.join(sorted(asset_names))}. "
            "Name one with red, green and blue bands in `--layer`."
        )
    near = [item for item in items if not bounds or item.ground.intersects(shapely.box(*bounds))]
    chosen = [item for item in near if year is None or item.year == str(year)]
    if not chosen:
        years = ", ".join(sorted({item.year for item in near}))
        fix = f"It has {years}." if years else "Check that longitude comes before latitude."
        raise InputError(
            f"{label} has no imagery of this area{f' from {year}' * bool(year)}. {fix}"
        )
    return [item for item in items if year is None or item.year == str(year)]


def _features(url: str, client: Client) -> Iterator[dict[str, Any]]:
    """Every page's items. Searches are GETs, the one method that every STAC API must take."""
    visited: set[str] = set()
    while url not in visited:
        if len(visited) == MAX_ITEMS:
            raise RequestError("its pages never end")
        visited.add(url)
        page = client.request(url).json()
        yield from [page] if page["type"] == "Feature" else page["features"]
        following = (link["href"] for link in page.get("links", []) if link["rel"] == "next")
        url = urljoin(url, next(following, url))


def _read_item(feature: dict[str, Any], base_url: str, asset_name: str | None) -> _Item | None:
    assets, properties = feature["assets"], feature["properties"]
    names = [asset_name] if asset_name else [*_PREFERRED_ASSETS, *assets]
    asset = next((assets[n] for n in names if n in assets and _may_be_colour(assets[n])), None)
    if asset is None or not feature["geometry"]:
        return None
    own_url = next((link["href"] for link in feature.get("links", []) if link["rel"] == "self"), "")
    day = (properties.get("datetime") or properties.get("end_datetime") or "")[:10]
    colours, wanted = _band_names(asset), ("red", "green", "blue")
    return _Item(
        urljoin(urljoin(base_url, own_url), asset["href"]),
        feature.get("collection", ""),
        shapely.make_valid(shapely.geometry.shape(feature["geometry"])),
        day,
        # A season's flying can run on into January.
        str(properties.get("naip:year") or day[:4]),
        tuple(colours.index(name) + 1 for name in wanted) if set(wanted) <= set(colours) else None,
    )


def _band_names(asset: dict[str, Any]) -> list[str]:
    """STAC 1.1 has `bands` where 1.0 has `eo:bands`."""
    bands = asset.get("bands") or asset.get("eo:bands") or []
    keys = ("eo:common_name", "common_name", "name")
    return [next(filter(None, map(band.get, keys)), "").lower() for band in bands]


def _may_be_colour(asset: dict[str, Any]) -> bool:
    is_tiff = "tif" in (asset.get("type") or urlsplit(asset["href"]).path[-5:]).lower()
    return (
        is_tiff
        and len(_band_names(asset)) not in (1, 2)
        and "overview" not in asset.get("roles", [])
    )


def _newest_cover(items: list[_Item], bounds: Bounds, by: str) -> list[_Item]:
    """Flights from the newest back until the area is covered; the last alone if it is enough."""
    flights = defaultdict(list)
    for item in items:
        flights[getattr(item, by)].append(item)
    # Ground that no flight shows, such as the sea, must not send the search back to the oldest.
    wanted = merge_footprints([item.ground for item in items]).intersection(shapely.box(*bounds))
    negligible = wanted.area * _NEGLIGIBLE_SHARE
    chosen, missing = [], wanted
    for when in sorted(flights, reverse=True):
        ground = merge_footprints([item.ground for item in flights[when]])
        if by == "year" and wanted.difference(ground).area <= negligible:
            return flights[when]
        if missing.intersection(ground).area > negligible:
            chosen += flights[when]
            missing = missing.difference(ground)
        if missing.area <= negligible:
            break
    return chosen or items


def _open_items(items: list[_Item], search_url: str, source: RemoteSource) -> list[Raster]:
    def open_item(item: _Item) -> Raster:
        address: str | Signer = item.href
        if item.href.startswith("s3://"):
            address = find_objects(item.href, source.client)[0]
        elif search_url.startswith(f"{api_url()}/") and "?" not in item.href:
            address = TokenAddress(item.href, f"{api_url()}/sas/v1/token/{item.collection}")
        reading = source.reading.model_copy(update={"bands": source.reading.bands or item.bands})
        label, identity = public_url(item.href), identity_of(item.href)
        raster = open_cog(address, replace(source, label=label, identity=identity, reading=reading))
        return replace(raster, date=item.day or raster.date)

    return source.client.map(open_item, sorted(set(items), key=lambda item: item.href))
