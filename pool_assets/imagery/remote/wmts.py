"""WMTS. OWSLib reads the capabilities."""

import math
import re
from typing import Any

from affine import Affine
from pyproj import CRS

from pool_assets.http.urls import parameters_of, with_parameters
from pool_assets.imagery.grid import Grid
from pool_assets.imagery.inspection import name_crs
from pool_assets.imagery.remote import ogc
from pool_assets.imagery.remote.arcgis import cached_pixel_sizes
from pool_assets.imagery.remote.levels import FINE_ENOUGH_M, Level, metres_per_unit
from pool_assets.imagery.remote.pyramid import open_pyramid
from pool_assets.imagery.remote.source import Opened, RemoteSource
from pool_assets.project.errors import InputError
from pool_assets.project.ground import HALF_WORLD_M, WEB_MERCATOR, Bounds

_SCREEN_PIXEL_M = 0.00028
# ArcGIS measures a degree on a sphere of 6,370,997 m, where the standard has 6,378,137 m.
_ARCGIS_DEGREE = 6_378_137 / 6_370_997


def open_wmts(source: RemoteSource) -> Opened:
    from owslib.wmts import WebMapTileService

    base = ogc.service_url(source.url)
    asked = {"SERVICE": "WMTS", "REQUEST": "GetCapabilities", "VERSION": "1.0.0"}
    is_document = base.partition("?")[0].lower().endswith(".xml")
    xml = source.client.request(base if is_document else with_parameters(base, asked)).content
    service = ogc.parse_capabilities("WMTS", lambda: WebMapTileService("", xml=xml))
    named = source.reading.layer or parameters_of(source.url).get("layer")
    layer, *others = ogc.choose_layers(service.contents, named, source.label)
    if others:
        raise InputError(f"{source.label} is a WMTS, which serves one layer at a time. Name one.")
    area, true_pixels = source.area(ogc.extent_of([layer])), cached_pixel_sizes(source)
    sets = list(filter(None, map(service.tilematrixsets.get, layer.tilematrixsetlinks)))
    pyramids = [
        _levels(matrices, _tile_template(service, layer, matrices.identifier, base), true_pixels)
        for crs in ogc.usable_crs_names([matrices.crs for matrices in sets], source.label)
        for matrices in sets
        if matrices.crs == crs
    ]
    levels = min(pyramids, key=lambda levels: _finest_needed_m(levels, area))
    defaults = [dimension["default"] for dimension in layer.dimensions.values()]
    return open_pyramid(levels, source, area, layer.id, defaults)


def _finest_needed_m(levels: list[Level], area: Bounds) -> float:
    """ArcGIS's GoogleMapsCompatible set, for one, stops at 0.6 m whatever the cache holds."""
    finest = min(levels, key=lambda level: level.grid.transform.a, default=None)
    part = finest and finest.part(area)
    return max(*part[0].measure_pixel_m(), FINE_ENOUGH_M) if part else math.inf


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
        url = resources[ogc.choose_format(list(resources))]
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
    request["Format"] = ogc.choose_format(layer.formats or ["image/png"])
    return with_parameters(base, {name.upper(): value for name, value in request.items()})


def _levels(matrices: Any, template: str, true_pixels: list[float]) -> list[Level]:
    crs, levels = name_crs(ogc.crs_of(matrices.crs)), []
    is_geographic = CRS(crs).is_geographic
    for matrix in matrices.tilematrix.values():
        pixel = matrix.scaledenominator * _SCREEN_PIXEL_M / metres_per_unit(crs)
        # Tiles are counted from the edge of the world, so 2 ppm of scale is 50 m on the ground.
        true = [size for size in true_pixels if math.isclose(size, pixel, rel_tol=2e-3)]
        is_arcgis = matrices.identifier == "default028mm"
        pixel = true[0] if true else _snapped(pixel, crs, is_geographic, is_arcgis)
        left, top = matrix.topleftcorner
        # Some servers put longitude first whatever the CRS says.
        if ogc.is_north_first(matrices.crs) and not (is_geographic and left < -90):
            left, top = top, left
        shape = rows, cols = matrix.tileheight, matrix.tilewidth
        transform = Affine(pixel, 0, left, 0, -pixel, top)
        grid = Grid(crs, transform, matrix.matrixwidth * cols, matrix.matrixheight * rows)
        url = template.replace("{TileMatrix}", matrix.identifier)
        levels.append(Level(f"matrix {matrix.identifier}", grid, shape, url))
    return levels


def _snapped(pixel: float, crs: str, is_geographic: bool, is_arcgis: bool) -> float:
    """The pixel of a standard zoom level, if the stated one is that but for rounding."""
    if crs != WEB_MERCATOR and not is_geographic:
        return pixel
    world = 360 if is_geographic else 2 * HALF_WORLD_M
    standard = world / 2 ** round(math.log2(world / pixel))
    by_arcgis = pixel * _ARCGIS_DEGREE if is_geographic else pixel
    if any(math.isclose(size, standard, rel_tol=1e-5) for size in (pixel, by_arcgis)):
        return standard
    return by_arcgis if is_arcgis else pixel
