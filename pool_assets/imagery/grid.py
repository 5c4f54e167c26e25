"""Where pixels lie on the ground."""

from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike
from rasterio.windows import Window

from pool_assets.project.ground import ELLIPSOID, WGS84, Floats, transformer

_POINTS_PER_EDGE = 32
_ALIGNED_PX = 0.05


@dataclass(frozen=True)
class Grid:
    """A CRS, a geotransform and a size. (0, 0) is the outer corner of the first pixel."""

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

    def shift_to(self, other: "Grid") -> tuple[int, int] | None:
        """The columns and rows that take this grid's pixels to the other's, if they coincide."""
        if other.crs != self.crs:
            return None
        corners = np.array([[0, self.width, 0], [0, 0, self.height]])
        shifts = np.array(_apply(~other.transform @ self.transform, *corners)) - corners
        whole = shifts[:, :1].round()
        cols, rows = whole.astype(int).ravel().tolist()
        return (cols, rows) if np.abs(shifts - whole).max() < _ALIGNED_PX else None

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


def _apply(transform: Affine, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    x, y = np.asarray(x, float), np.asarray(y, float)
    return (
        transform.a * x + transform.b * y + transform.c,
        transform.d * x + transform.e * y + transform.f,
    )
