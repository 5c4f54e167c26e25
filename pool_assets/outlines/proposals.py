"""Text-prompted proposals over an area, as first labels for people to review."""

from pathlib import Path
from typing import Any, Protocol

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from pool_assets.detector.nms import suppress
from pool_assets.imagery import Imagery
from pool_assets.outlines.instances import largest_part
from pool_assets.outlines.polygons import apply_transform, smooth, trace
from pool_assets.outlines.windows import Ground, Window
from pool_assets.project.artefacts import Artefact
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.project.ground import WGS84, Floats
from pool_assets.project.progress import progress_bar

PIXEL_M = 0.25
TILE_PX = 384
MARGIN_PX = 48
# Zero-shot detectors like to box the whole picture.
LARGEST_PX = 4 * MARGIN_PX


class Finder(Protocol):
    def boxes(self, pixels: NDArray[np.uint8]) -> tuple[Floats, Floats]: ...

    def masks(self, pixels: NDArray[np.uint8], boxes: Floats) -> list[NDArray[np.bool_]]: ...


def propose(
    imagery: Imagery, finder: Finder, boundary: shapely.Geometry | None = None
) -> gpd.GeoDataFrame:
    """Polygons with `score` and `area_m2`, best first, without repeats."""
    found = pd.concat([_propose(ground, finder) for ground in Ground.regions(imagery, boundary)])
    return found.sort_values("score", ascending=False, ignore_index=True)


def _propose(ground: Ground, finder: Finder) -> gpd.GeoDataFrame:
    shapes, scores = [], []
    for window in progress_bar(ground.windows(TILE_PX, PIXEL_M, TILE_PX), "Prompting", unit="tile"):
        for shape, score in _in_window(ground, window, finder):
            shapes.append(shape)
            scores.append(score)
    found = gpd.GeoDataFrame({"score": np.round(scores, 4)}, geometry=shapes, crs=ground.crs)
    found = found.assign(area_m2=found.area.round(1))[found.centroid.intersects(ground.area)]
    places_m, sizes_m = found.centroid.get_coordinates().to_numpy(), np.sqrt(found.area.to_numpy())
    kept = suppress(places_m, found["score"].to_numpy(), 2 * sizes_m)
    return found.iloc[kept].to_crs(WGS84)


def offer_for_review(project: Project, area: str, found: gpd.GeoDataFrame, label: str) -> Artefact:
    """Put proposals in an area's review queue. They become labels only by a reviewer's verdict."""
    points = found[["score", "geometry"]].assign(size_m=np.sqrt(found["area_m2"]))
    points = points.set_geometry(points.representative_point())

    def make(folder: Path) -> dict[str, Any]:
        points.to_parquet(folder / "candidates.parquet")
        return {"threshold": float(points["score"].to_numpy().min(initial=1)), "label": label}

    inputs = {"label": label, "points": fingerprint(points.geometry.to_wkb(hex=True).tolist())}
    return project.artefacts.build("proposals", area, make, inputs=inputs)


def _in_window(ground: Ground, window: Window, finder: Finder) -> list[tuple[Any, float]]:
    tile = window.grown(MARGIN_PX)
    pixels, valid = ground.read(tile)
    if not valid.any():
        return []
    boxes, scores = finder.boxes(pixels)
    middles, sizes_px = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    # A little past the window, so that neither of two tiles leaves a pool to the other.
    ours = (np.abs(middles - tile.side_px / 2) <= TILE_PX / 2 + MARGIN_PX / 4).all(axis=1)
    ours &= sizes_px <= LARGEST_PX
    if not ours.any():
        return []
    masks = [largest_part(mask & valid) for mask in finder.masks(pixels, boxes[ours])]
    traced = np.array([trace(mask) if mask.any() else None for mask in masks], object)
    shapes = apply_transform(smooth(traced), tile.transform)
    return [(shape, score) for shape, score in zip(shapes, scores[ours], strict=True) if shape]
