"""Services that answer with small pictures on a grid: XYZ, WMTS, WMS and ArcGIS.

GDAL's drivers for these take an empty reply for black ground, and have no way to be paced.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.http.arcgis import read_answer
from pool_assets.http.client import Client
from pool_assets.http.replies import Reply, RequestError
from pool_assets.imagery.band_order import refuse_false_colour
from pool_assets.imagery.collars import fills_of, find_fill
from pool_assets.imagery.colours import refuse_grey
from pool_assets.imagery.inspection import place_grid
from pool_assets.imagery.pixels import Pixels, assemble, unreadable
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.remote.levels import FINE_ENOUGH_M, Level
from pool_assets.imagery.remote.source import Opened, RemoteSource
from pool_assets.imagery.stale_overviews import overview_likeness
from pool_assets.imagery.windows import cells_of, spread_windows
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import Bounds

_MOST_OVERVIEWS = 10
# The screening network sees 0.6 m pixels. A small area costs few requests anyway.
_COARSEST_DRAFT_M = 0.63
_LEAST_DRAFT_RATIO = 1.7
_LEAST_DRAFTED_TILES = 100
_SAME_FLIGHT_LIKENESS = 0.9


@dataclass(frozen=True)
class TileSource:
    """The part of a level whose first tile is at `origin` (column, row). It is its own decoder."""

    label: str
    level: Level
    origin: tuple[int, int]
    pixel_m2: float
    client: Client
    version: str = ""

    def connect(self) -> "TileSource":
        return self

    def close(self) -> None:
        """Connections belong to the client."""

    def prefetch(self, windows: Sequence[Window]) -> None:
        """Tiles cannot be merged, and each read already fills the connections."""

    def describe(self) -> dict[str, Any]:
        return {"level": self.level.name, "tile_px": self.level.tile_shape[1], "scaling": "none"}

    def read(self, window: Window, all_bands: bool) -> Pixels:
        cells = cells_of(window, self.level.tile_shape)
        pixels = assemble(window, self.client.map(self._read_tile, cells), 3)
        fill = find_fill(pixels.values, fills_of("uint8", None), self.pixel_m2, (False,) * 4)
        if fill is None:
            return pixels
        return replace(pixels, valid=~fill if pixels.valid is None else pixels.valid & ~fill)

    def fetch(self, cell: Window) -> tuple[NDArray[np.uint8], bytes]:
        """A tile from the server, decoded and as it came."""
        return self.client.fetch(self.level.url(*self._address_of(cell)), _read_picture)

    def _address_of(self, cell: Window) -> tuple[int, int]:
        col, row = cell.col_off // cell.width, cell.row_off // cell.height
        return self.origin[0] + col, self.origin[1] + row

    def _read_tile(self, cell: Window) -> Pixels:
        col, row = self._address_of(cell)
        key = f"{self.version}/{self.level.grid.width}/{col}/{row}"
        with self.client.cache.lock(key):
            if (image := _decode(self.client.cache.get(key) or b"")) is None:
                try:
                    image, content = self.fetch(cell)
                except RequestError as error:
                    return unreadable(cell, 3, f"{self.label}: {error}")
                if image.shape[:2] != self.level.tile_shape:
                    return unreadable(cell, 3, f"{self.label}: a tile has the wrong size")
                self.client.cache.put(key, content)
        valid = image[..., 3] > 0 if image.shape[2] == 4 else None
        return Pixels(image.transpose(2, 0, 1)[2::-1], valid, None, "", cell)


def open_pyramid(
    levels: list[Level], source: RemoteSource, bounds: Bounds, *choices: object
) -> Opened:
    """The level that suits the networks, or the next coarser one that the server has here.

    `choices` are whatever decides the pictures besides the URL, such as a layer.
    """
    label, reading, client = source.label, source.reading, source.client
    identity = fingerprint(source.identity, *choices) if choices else source.identity
    rasters = [part for level in levels if (part := _part_of(level, label, bounds, client))]
    rasters.sort(key=lambda raster: raster.pixel_size_m)
    if not rasters:
        raise InputError(f"The area lies outside {label}. Check that longitude comes first.")
    fine = [n for n, raster in enumerate(rasters) if max(raster.pixel_size_m) <= FINE_ENOUGH_M]
    rasters = rasters[0 if reading.zoom is not None else max(fine, default=0) :]
    place_grid(rasters[0], label, reading)
    _check_size(rasters[0], reading.max_service_tiles)
    usable = [raster for raster in rasters if max(raster.pixel_size_m) <= reading.max_pixel_m]
    chosen, probes = _first_served(
        usable[:1] if reading.zoom is not None else usable or rasters[:1]
    )
    colours = [probe.transpose(2, 0, 1)[2::-1] for probe in probes]
    refuse_grey(colours, label)
    refuse_false_colour(colours, min(rasters[chosen].pixel_size_m), label, reading)
    digests = [hashlib.sha256(probe.tobytes()).hexdigest() for probe in probes]
    version = fingerprint(identity, digests, reading.edition)
    best, *coarser = (
        replace(
            raster,
            signature=fingerprint(version, raster.transform, raster.width, raster.height),
            source=replace(_source_of(raster), version=version),
        )
        for raster in rasters[chosen : chosen + _MOST_OVERVIEWS]
    )
    if probes[0].shape[:2] != best.block_shape:
        raise TileSizeError(label, probes[0].shape[0])
    note = f"The server has no finer tiles here than {_source_of(best).level.name}."
    best = replace(best, overviews=tuple(coarser))
    return [best if reading.zoom is not None else _with_draft(best)], [note] if chosen else []


def _with_draft(raster: Raster) -> Raster:
    """A server that draws any box needs none. Others may show another flight at another zoom."""
    level = raster.overviews[0] if raster.overviews else None
    if level is None or "{bbox" in _source_of(raster).level.template:
        return raster
    ratio = level.pixel_size_m[0] / raster.pixel_size_m[0]
    if ratio < _LEAST_DRAFT_RATIO or max(level.pixel_size_m) > _COARSEST_DRAFT_M:
        return raster
    if raster.width * raster.height < _LEAST_DRAFTED_TILES * math.prod(raster.block_shape):
        return raster
    if overview_likeness(raster, compared_px=64) < _SAME_FLIGHT_LIKENESS:
        return raster
    return replace(raster, draft=level, signature=fingerprint(raster.signature, "draft"))


class TileSizeError(InputError):
    def __init__(self, label: str, tile_px: int) -> None:
        super().__init__(f"{label} sends {tile_px} px tiles, which is not the size that it states.")
        self.tile_px = tile_px


def _source_of(raster: Raster) -> TileSource:
    assert isinstance(raster.source, TileSource)
    return raster.source


def _part_of(level: Level, label: str, bounds: Bounds, client: Client) -> Raster | None:
    if (found := level.part(bounds)) is None:
        return None
    part, first_tile = found
    pixel_size_m = part.measure_pixel_m()
    return Raster(
        **vars(part),
        label=label,
        signature="",
        block_shape=level.tile_shape,
        pixel_size_m=pixel_size_m,
        footprint=part.outline(),
        source=TileSource(label, level, first_tile, math.prod(pixel_size_m), client),
    )


def _check_size(raster: Raster, most_tiles: int) -> None:
    tiles = raster.width * raster.height // math.prod(raster.block_shape)
    if tiles > most_tiles:
        raise LimitError(
            f"This area needs {tiles:,} tiles from {raster.label}, and the limit is "
            f"{most_tiles:,}. Give a smaller --bbox or --boundary or, if the service's terms "
            "allow so many, raise `max_service_tiles`."
        )


def _first_served(rasters: list[Raster]) -> tuple[int, list[NDArray[np.uint8]]]:
    """The first level with real tiles, and a few of them, fetched afresh to notice changes."""
    failure, repeated = RequestError("it has no tiles"), None
    for index, raster in enumerate(rasters):
        answers = _probe(raster)
        images = [answer for answer in answers if not isinstance(answer, RequestError)]
        if not images:
            failure = next(answer for answer in answers if isinstance(answer, RequestError))
            if failure.status not in (200, 204, 400, 403, 404, 422):
                break
        elif len(images) > 2 and all(np.array_equal(images[0], image) for image in images):
            # Some servers send one "no imagery" picture for every tile past their last level.
            repeated = RequestError("the server sends the same picture for every tile of this area")
        else:
            return index, images
    raise repeated or failure


def _probe(raster: Raster) -> list[NDArray[np.uint8] | RequestError]:
    source = _source_of(raster)

    def attempt(window: Window) -> NDArray[np.uint8] | RequestError:
        try:
            return source.fetch(cells_of(window, raster.block_shape)[0])[0]
        except RequestError as error:
            return error

    windows = spread_windows(raster.width, raster.height, 3, raster.block_shape[1])
    return source.client.map(attempt, windows)


def _read_picture(reply: Reply) -> tuple[NDArray[np.uint8], bytes]:
    if (image := _decode(reply.content)) is not None:
        return image, reply.content
    if reply.content.startswith(b"{"):
        read_answer(reply)
    kind = reply.headers.get("Content-Type", "").partition(";")[0] or "something else"
    answer = f"{kind} in place of a picture" if reply.content else "with no picture"
    raise RequestError(f"the server answered {answer} (HTTP {reply.status})", reply.status)


def _decode(content: bytes) -> NDArray[Any] | None:
    """Blue, green, red and perhaps alpha; None for anything but a picture."""
    if (
        not content
        or (image := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)) is None
    ):
        return None
    if image.dtype != np.uint8:
        image = (image // 256).astype(np.uint8)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
