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
# About 5 km. Parts twice this far apart share no window, and each can have its own plane.
REGION_GAP_DEG = 0.05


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
    def regions(
        cls,
        imagery: Imagery,
        boundary: shapely.Geometry | None,
        layers: Mapping[str, "gpd.GeoDataFrame"] = {},
        all_bands: bool = False,
    ) -> list[Self]:
        """The imagery within a boundary, as one ground for each group of parts that lie close."""
        area = imagery.footprint if boundary is None else imagery.footprint.intersection(boundary)
        if not area.area:
            raise InputError(f"The boundary lies outside {imagery.label}. Check its CRS.")
        boxes = shapely.envelope(shapely.get_parts(area))
        groups = shapely.union_all(shapely.buffer(boxes, REGION_GAP_DEG, quad_segs=1))
        grounds = []
        for group in shapely.get_parts(groups):
            crs = local_crs(group.centroid.x, group.centroid.y).srs
            trees = tuple(_drawable(shapes_in(layer, group, crs)) for layer in layers.values())
            own = reproject(area.intersection(group), WGS84, crs)
            grounds.append(cls(imagery, crs, own, trees, all_bands))
        return grounds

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

    def read(
        self, window: Window, strict: bool = True
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The bands and then the layers [H,W,C], and where there is imagery."""
        side = window.side_px
        view = self.imagery.render(
            self.crs, window.box.bounds, side, side, all_bands=self.all_bands, strict=strict
        )
        valid = view[..., -1] > 0
        drawn = [(window.burn(layer) > 0) * np.uint8(255) for layer in self.layers]
        return np.dstack([view[..., :-1] * valid[..., None], *drawn]), valid


def shapes_in(layer: "gpd.GeoDataFrame", region: shapely.Geometry, crs: str) -> NDArray:
    """The shapes that touch a region in EPSG:4326, in order, in a plane."""
    rows = np.sort(layer.sindex.query(region, "intersects"))
    return reproject(layer.geometry.to_numpy()[rows], WGS84, crs)


def _drawable(shapes: NDArray) -> shapely.STRtree:
    reach_m = np.where(shapely.get_dimensions(shapes) < 2, LINE_REACH_M, 0)
    return shapely.STRtree(shapely.buffer(shapes, reach_m, quad_segs=2))
