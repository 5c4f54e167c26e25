"""Square windows on one grid of ground metres, however many rasters the imagery has."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from pool_assets.imagery import Imagery
from pool_assets.project.errors import InputError
from pool_assets.project.ground import WGS84, local_crs, reproject

if TYPE_CHECKING:
    import geopandas as gpd

LINE_REACH_M = 3.0


@dataclass(frozen=True)
class Window:
    """A square in a plane's metres."""

    west: float
    north: float
    side_px: int
    pixel_m: float

    @property
    def transform(self) -> Affine:
        return Affine(self.pixel_m, 0, self.west, 0, -self.pixel_m, self.north)

    @property
    def box(self) -> shapely.Polygon:
        side_m = self.side_px * self.pixel_m
        return shapely.box(self.west, self.north - side_m, self.west + side_m, self.north)

    def grown(self, margin_px: int) -> "Window":
        margin_m = margin_px * self.pixel_m
        side_px = self.side_px + 2 * margin_px
        return Window(self.west - margin_m, self.north + margin_m, side_px, self.pixel_m)

    def burn(self, shapes: shapely.STRtree) -> NDArray[np.uint16]:
        """The shapes that reach into the window, each with a number of its own."""
        near = shapes.geometries[np.sort(shapes.query(self.box))]
        blank = np.zeros((self.side_px, self.side_px), np.uint16)
        numbered = [(shape, at % 65535 + 1) for at, shape in enumerate(near)]
        return rasterize(numbered, out=blank, transform=self.transform) if numbered else blank


@dataclass(frozen=True)
class Ground:
    """Imagery and map layers over an area, in a plane of their own."""

    imagery: Imagery
    crs: str
    area: shapely.Geometry
    layers: tuple[shapely.STRtree, ...]
    all_bands: bool

    @classmethod
    def of(
        cls,
        imagery: Imagery,
        boundary: shapely.Geometry | None,
        layers: Mapping[str, "gpd.GeoDataFrame"] = {},
        all_bands: bool = False,
    ) -> Self:
        area = imagery.footprint if boundary is None else imagery.footprint.intersection(boundary)
        if area.is_empty:
            raise InputError(f"The boundary lies outside {imagery.label}. Check its CRS.")
        crs = local_crs(area.centroid.x, area.centroid.y).srs
        trees = []
        for layer in layers.values():
            shapes = layer.to_crs(crs).geometry.to_numpy()
            reach_m = np.where(shapely.get_dimensions(shapes) < 2, LINE_REACH_M, 0)
            trees.append(shapely.STRtree(shapely.buffer(shapes, reach_m, quad_segs=2)))
        return cls(imagery, crs, reproject(area, WGS84, crs), tuple(trees), all_bands)

    def windows(self, most_px: int, pixel_m: float, step_px: int) -> list[Window]:
        """Equal windows over the area. Their side is a multiple of `step_px` that wastes least."""
        west, south, east, north = self.area.bounds
        spans_px = np.array([east - west, north - south]) / pixel_m
        # Each window costs about as much again as a margin of a hundred pixels would.
        side_px = min(
            range(most_px, 0, -step_px),
            key=lambda side: np.ceil(spans_px / side).prod() * (side + 100) ** 2,
        )
        columns, rows = (math.ceil(span / side_px) for span in spans_px)
        side_m = side_px * pixel_m
        xs, ys = np.meshgrid(west + np.arange(columns) * side_m, north - np.arange(rows) * side_m)
        shapely.prepare(self.area)
        wanted = shapely.intersects(self.area, shapely.box(xs, ys - side_m, xs + side_m, ys))
        return [Window(x, y, side_px, pixel_m) for x, y in zip(xs[wanted], ys[wanted], strict=True)]

    def read(self, window: Window) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The bands and then the layers [H,W,C], and where there is imagery."""
        side = window.side_px
        view = self.imagery.render(
            self.crs, window.box.bounds, side, side, all_bands=self.all_bands
        )
        valid = view[..., -1] > 0
        drawn = [(window.burn(layer) > 0) * np.uint8(255) for layer in self.layers]
        return np.dstack([view[..., :-1] * valid[..., None], *drawn]), valid
