"""What WMS and WMTS share: capabilities documents, and their names for layers and CRSs."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pyproj import CRS
from pyproj.exceptions import CRSError

from pool_assets.http.replies import RequestError
from pool_assets.http.urls import with_parameters
from pool_assets.project.errors import InputError
from pool_assets.project.ground import WEB_MERCATOR, Bounds

_MERCATOR_ALIASES = re.compile(r":(3857|900913|102100)$")
# What a URL copied from a viewer holds besides the service's address and key.
_REQUEST_PARAMETERS = (
    *("request", "service", "version", "layer", "layers", "style", "styles", "format"),
    *("crs", "srs", "bbox", "width", "height", "transparent"),
    *("tilematrixset", "tilematrix", "tilerow", "tilecol"),
)


def service_url(url: str) -> str:
    return with_parameters(url, {}, without=_REQUEST_PARAMETERS)


def parse_capabilities(kind: str, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except Exception:  # OWSLib fails in a different way for each fault in a document.
        raise RequestError(f"the reply is not a {kind} capabilities document") from None


def choose_layers(layers: dict[str, Any], named: str | None, label: str) -> list[Any]:
    """The layers in a list such as `a,b`; with none named, the only one."""
    leaves = [name for name, layer in layers.items() if not layer.layers]
    if not named and len(leaves) == 1:
        named = leaves[0]
    names = [named] if named in layers else [name.strip() for name in (named or "").split(",")]
    if unknown := [name for name in names if name not in layers]:
        problem = f"has no layer '{unknown[0]}'" if named else f"has {len(leaves)} layers"
        raise InputError(
            f"{label} {problem}. Name one with `--layer` or in the URL: "
            f"{', '.join(list(layers)[:30])}."
        )
    return [layers[name] for name in names]


def extent_of(layers: list[Any]) -> Bounds:
    boxes = (getattr(layer, "boundingBoxWGS84", None) or (-180, -90, 180, 90) for layer in layers)
    west, south, east, north = zip(*(box[:4] for box in boxes), strict=True)
    return min(west), min(south), max(east), max(north)


def usable_crs_names(offered: list[str], label: str) -> Iterator[str]:
    """Best first. Web Mercator and degrees hold anywhere; other CRSs may be for other places."""
    anywhere = [name for name in offered if _MERCATOR_ALIASES.search(name)]
    anywhere += [name for name in offered if re.search(r"(:4326|CRS:?84)$", name)]
    if not any(map(crs_of, anywhere + offered)):
        raise InputError(f"{label} offers no CRS that is known here: {', '.join(offered[:10])}.")
    return filter(crs_of, dict.fromkeys(anywhere + offered))


def crs_of(name: str) -> str:
    """A CRS as PROJ names it, or nothing if it is unknown."""
    if _MERCATOR_ALIASES.search(name):
        return WEB_MERCATOR
    if re.search(r"CRS:?84$", name):
        return "OGC:CRS84"
    try:
        return CRS(re.sub(r"^urn:.*EPSG:.*?(\d+)$", r"EPSG:\1", name)).srs
    except CRSError:
        return ""


def is_north_first(name: str) -> bool:
    return CRS(crs_of(name)).axis_info[0].direction == "north"


def choose_format(formats: list[str]) -> str:
    return next((name for name in ("image/jpeg", "image/png") if name in formats), formats[0])
