"""The zoom levels of a tile service."""

import math
from dataclasses import dataclass, field
from typing import Self

from affine import Affine
from pyproj import CRS

from pool_assets.imagery.grid import Grid
from pool_assets.imagery.mosaic import with_context
from pool_assets.imagery.windows import enclosing_window, overlap
from pool_assets.project.ground import HALF_WORLD_M, WEB_MERCATOR, WGS84, Bounds, transformer

# The networks look at 0.3 m pixels, so finer levels would only cost requests.
FINE_ENOUGH_M = 0.33
# The side of a picture that a server draws on request, unless it states a smaller limit.
DRAWN_PX = 1024


@dataclass(frozen=True)
class Level:
    """One zoom level. Its URL holds `{x}` and `{y}`, or another of the fields that `url` fills."""

    name: str
    grid: Grid
    tile_shape: tuple[int, int]
    template: str = field(repr=False)

    @classmethod
    def drawn(cls, grid: Grid, tile_shape: tuple[int, int], template: str) -> Self:
        """A level of a server that draws any box, and so has no name for it."""
        unit = CRS(grid.crs).axis_info[0].unit_name
        return cls(f"{grid.transform.a:.3g} {unit} a pixel", grid, tile_shape, template)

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
            "{side}": width,
            "{bbox}": f"{west!r},{south!r},{east!r},{north!r}",
            "{bbox_north_first}": f"{south!r},{west!r},{north!r},{east!r}",
        }
        url = self.template
        for name, value in fields.items():
            url = url.replace(name, str(value))
        return url

    def part(self, bounds: Bounds) -> tuple[Grid, tuple[int, int]] | None:
        """The whole tiles that an area needs, and the column and row of the first."""
        grid, (height, width) = self.grid, self.tile_shape
        box = transformer(WGS84, grid.crs).transform_bounds(*with_context(bounds))
        if not all(map(math.isfinite, box)):
            return None
        wanted = enclosing_window(*grid.to_pixels(box[::2], box[1::2], grid.crs), 0)
        if (window := overlap(wanted, grid.window)) is None:
            return None
        col, row = window.col_off // width, window.row_off // height
        part = Grid(
            grid.crs,
            grid.transform @ Affine.translation(col * width, row * height),
            (math.ceil((window.col_off + window.width) / width) - col) * width,
            (math.ceil((window.row_off + window.height) / height) - row) * height,
        )
        return (part, (col, row)) if all(map(math.isfinite, part.measure_pixel_m())) else None


def mercator_grid(side_px: int) -> Grid:
    pixel = 2 * HALF_WORLD_M / side_px
    transform = Affine(pixel, 0, -HALF_WORLD_M, 0, -pixel, HALF_WORLD_M)
    return Grid(WEB_MERCATOR, transform, side_px, side_px)


def metres_per_unit(crs_name: str) -> float:
    crs = CRS(crs_name)
    return HALF_WORLD_M / 180 if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
