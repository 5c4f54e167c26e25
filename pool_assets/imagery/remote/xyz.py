"""XYZ tile URLs, as web maps and QGIS write them."""

import re

from affine import Affine

from pool_assets.http.client import Client
from pool_assets.imagery.raster import Grid, Raster
from pool_assets.imagery.remote.pyramid import Level, TileSizeError, open_pyramid
from pool_assets.project.errors import InputError
from pool_assets.project.ground import HALF_WORLD_M, WEB_MERCATOR, Bounds

_ZOOMS = range(6, 23)
_SPELLINGS = {"%7B": "{", "%7D": "}", "{quadkey}": "{q}", "{zoom}": "{z}", "{s}": "a", "{r}": ""}


def is_xyz(url: str) -> bool:
    return bool(re.search(r"\{[xyzq]\}", _respelt(url)))


def open_xyz(
    url: str, label: str, identity: str, bounds: Bounds, client: Client
) -> tuple[Raster, list[str]]:
    template = _respelt(url)
    fields = set(re.findall(r"\{(.*?)\}", template))
    if fields not in ({"z", "x", "y"}, {"z", "x", "-y"}, {"q"}):
        raise InputError(f"{label} must hold {{z}}, {{x}} and {{y}} or {{-y}}, or else {{q}}.")
    top = client.reading.zoom
    zooms = _ZOOMS if top is None else range(min(_ZOOMS.start, top), top + 1)

    def open_with(tile_px: int) -> tuple[Raster, list[str]]:
        levels = [_level(template, zoom, tile_px) for zoom in zooms]
        return open_pyramid(levels, label, identity, bounds, client)

    try:
        return open_with(256)
    except TileSizeError as error:
        return open_with(error.tile_px)


def mercator_grid(side_px: int) -> Grid:
    pixel = 2 * HALF_WORLD_M / side_px
    transform = Affine(pixel, 0, -HALF_WORLD_M, 0, -pixel, HALF_WORLD_M)
    return Grid(WEB_MERCATOR, transform, side_px, side_px)


def _level(template: str, zoom: int, tile_px: int) -> Level:
    grid = mercator_grid(tile_px * 2**zoom)
    return Level(f"zoom {zoom}", grid, (tile_px, tile_px), template.replace("{z}", str(zoom)))


def _respelt(url: str) -> str:
    for theirs, ours in _SPELLINGS.items():
        url = re.sub(re.escape(theirs), ours, url, flags=re.IGNORECASE)
    return re.sub(r"\{-?[XYZ]\}", lambda found: found[0].lower(), url)
