"""WMTS and WMS. OWSLib reads their capabilities; the pictures come as a pyramid of tiles."""

import re
from collections.abc import Callable
from typing import Any

from affine import Affine
from owslib.wms import WebMapService
from owslib.wmts import WebMapTileService
from pyproj import CRS
from pyproj.exceptions import CRSError

from pool_assets.http.client import Client, RequestError
from pool_assets.http.urls import parameters_of, with_parameters
from pool_assets.imagery.inspection import name_crs
from pool_assets.imagery.raster import Grid, Raster
from pool_assets.imagery.remote.pyramid import Level, open_pyramid
from pool_assets.imagery.remote.xyz import mercator_grid
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import HALF_WORLD_M, WEB_MERCATOR, Bounds

_SCREEN_PIXEL_M = 0.00028
_WMS_TILE_PX = 512
_MERCATOR_ALIASES = re.compile(r":(3857|900913|102100)$")
# What a URL copied from a viewer holds besides the service's address and key.
_REQUEST_PARAMETERS = (
    *("request", "service", "version", "layer", "layers", "style", "styles", "format"),
    *("crs", "srs", "bbox", "width", "height", "transparent"),
    *("tilematrixset", "tilematrix", "tilerow", "tilecol"),
)


def open_wmts(
    url: str, label: str, identity: str, bounds: Bounds | None, client: Client
) -> tuple[Raster, list[str]]:
    base = with_parameters(url, {}, without=_REQUEST_PARAMETERS)
    asked = {"SERVICE": "WMTS", "REQUEST": "GetCapabilities", "VERSION": "1.0.0"}
    is_document = base.partition("?")[0].lower().endswith(".xml")
    xml = client.request(base if is_document else with_parameters(base, asked)).content
    service = _parse("WMTS", lambda: WebMapTileService("", xml=xml))
    layer = _choose_layer(service.contents, parameters_of(url).get("layer"), label, client)
    sets = [service.tilematrixsets.get(name) for name in layer.tilematrixsetlinks]
    by_crs = {matrices.crs: matrices for matrices in reversed(sets) if matrices}
    matrices = by_crs[_choose_crs(list(by_crs), label)]
    template = _tile_template(service, layer, matrices.identifier, base)
    levels = [
        _wmts_level(matrix, matrices.crs, template) for matrix in matrices.tilematrix.values()
    ]
    identity = fingerprint(identity, layer.id, [d["default"] for d in layer.dimensions.values()])
    return open_pyramid(levels, label, identity, _clip(bounds, layer, label), client)


def open_wms(
    url: str, label: str, identity: str, bounds: Bounds | None, client: Client
) -> tuple[Raster, list[str]]:
    base, given = with_parameters(url, {}, without=_REQUEST_PARAMETERS), parameters_of(url)
    asked = {
        "SERVICE": "WMS",
        "REQUEST": "GetCapabilities",
        "VERSION": given.get("version", "1.3.0"),
    }
    xml = client.request(with_parameters(base, asked)).content
    # A server answers in the nearest version that it has.
    version = "1.1.1" if b"WMT_MS_Capabilities" in xml else "1.3.0"
    service = _parse("WMS", lambda: WebMapService("", version, xml=xml))
    layer = _choose_layer(service.contents, given.get("layers"), label, client)
    crs = _choose_crs(sorted(layer.crsOptions), label)
    is_flipped = version == "1.3.0" and _is_north_first(crs)
    request = {
        "SERVICE": "WMS",
        "REQUEST": "GetMap",
        "VERSION": version,
        "LAYERS": layer.id,
        "STYLES": given.get("styles", ""),
        "CRS" if version == "1.3.0" else "SRS": crs,
        "BBOX": "{bbox_north_first}" if is_flipped else "{bbox}",
        "WIDTH": str(_WMS_TILE_PX),
        "HEIGHT": str(_WMS_TILE_PX),
        "FORMAT": given.get("format")
        or _choose_format(service.getOperationByName("GetMap").formatOptions),
    }
    if request["FORMAT"] != "image/jpeg":
        request["TRANSPARENT"] = "TRUE"
    levels = [_wms_level(crs, zoom, with_parameters(base, request)) for zoom in range(6, 22)]
    identity = fingerprint(identity, request)
    return open_pyramid(levels, label, identity, _clip(bounds, layer, label), client)


