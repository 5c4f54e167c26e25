"""Services that answer with small pictures on a grid: XYZ, WMTS and WMS.

GDAL's drivers for these take an empty reply for black ground, and have no way to be paced.
"""

import hashlib
import math
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.http.client import Client, RequestError
from pool_assets.imagery.bands import spread_windows
from pool_assets.imagery.collars import fills_of, find_fill
from pool_assets.imagery.colours import refuse_grey
from pool_assets.imagery.inspection import place_grid
from pool_assets.imagery.mosaic import with_context
from pool_assets.imagery.pixels import Pixels, assemble, cells_of, overlap, unreadable
from pool_assets.imagery.raster import Grid, Raster
from pool_assets.imagery.warp import enclosing_window
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import WGS84, Bounds, transformer

# The networks look at 0.3 m pixels, so finer levels would only cost requests.
_FINE_ENOUGH_M = 0.33
_MOST_OVERVIEWS = 10


@dataclass(frozen=True)
class Level:
    """One zoom level. Its URL holds `{x}` and `{y}`, or another of the fields that `url` fills."""

    name: str
    grid: Grid
    tile_shape: tuple[int, int]
    template: str = field(repr=False)

    def url(self, col: int, row: int) -> str:
        height, width = self.tile_shape
        west, north = self.grid.transform @ (col * width, row * height)
        east, south = self.grid.transform @ ((col + 1) * width, (row + 1) * height)
        rows = self.grid.height // height
        digits = [(col >> n & 1) + 2 * (row >> n & 1) for n in range(rows.bit_length() - 1)]
        fields = {
            "{x}": col,
            "{y}": row,
            "{-y}": rows - 1 - row,
            "{q}": "".join(map(str, reversed(digits))),
            "{bbox}": f"{west!r},{south!r},{east!r},{north!r}",
            "{bbox_north_first}": f"{south!r},{west!r},{north!r},{east!r}",
        }
        url = self.template
        for name, value in fields.items():
            url = url.replace(name, str(value))
        return url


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
        reply = self.client.request(self.level.url(*self._address_of(cell)))
        if (image := _decode(reply.content)) is None:
            kind = reply.headers.get("Content-Type", "").partition(";")[0] or "something else"
            answer = f"{kind} in place of a picture" if reply.content else "with no picture"
            raise RequestError(f"the server answered {answer} (HTTP {reply.status})", reply.status)
        return image, reply.content

    def _address_of(self, cell: Window) -> tuple[int, int]:
        col, row = cell.col_off // cell.width, cell.row_off // cell.height
        return self.origin[0] + col, self.origin[1] + row

    def _read_tile(self, cell: Window) -> Pixels:
        col, row = self._address_of(cell)
        key = f"{self.version}/{self.level.grid.width}/{col}/{row}"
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
    levels: list[Level], label: str, identity: str, bounds: Bounds, client: Client
) -> tuple[Raster, list[str]]:
    """The level that suits the networks, or the next coarser one that the server has here."""
    reading = client.reading
    rasters = [part for level in levels if (part := _part_of(level, label, bounds, client))]
    rasters.sort(key=lambda raster: raster.pixel_size_m)
    if not rasters:
        raise InputError(f"The area lies outside {label}. Check that longitude comes first.")
    fine = [n for n, raster in enumerate(rasters) if max(raster.pixel_size_m) <= _FINE_ENOUGH_M]
    rasters = rasters[0 if reading.zoom is not None else max(fine, default=0) :]
    place_grid(rasters[0], label, reading)
    _check_size(rasters[0], reading.max_service_tiles)
    usable = [raster for raster in rasters if max(raster.pixel_size_m) <= reading.max_pixel_m]
    chosen, probes = _first_served(
        usable[:1] if reading.zoom is not None else usable or rasters[:1]
    )
    refuse_grey((probe.transpose(2, 0, 1) for probe in probes), label)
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
    notes = [f"The server has no finer tiles here than {_source_of(best).level.name}."] * bool(
        chosen
    )
    return replace(best, overviews=tuple(coarser)), notes


class TileSizeError(InputError):
    def __init__(self, label: str, tile_px: int) -> None:
        super().__init__(f"{label} sends {tile_px} px tiles, which is not the size that it states.")
        self.tile_px = tile_px


def _source_of(raster: Raster) -> TileSource:
    assert isinstance(raster.source, TileSource)
    return raster.source


def _part_of(level: Level, label: str, bounds: Bounds, client: Client) -> Raster | None:
    """The whole tiles of a level that the area needs."""
    grid, (height, width) = level.grid, level.tile_shape
    box = transformer(WGS84, grid.crs).transform_bounds(*with_context(bounds))
    if not all(map(math.isfinite, box)):
        return None
    window = overlap(
        enclosing_window(*grid.to_pixels(box[::2], box[1::2], grid.crs), 0), grid.window
    )
    if window is None:
        return None
    col, row = window.col_off // width, window.row_off // height
    part = Grid(
        grid.crs,
        grid.transform @ Affine.translation(col * width, row * height),
        (math.ceil((window.col_off + window.width) / width) - col) * width,
        (math.ceil((window.row_off + window.height) / height) - row) * height,
    )
    pixel_size_m = part.measure_pixel_m()
    if not all(map(math.isfinite, pixel_size_m)):
        return None
    return Raster(
        **vars(part),
        label=label,
        signature="",
        block_shape=level.tile_shape,
        pixel_size_m=pixel_size_m,
        footprint=part.outline(),
        source=TileSource(label, level, (col, row), math.prod(pixel_size_m), client),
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
