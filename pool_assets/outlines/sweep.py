"""Outlines every object on the imagery, a window at a time, and joins those that cross a seam."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import ndimage, sparse

from pool_assets.imagery import Imagery
from pool_assets.networks.runtime import choose_device, core_count
from pool_assets.outlines.instances import Maps, separate
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.polygons import apply_transform, smooth, trace
from pool_assets.outlines.tuning import Cuts
from pool_assets.outlines.windows import Ground, Window
from pool_assets.project.errors import InputError
from pool_assets.project.ground import WGS84, Floats
from pool_assets.project.progress import progress_bar

WINDOW_PX = 1280
STRIDE_PX = 64
# The network sees this far past a window, and is believed for the first part of the way.
MARGIN_PX, OVERLAP_PX = 64, 16
# About 40 m, so that a house on the boundary is seen whole.
BEYOND_BOUNDARY_DEG = 0.0004
# Each takes about half a gigabyte.
MOST_WORKERS = 8


@dataclass(frozen=True)
class Pieces:
    shapes: NDArray
    scores: Floats
    at_seam: NDArray[np.bool_]
    believed: NDArray
    """For each piece, the box in which its window is believed."""
    was_read: bool = True


def sweep(
    imagery: Imagery,
    model: Outliner,
    boundary: shapely.Geometry | None = None,
    *,
    layers: Mapping[str, gpd.GeoDataFrame] = {},
    device: str = "auto",
    window_px: int = WINDOW_PX,
) -> gpd.GeoDataFrame:
    """The model's objects that touch the boundary, whole, with `score` and `area_m2`."""
    parts = []
    for ground in grounds_for(imagery, model, boundary, layers):
        windows = ground.windows(window_px, model.pixel_m, STRIDE_PX)
        parts.append(whole_objects(ground, model, outline_windows(ground, model, windows, device)))
    found = pd.concat(parts)
    if boundary is not None:
        found = found.iloc[np.sort(found.sindex.query(boundary, "intersects"))]
    return found.reset_index(drop=True)


def grounds_for(
    imagery: Imagery,
    model: Outliner,
    boundary: shapely.Geometry | None,
    layers: Mapping[str, gpd.GeoDataFrame],
) -> list[Ground]:
    """What the model needs to see, in and just beyond the boundary."""
    _check_inputs(imagery, model, layers)
    reach = None if boundary is None else boundary.buffer(BEYOND_BOUNDARY_DEG)
    seen = {name: layers[name] for name in model.layers}
    return Ground.regions(imagery, reach, seen, all_bands=model.bands > 3)


def outline_windows(
    ground: Ground,
    model: Outliner,
    windows: list[Window],
    device: str,
    *,
    margin_px: int = MARGIN_PX,
    strict: bool = True,
) -> list[Pieces]:
    """The pieces in each of some equal windows. Unless `strict`, unreadable ground is left out."""
    if not windows:
        return []
    side_px = windows[0].grown(margin_px).side_px
    predict = model.predictor(choose_device(device), (1, side_px, side_px))

    def outline(window: Window) -> Pieces:
        view, was_read = window.grown(margin_px), True
        try:
            pixels, valid = ground.read(view)
        except InputError:
            if strict:
                raise
            (pixels, valid), was_read = ground.read(view, strict=False), False
        maps = predict(pixels[None])[0] * valid if valid.any() else np.zeros((2, 1, 1), np.float32)
        return _pieces(maps, window, margin_px, model.cuts, was_read)

    workers = ThreadPoolExecutor(min(core_count(), MOST_WORKERS))
    try:
        done = workers.map(outline, windows)
        return list(progress_bar(done, f"Outlining {model.target}", total=len(windows)))
    finally:
        workers.shutdown(cancel_futures=True)


def whole_objects(ground: Ground, model: Outliner, parts: list[Pieces]) -> gpd.GeoDataFrame:
    """The pieces joined across seams, less the objects that are too small or too faint."""
    shapes, scores = _join(parts)
    columns = {"score": scores.round(4), "area_m2": shapely.area(shapes).round(1)}
    found = gpd.GeoDataFrame(columns, geometry=shapes, crs=ground.crs)
    large = found["area_m2"] >= model.cuts.min_area_px * model.pixel_m**2
    return found[large & (scores >= model.cuts.min_score)].to_crs(WGS84)


def _check_inputs(imagery: Imagery, model: Outliner, layers: Mapping[str, object]) -> None:
    if missing := [name for name in model.layers if name not in layers]:
        raise InputError(
            f"The model in {model.folder} was trained with the map layer '{missing[0]}'. "
            f"Give it too: --map-layer {missing[0]}=FILE"
        )
    counts = {raster.band_count for raster in imagery.rasters}
    if model.bands > 3 and counts != {model.bands}:
        raise InputError(
            f"The model in {model.folder} needs {model.bands} bands, and {imagery.label} has "
            f"{min(counts - {model.bands})}. Use imagery like that it was trained on."
        )


def _pieces(maps: Maps, window: Window, margin_px: int, cuts: Cuts, was_read: bool) -> Pieces:
    overlap_px = min(OVERLAP_PX, margin_px // 2)
    labels = separate(maps, cuts.body_threshold, cuts.core_threshold)
    traced, scores = [], []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            mask = labels[box] == number
            traced.append(trace(mask, box[1].start, box[0].start))
            scores.append(maps[0][box][mask].mean())
    shapes = apply_transform(smooth(np.array(traced, object)), window.grown(margin_px).transform)
    ours = shapely.intersects(window.box, shapes)
    shapes, believed = shapes[ours], window.grown(overlap_px).box
    at_seam = ~shapely.contains(window.grown(-overlap_px).box, shapes)
    shapes[at_seam] = shapely.intersection(shapes[at_seam], believed)
    boxes = np.full(len(shapes), believed)
    return Pieces(shapes, np.array(scores, float)[ours], at_seam, boxes, was_read)


def _join(parts: list[Pieces]) -> tuple[NDArray, Floats]:
    """Pieces of two windows are one object if they mostly agree where both windows are believed."""
    shapes, scores, at_seam, believed = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("shapes", "scores", "at_seam", "believed")
    )
    seam = np.flatnonzero(at_seam)
    one, other = seam[shapely.STRtree(shapes[seam]).query(shapes[seam], "intersects")]
    one, other = one[one < other], other[one < other]
    shared = shapely.area(shapely.intersection(shapes[one], shapes[other]))
    in_view = np.minimum(
        shapely.area(shapely.intersection(shapes[one], believed[other])),
        shapely.area(shapely.intersection(shapes[other], believed[one])),
    )
    same = shared > 0.5 * in_view
    links = sparse.coo_array((shared[same], (one[same], other[same])), (len(shapes),) * 2)
    count, objects = sparse.csgraph.connected_components(links, directed=False)
    whole = np.empty(count, object)
    whole[objects] = shapes
    for index in seam:
        whole[objects[index]] = shapely.union(whole[objects[index]], shapes[index])
    for index in np.flatnonzero(shapely.get_type_id(whole) != shapely.GeometryType.POLYGON):
        whole[index] = max(shapely.get_parts(whole[index]), key=shapely.area)
    areas = shapely.area(shapes) + 1e-9
    return whole, np.bincount(objects, scores * areas) / np.bincount(objects, areas)
