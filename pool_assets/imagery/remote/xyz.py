"""XYZ tile URLs, as web maps and QGIS write them."""

import re

from pool_assets.imagery.remote.levels import Level, mercator_grid
from pool_assets.imagery.remote.pyramid import TileSizeError, open_pyramid
from pool_assets.imagery.remote.source import Opened, RemoteSource
from pool_assets.project.errors import InputError

_ZOOMS = range(6, 23)
_SPELLINGS = {"%7B": "{", "%7D": "}", "{quadkey}": "{q}", "{zoom}": "{z}", "{s}": "a", "{r}": ""}


def is_xyz(url: str) -> bool:
    return bool(re.search(r"\{[xyzq]\}", _respelt(url)))


def open_xyz(source: RemoteSource) -> Opened:
    template, label, bounds = _respelt(source.url), source.label, source.area()
    fields = set(re.findall(r"\{(.*?)\}", template))
    if fields not in ({"z", "x", "y"}, {"z", "x", "-y"}, {"q"}):
        raise InputError(f"{label} must hold {{z}}, {{x}} and {{y}} or {{-y}}, or else {{q}}.")
    top = source.reading.zoom
    zooms = _ZOOMS if top is None else range(min(_ZOOMS.start, top), top + 1)

    def open_with(tile_px: int) -> Opened:
        levels = [_level(template, zoom, tile_px) for zoom in zooms]
        return open_pyramid(levels, source, bounds)

    try:
        return open_with(256)
    except TileSizeError as error:
        return open_with(error.tile_px)


def _level(template: str, zoom: int, tile_px: int) -> Level:
    grid = mercator_grid(tile_px * 2**zoom)
    return Level(f"zoom {zoom}", grid, (tile_px, tile_px), template.replace("{z}", str(zoom)))


def _respelt(url: str) -> str:
    for theirs, ours in _SPELLINGS.items():
        url = re.sub(re.escape(theirs), ours, url, flags=re.IGNORECASE)
    return re.sub(r"\{-?[XYZ]\}", lambda found: found[0].lower(), url)