def _parse(kind: str, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except Exception:  # OWSLib fails in a different way for each fault in a document.
        raise RequestError(f"the reply is not a {kind} capabilities document") from None


def _choose_layer(layers: dict[str, Any], in_url: str | None, label: str, client: Client) -> Any:
    name = client.reading.layer or in_url
    leaves = [key for key, layer in layers.items() if not layer.layers]
    if name is None and len(leaves) == 1:
        name = leaves[0]
    if name not in layers:
        problem = f"has no layer '{name}'" if name else f"has {len(leaves)} layers"
        raise InputError(
            f"{label} {problem}. Name one in the `layer` setting or in the URL: "
            f"{', '.join(list(layers)[:30])}."
        )
    return layers[name]


def _choose_crs(offered: list[str], label: str) -> str:
    """Web Mercator and degrees hold anywhere; a server's other CRSs may be for other places."""
    known = [name for name in offered if _MERCATOR_ALIASES.search(name)]
    known = known or [name for name in offered if re.search(r"(:4326|CRS:?84)$", name)]
    for name in known or offered:
        try:
            _crs_of(name)
        except CRSError:
            continue
        return name
    raise InputError(f"{label} offers no CRS that is known here: {', '.join(offered[:10])}.")


def _crs_of(name: str) -> CRS:
    if _MERCATOR_ALIASES.search(name):
        return CRS(WEB_MERCATOR)
    if re.search(r"CRS:?84$", name):
        return CRS("OGC:CRS84")
    return CRS(re.sub(r"^urn:.*EPSG:.*?(\d+)$", r"EPSG:\1", name))


def _is_north_first(name: str) -> bool:
    return _crs_of(name).axis_info[0].direction == "north"


def _metres_per_unit(crs: CRS) -> float:
    return HALF_WORLD_M / 180 if crs.is_geographic else crs.axis_info[0].unit_conversion_factor


def _choose_format(formats: list[str]) -> str:
    return next((name for name in ("image/jpeg", "image/png") if name in formats), formats[0])


def _clip(bounds: Bounds | None, layer: Any, label: str) -> Bounds:
    """The area's part within the layer; with no area, the whole layer."""
    stated = getattr(layer, "boundingBoxWGS84", None) or (-180, -85, 180, 85)
    asked = bounds or (-180, -85, 180, 85)
    west, south = max(asked[0], stated[0]), max(asked[1], stated[1])
    east, north = min(asked[2], stated[2]), min(asked[3], stated[3])
    if west >= east or south >= north:
        raise InputError(
            f"The area lies outside {label}, which covers {stated[:4]}. "
            "Check that longitude comes before latitude."
        )
    return west, south, east, north


def _tile_template(service: Any, layer: Any, matrix_set: str, base: str) -> str:
    """A tile's URL, with `{TileMatrix}`, `{x}` and `{y}` left open. The user's key is kept."""
    style = next((name for name, style in layer.styles.items() if style["isDefault"]), None)
    style = style or next(iter(layer.styles), None) or "default"
    given = parameters_of(base)
    dimensions = {
        name: given.get(name.lower(), dimension["default"])
        for name, dimension in layer.dimensions.items()
    }
    fields = {"Layer": layer.id, "Style": style, "TileMatrixSet": matrix_set, **dimensions}
    fields |= {"TileRow": "{y}", "TileCol": "{x}", "TileMatrix": "{TileMatrix}"}
    resources = {
        r["format"]: r["template"] for r in layer.resourceURLs if r["resourceType"] == "tile"
    }
    if resources:
        url = resources[_choose_format(list(resources))]
        for name, value in fields.items():
            url = re.sub(re.escape(f"{{{name}}}"), value, url, flags=re.IGNORECASE)
        address, _, query = base.partition("?")
        is_same_host = url.split("/")[2:3] == address.split("/")[2:3]
        return f"{url}?{query}" if query and is_same_host and "?" not in url else url
    if base.partition("?")[0].lower().endswith(".xml"):
        stated = [
            method["url"] for o in service.operations if o.name == "GetTile" for method in o.methods
        ]
        base = stated[0] if stated else base
    request = {"Service": "WMTS", "Request": "GetTile", "Version": "1.0.0", **fields}
    request["Format"] = _choose_format(layer.formats or ["image/png"])
    return with_parameters(base, {name.upper(): value for name, value in request.items()})


def _wmts_level(matrix: Any, crs_name: str, template: str) -> Level:
    crs = _crs_of(crs_name)
    pixel = matrix.scaledenominator * _SCREEN_PIXEL_M / _metres_per_unit(crs)
    left, top = matrix.topleftcorner
    # Some servers put longitude first whatever the CRS says.
    if _is_north_first(crs_name) and not (crs.is_geographic and abs(left) > 90):
        left, top = top, left
    grid = Grid(
        name_crs(crs.srs),
        Affine(pixel, 0, left, 0, -pixel, top),
        matrix.matrixwidth * matrix.tilewidth,
        matrix.matrixheight * matrix.tileheight,
    )
    template = template.replace("{TileMatrix}", matrix.identifier)
    return Level(
        f"matrix {matrix.identifier}", grid, (matrix.tileheight, matrix.tilewidth), template
    )


def _wms_level(crs_name: str, zoom: int, template: str) -> Level:
    """A WMS draws any box, so Web Mercator's grid is borrowed, in the CRS's own units."""
    crs, borrowed = _crs_of(crs_name), mercator_grid(_WMS_TILE_PX * 2**zoom)
    transform = Affine.scale(1 / _metres_per_unit(crs)) @ borrowed.transform
    grid = Grid(name_crs(crs.srs), transform, borrowed.width, borrowed.height)
    name = f"{transform.a:.3g} {crs.axis_info[0].unit_name} a pixel"
    return Level(name, grid, (_WMS_TILE_PX, _WMS_TILE_PX), template)
