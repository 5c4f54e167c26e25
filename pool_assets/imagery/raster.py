"""One grid of pixels, which is a file or one zoom level of a service, and its reader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import shapely
from rasterio.windows import Window

from pool_assets.imagery.grid import Grid
from pool_assets.imagery.obscured import without_obscured
from pool_assets.imagery.pixels import Decoder, Pixels, PixelSource, assemble
from pool_assets.imagery.warp import paint
from pool_assets.imagery.windows import overlap

SCANNED_PIXEL_M = 0.3
# An overview a shade coarser than asked for is as good, and a quarter of the work.
RESOLUTION_SLACK = 1.05
# A file in a regular mosaic has eight.
_OPEN_NEIGHBOURS = 8


@dataclass(frozen=True)
class Raster(Grid):
    """A grid and the way to its pixels. It holds nothing open, so it can be sent to a worker.

    `neighbours` are the rasters that overlap or adjoin this one, best first. They supply the
    pixels that it lacks, in its collar and beyond its edge. `draft` is a coarser level of a tile
    service, which a scan reads first to save requests.
    """

    label: str
    signature: str
    block_shape: tuple[int, int]
    pixel_size_m: tuple[float, float]
    footprint: shapely.Polygon = field(repr=False)
    source: PixelSource = field(repr=False, compare=False)
    band_count: int = 3
    path: Path | None = None
    date: str | None = None
    overviews: tuple[Self, ...] = field(default=(), repr=False, compare=False)
    neighbours: tuple[Self, ...] = field(default=(), repr=False, compare=False)
    draft: Self | None = field(default=None, repr=False, compare=False)

    def at_resolution(self, pixel_m: float) -> Self:
        """The coarsest overview that is at least this fine, else the raster itself."""
        limit_m = pixel_m * RESOLUTION_SLACK
        fine_enough = [level for level in self.overviews if max(level.pixel_size_m) <= limit_m]
        if not fine_enough:
            return self
        return replace(
            fine_enough[-1],
            signature=f"{self.signature}-{len(fine_enough)}",
            overviews=self.overviews[len(fine_enough) :],
            neighbours=self.neighbours,
        )

    def open(self) -> "Reader":
        """A reader for one thread, to be used as a context manager."""
        return Reader(self)


class Reader:
    """Reads one raster from one thread."""

    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        self._decoder: Decoder = raster.source.connect()
        self._neighbours: dict[int, Reader] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._decoder.close()
        while self._neighbours:
            self._neighbours.popitem()[1].close()

    def read(self, window: Window, *, all_bands: bool = False) -> Pixels:
        """Red, green and blue in 8 bits; with `all_bands`, the other bands follow them.

        The window may overhang the raster. Bad tiles never raise: they come back as `failed`.
        Cloud, snow and placeholders keep their values, but are not valid.
        """
        pixels = self.read_filled(Window(*map(round, window.flatten())), all_bands)
        return without_obscured(pixels, math.prod(self.raster.pixel_size_m), self.read_filled)

    def prefetch(self, windows: Sequence[Window]) -> None:
        """Ask a server for windows of the raster that will soon be read."""
        self._decoder.prefetch(windows)

    def read_filled(self, window: Window, all_bands: bool = False) -> Pixels:
        """This raster's pixels, and its neighbours' where it has none."""
        pixels = self.read_own(window, all_bands)
        for index in range(len(self.raster.neighbours)):
            if pixels.valid is None:
                break
            pixels = self._neighbour(index).paint(pixels, self.raster, all_bands)
        return pixels

    def paint(self, canvas: Pixels, grid: Grid, all_bands: bool) -> Pixels:
        """Fill the invalid pixels of a canvas, which is a window of `grid`, from this raster."""
        raster = self.raster
        if all_bands and raster.band_count != len(canvas.values):
            return canvas
        return paint(canvas, grid, raster, raster.footprint, lambda w: self.read_own(w, all_bands))

    def read_own(self, window: Window, all_bands: bool) -> Pixels:
        """This raster's pixels alone."""
        inside = overlap(window, self.raster.window)
        if inside == window:
            return self._decoder.read(window, all_bands)
        band_count = self.raster.band_count if all_bands else 3
        if inside is None:
            return Pixels.blank(window, band_count)
        return assemble(window, [self._decoder.read(inside, all_bands)], band_count)

    def _neighbour(self, index: int) -> "Reader":
        if index not in self._neighbours:
            if len(self._neighbours) == _OPEN_NEIGHBOURS:
                self._neighbours.popitem()[1].close()
            pixel_m = min(self.raster.pixel_size_m)
            level = self.raster.neighbours[index].at_resolution(pixel_m)
            self._neighbours[index] = type(self)(level)
        return self._neighbours[index]
