"""ArcGIS image and map services: their cached tiles, or else pictures drawn on request."""

import json
import math
from contextlib import suppress
from typing import Any

from affine import Affine

from pool_assets.http.arcgis import ServiceUrl, crs_of, read_answer
from pool_assets.http.replies import RequestError
from pool_assets.http.urls import parameters_of
from pool_assets.imagery.grid import Grid
from pool_assets.imagery.inspection import name_crs
from pool_assets.imagery.raster import SCANNED_PIXEL_M
from pool_assets.imagery.remote.levels import DRAWN_PX, FINE_ENOUGH_M, Level, metres_per_unit
from pool_assets.imagery.remote.pyramid import open_pyramid
from pool_assets.imagery.remote.source import Opened, RemoteSource
from pool_assets.project.errors import InputError
from pool_assets.project.ground import WGS84, Bounds, transformer

_EXPORT_LEVELS = 14
# Cached tiles cannot honour these.
_DRAWING_PARAMETERS = {"bandids", "layers", "mosaicrule", "renderingrule", "time"}
_SIDES = ("xmin", "ymin", "xmax", "ymax")
Description = dict[str, Any]


def open_arcgis(source: RemoteSource) -> Opened:
    service = ServiceUrl.parse(source.url)
    if service is None or service.kind == "feature":
        raise InputError(f"{source.label} serves shapes. Give an ImageServer or MapServer URL.")
    about = source.client.fetch(service.at(f="json"), read_answer)
    try:
        extent = about.get("fullExtent") or about["extent"]
        reference = about.get("spatialReference") or extent["spatialReference"]
        crs = name_crs(crs_of(reference))
        to_own = transformer(crs_of(extent.get("spatialReference") or reference), crs)
        west, south, east, north = (float(extent[side]) for side in _SIDES)
        box = to_own.transform_bounds(west, south, east, north)
        choices = _drawing_choices(service, about, source)
        has_choices = bool(choices or _DRAWING_PARAMETERS & parameters_of(source.url).keys())
        if _is_cache_enough(about, crs, has_choices):
            levels = _cached_levels(service, about["tileInfo"], crs, box)
        else:
            levels = _drawn_levels(_export_url(service, reference, choices), about, crs, box)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise RequestError("the reply does not describe an ArcGIS image or map service") from None
    area = source.area(transformer(crs, WGS84).transform_bounds(*box))
    return open_pyramid(levels, source, area, choices)


def cached_pixel_sizes(source: RemoteSource) -> list[float]:
    """The true pixel sizes behind an ArcGIS WMTS, whose own scales are rounded. Else none."""
    if service := ServiceUrl.parse(source.url):
        try:
            about = source.client.fetch(service.at(f="json"), read_answer)
        except RequestError as error:
            if error.is_passing:
                raise
        else:
            with suppress(KeyError, TypeError):
                return [level["resolution"] for level in about["tileInfo"]["lods"]]
    return []


def _drawing_choices(service: ServiceUrl, about: Description, source: RemoteSource) -> dict:
    """The bands of an image service, or the layers of a map service, if not its own choice."""
    if service.kind == "image":
        names = [name.lower() for name in about.get("bandNames") or ()]
        named = [names.index(colour) + 1 for colour in ("red", "green", "blue") if colour in names]
        bands = source.reading.bands or (named if len(named) == 3 and named != [1, 2, 3] else ())
        return {"bandIds": ",".join(str(band - 1) for band in bands)} if bands else {}
    if not (wanted := source.reading.layer or service.layer):
        return {}
    ids = {layer["name"]: str(layer["id"]) for layer in about["layers"]}
    chosen = [ids.get(name.strip(), name.strip()) for name in wanted.split(",")]
    if not set(chosen) <= {str(layer["id"]) for layer in about["layers"]}:
        raise InputError(
            f"{source.label} has no layer '{wanted}'. Name one with `--layer`: "
            f"{', '.join(list(ids)[:30])}."
        )
    return {"layers": f"show:{','.join(chosen)}"}


def _is_cache_enough(about: Description, crs: str, has_choices: bool) -> bool:
    """Tiles cost a server far less than drawing, but a cache may stop short of the source."""
    if "TilesOnly" in about.get("capabilities", ""):
        return True
    tiles = about.get("tileInfo") or {}
    if has_choices or not tiles.get("lods") or "LERC" in tiles.get("format", "").upper():
        return False
    # A cached map service draws from its cache, so it has nothing finer to give.
    needed = max(about.get("pixelSizeX") or math.inf, FINE_ENOUGH_M / metres_per_unit(crs))
    largest_scale = about.get("maxScale") or 0
    built = [lod for lod in tiles["lods"] if lod.get("scale", math.inf) >= largest_scale * 0.999]
    return any(lod["resolution"] <= needed * 1.001 for lod in built)


def _cached_levels(service: ServiceUrl, tiles: dict, crs: str, box: Bounds) -> list[Level]:
    corner, shape = (tiles["origin"]["x"], tiles["origin"]["y"]), (tiles["rows"], tiles["cols"])
    return [
        Level(
            f"level {lod['level']}",
            _grid(crs, corner, lod["resolution"], shape, box),
            shape,
            # Without blankTile, a missing tile may come as a picture that says so.
            service.at(f"/tile/{lod['level']}/{{y}}/{{x}}", blankTile="false"),
        )
        for lod in tiles["lods"]
    ]


def _export_url(service: ServiceUrl, reference: dict, choices: dict) -> str:
    """In the service's own CRS: a server that reprojects may leave out the change of datum."""
    own_crs = reference.get("wkid") or reference.get("latestWkid") or json.dumps(reference)
    asked = {"bbox": "{bbox}", "bboxSR": own_crs, "imageSR": own_crs, "f": "image"}
    asked |= {"size": "{side},{side}", **choices}
    if service.kind == "map":
        return service.at("/export", format="jpg", **asked)
    # jpgpng is PNG only where there is no data to mark.
    quality = {"compressionQuality": 90, "interpolation": "RSP_BilinearInterpolation"}
    return service.at("/exportImage", format="jpgpng", **quality, **asked)


def _drawn_levels(template: str, about: Description, crs: str, box: Bounds) -> list[Level]:
    """Doubling from the source's own pixel, so that coarse imagery is known for what it is."""
    # A map service does not state its pixel size.
    finest = about.get("pixelSizeX") or SCANNED_PIXEL_M / metres_per_unit(crs)
    side_px = min(DRAWN_PX, *(about.get(f"maxImage{n}") or DRAWN_PX for n in ("Width", "Height")))
    shape = (side_px, side_px)
    return [
        Level.drawn(_grid(crs, (box[0], box[3]), finest * 2**step, shape, box), shape, template)
        for step in range(_EXPORT_LEVELS)
    ]


def _grid(
    crs: str, corner: tuple[float, float], pixel: float, shape: tuple[int, int], box: Bounds
) -> Grid:
    """Whole tiles from a top left corner to the far sides of a box."""
    (left, top), (rows, cols) = corner, shape
    width = math.ceil((box[2] - left) / pixel / cols) * cols
    height = math.ceil((top - box[1]) / pixel / rows) * rows
    return Grid(crs, Affine(pixel, 0, left, 0, -pixel, top), width, height)
