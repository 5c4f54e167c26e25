"""WMS. OWSLib reads the capabilities; the pictures are asked for as a pyramid of tiles."""

import re

from affine import Affine

from pool_assets.http.urls import parameters_of, with_parameters
from pool_assets.imagery.grid import Grid
from pool_assets.imagery.inspection import name_crs
from pool_assets.imagery.remote import ogc
from pool_assets.imagery.remote.levels import DRAWN_PX, Level, mercator_grid, metres_per_unit
from pool_assets.imagery.remote.pyramid import open_pyramid
from pool_assets.imagery.remote.source import Opened, RemoteSource

_LARGEST_SIDE = re.compile(rb"Max(?:Width|Height)>\s*([1-9]\d*)")
# OWSLib takes these for numbers, and the schema allows true and false. None is needed here.
_FLAGS = re.compile(
    rb"""\s(queryable|opaque|cascaded|noSubsets)\s*=\s*["'](true|false)["']""", re.I
)


def open_wms(source: RemoteSource) -> Opened:
    from owslib.wms import WebMapService

    base, given = ogc.service_url(source.url), parameters_of(source.url)
    asked = {"SERVICE": "WMS", "REQUEST": "GetCapabilities"}
    asked["VERSION"] = given.get("version", "1.3.0")
    xml = _FLAGS.sub(b"", source.client.request(with_parameters(base, asked)).content)
    # A server answers in the nearest version that it has.
    version = "1.1.1" if b"WMT_MS_Capabilities" in xml else "1.3.0"
    service = ogc.parse_capabilities("WMS", lambda: WebMapService("", version, xml=xml))
    named = source.reading.layer or given.get("layers")
    layers = ogc.choose_layers(service.contents, named, source.label)
    shared = set.intersection(*(set(layer.crsOptions) for layer in layers))
    crs = next(ogc.usable_crs_names(sorted(shared), source.label))
    limit_px = min([DRAWN_PX, *map(int, _LARGEST_SIDE.findall(xml))])
    side_px = 2 ** (limit_px.bit_length() - 1)
    request = {
        "SERVICE": "WMS",
        "REQUEST": "GetMap",
        "VERSION": version,
        "LAYERS": ",".join(layer.id for layer in layers),
        "STYLES": given.get("styles", ""),
        "CRS" if version == "1.3.0" else "SRS": crs,
        "BBOX": "{bbox_north_first}"
        if version == "1.3.0" and ogc.is_north_first(crs)
        else "{bbox}",
        "WIDTH": str(side_px),
        "HEIGHT": str(side_px),
        "FORMAT": given.get("format")
        or ogc.choose_format(service.getOperationByName("GetMap").formatOptions),
    }
    if request["FORMAT"] != "image/jpeg":
        request["TRANSPARENT"] = "TRUE"
    template = with_parameters(base, request)
    levels = [_level(name_crs(ogc.crs_of(crs)), zoom, side_px, template) for zoom in range(7, 23)]
    return open_pyramid(levels, source, source.area(ogc.extent_of(layers)), request)


def _level(crs: str, zoom: int, side_px: int, template: str) -> Level:
    """A WMS draws any box, so Web Mercator's grid is borrowed, in the CRS's own units."""
    borrowed = mercator_grid(256 * 2**zoom)
    transform = Affine.scale(1 / metres_per_unit(crs)) @ borrowed.transform
    grid = Grid(crs, transform, borrowed.width, borrowed.height)
    return Level.drawn(grid, (side_px, side_px), template)
