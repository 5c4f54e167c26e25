"""Reading windows of a raster, with its gaps filled from its neighbours."""

from typing import TYPE_CHECKING, Self

from rasterio.windows import Window

from pool_assets.imagery.pixels import Decoder, Pixels, assemble, overlap
from pool_assets.imagery.warp import paint

if TYPE_CHECKING:
    from pool_assets.imagery.raster import Raster

# A file in a regular mosaic has eight.
_OPEN_NEIGHBOURS = 8


class Reader:
    """Reads one raster from one thread."""

    def __init__(self, raster: "Raster") -> None:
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
        """
        window = Window(*map(round, window.flatten()))
        pixels = self.read_own(window, all_bands)
        for index in range(len(self.raster.neighbours)):
            if pixels.valid is None:
                break
            pixels = paint(pixels, self.raster, self._neighbour(index), all_bands)
        return pixels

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
            self._neighbours[index] = self.raster.neighbours[index].at_resolution(pixel_m).open()
        return self._neighbours[index]
