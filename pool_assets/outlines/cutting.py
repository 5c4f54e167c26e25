"""Cuts training chips from imagery and polygons."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from pool_assets.imagery import Imagery
from pool_assets.outlines.box_masks import mask_from_box
from pool_assets.outlines.chips import Chip
from pool_assets.outlines.recipes import Recipe
from pool_assets.outlines.windows import Ground, Window, shapes_in
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.ground import WGS84, reproject
from pool_assets.project.progress import progress_bar

if TYPE_CHECKING:
    import geopandas as gpd

MAX_CHIP_BYTES = 4 * 2**30
SMALLER_CHIPS_PX = (320, 128)
ENOUGH_PLACES = 4
PLACE_M = 50
# About 5 m.
HULL_MARGIN_DEG = 5e-5
LEAST_KNOWN_SHARE = 0.02
FITTING_SHARE = 0.85


def cut_chips(
    imagery: Imagery,
    polygons: "gpd.GeoDataFrame",
    recipe: Recipe,
    *,
    checked: shapely.Geometry | None = None,
    layers: Mapping[str, "gpd.GeoDataFrame"] = {},
    all_bands: bool = False,
    boxes: bool = False,
) -> list[Chip]:
    """Chips of the ground that has imagery and is `checked`, which means labelled in full.

    With no `checked`, that is the hull of the polygons. `boxes` says that pools are only boxed.
    """
    on_imagery = polygons[polygons.intersects(imagery.footprint)]
    if on_imagery.empty:
        raise InputError(f"None of the polygons lies on {imagery.label}. Check their CRS.")
    if (shapely.get_dimensions(on_imagery.geometry) < 2).any():
        raise InputError(f"Some of the {recipe.target} are points or lines. Give polygons.")
    if all_bands and len({raster.band_count for raster in imagery.rasters}) > 1:
        raise InputError(
            f"The files of {imagery.label} differ in their bands. Use those of one kind."
        )
    for name, layer in layers.items():
        if on_imagery.geometry.to_wkb().isin(layer.geometry.to_wkb()).mean() > 0.5:
            raise InputError(
                f"The map layer '{name}' holds the very polygons to be learned, so the model "
                "would copy it. Leave it out."
            )
    if checked is None:
        checked = shapely.geometrycollections(on_imagery.geometry.to_numpy()).convex_hull.buffer(
            HULL_MARGIN_DEG
        )
    grounds = [
        (ground, shapes_in(on_imagery, reproject(ground.area, ground.crs, WGS84), ground.crs))
        for ground in Ground.regions(imagery, checked, layers, all_bands)
    ]
    if recipe.centred:
        return [chip for part in grounds for chip in _pool_chips(*part, recipe, boxes)]
    # Little ground is cut finer, so that it still has places on both sides of the split.
    for side_px in (recipe.chip_px, *SMALLER_CHIPS_PX):
        chips = _ground_chips(grounds, side_px, recipe.pixel_m)
        if sum(chip.instances[chip.known].any() for chip in chips) >= ENOUGH_PLACES:
            break
    return chips


def _ground_chips(
    grounds: list[tuple[Ground, NDArray]], side_px: int, pixel_m: float
) -> list[Chip]:
    chips: list[Chip] = []
    for ground, shapes in grounds:
        objects, area = shapely.STRtree(shapes), shapely.STRtree([ground.area])
        for window in progress_bar(ground.windows(side_px, pixel_m, side_px), "Cutting chips"):
            pixels, valid = ground.read(window)
            known = valid & (window.burn(area) > 0)
            if known.mean() >= LEAST_KNOWN_SHARE:
                chips.append(Chip(pixels, window.burn(objects), known, (len(chips),)))
            if len(chips) * (pixels.nbytes + 3 * known.size) > MAX_CHIP_BYTES:
                raise LimitError(
                    f"The ground to train on takes more than {MAX_CHIP_BYTES >> 30} GB, which is "
                    "about 110 km² of RGB at 0.4 m. Choose a part of it with --boundary."
                )
    return chips


def pool_chip(pixels: NDArray, mask: NDArray, recipe: Recipe) -> Chip:
    """The chip round a mask, from a picture at the recipe's pixel size."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    zoom = _zoom_to_fit(max(width, height), recipe)
    shift = recipe.chip_px / 2 - zoom * np.array([left + width / 2, top + height / 2])
    matrix, size = np.column_stack([np.eye(2) * zoom, shift.round()]), (recipe.chip_px,) * 2
    known = cv2.warpAffine(np.asarray(pixels.any(axis=2), np.uint8), matrix, size) > 0
    instances = cv2.warpAffine(mask.astype(np.float32), matrix, size) > 0.5
    moved = np.asarray(cv2.warpAffine(pixels, matrix, size), np.uint8)
    return Chip(moved, instances.astype(np.uint16), known)


def _zoom_to_fit(extent_px: float, recipe: Recipe) -> float:
    return min(1.0, FITTING_SHARE * recipe.crop_px / extent_px)


def _pool_chips(ground: Ground, pools: NDArray, recipe: Recipe, boxes: bool) -> list[Chip]:
    chips = []
    for pool in progress_bar(pools, "Cutting chips", unit="pool"):
        west, south, east, north = pool.bounds
        extent_px = max(east - west, north - south) / recipe.pixel_m
        pixel_m = recipe.pixel_m / _zoom_to_fit(extent_px, recipe)
        x, y, half_m = (west + east) / 2, (south + north) / 2, recipe.chip_px * pixel_m / 2
        window = Window(x - half_m, y + half_m, recipe.chip_px, pixel_m)
        pixels, valid = ground.read(window)
        mask = window.burn(shapely.STRtree([pool])) > 0
        if not mask.any() or not valid[mask].all():
            continue
        if boxes:
            left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
            if (water := mask_from_box(pixels, (left, top, left + width, top + height))) is None:
                continue
            mask = water
        place = (int(x // PLACE_M), int(y // PLACE_M))
        chips.append(Chip(pixels, mask.astype(np.uint16), valid, place))
    return chips
