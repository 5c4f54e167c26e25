"""One grid of pixels: a file, or one zoom level of a service."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike
from rasterio.windows import Window

from pool_assets.imagery.pixels import PixelSource
from pool_assets.imagery.reader import Reader
from pool_assets.project.ground import ELLIPSOID, WGS84, Floats, transformer

# An overview a shade coarser than asked for is as good, and a quarter of the work.
RESOLUTION_SLACK = 1.05
_POINTS_PER_EDGE = 32


@dataclass(frozen=True)
class Grid:
    """Where pixels lie on the ground. (0, 0) is the outer corner of the first pixel."""

    crs: str
    transform: Affine
    width: int
    height: int

    @property
    def window(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def to_crs(self, cols: ArrayLike, rows: ArrayLike, crs: str = WGS84) -> tuple[Floats, Floats]:
        x, y = _apply(self.transform, cols, rows)
        return (x, y) if crs == self.crs else transformer(self.crs, crs).transform(x, y)

    def to_pixels(self, x: ArrayLike, y: ArrayLike, crs: str = WGS84) -> tuple[Floats, Floats]:
        if crs != self.crs:
            x, y = transformer(crs, self.crs).transform(x, y)
        return _apply(~self.transform, x, y)

    def to_ground(self, geometry: shapely.Geometry) -> shapely.Geometry:
        """Shapes in pixel coordinates, in EPSG:4326."""
        return shapely.transform(geometry, self.to_crs, interleaved=False)

    def outline(self) -> shapely.Polygon:
        """The grid's edge in EPSG:4326, where straight edges are curves."""
        edge = shapely.box(0, 0, self.width, self.height)
        step_px = max(2048, max(self.width, self.height) / _POINTS_PER_EDGE)
        return self.to_ground(shapely.segmentize(edge, step_px))

    def measure_pixel_m(self) -> tuple[float, float]:
        """The ground width and height of the middle pixel."""
        col, row = self.width / 2, self.height / 2
        lon, lat = self.to_crs([col, col + 1, col], [row, row, row + 1])
        across_m, down_m = ELLIPSOID.inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])[2]
        return float(across_m), float(down_m)


@dataclass(frozen=True)
class Raster(Grid):
    """A grid and the way to its pixels. It holds nothing open, so it can be sent to a worker.

    `neighbours` are the rasters that overlap or adjoin this one, best first. They supply the
    pixels that it lacks, in its collar and beyond its edge.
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

    def open(self) -> Reader:
        """A reader for one thread, to be used as a context manager."""
        return Reader(self)


def _apply(transform: Affine, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    x, y = np.asarray(x, float), np.asarray(y, float)
    return (
        transform.a * x + transform.b * y + transform.c,
        transform.d * x + transform.e * y + transform.f,
    )
