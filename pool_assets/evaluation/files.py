"""Comparisons of files, by the rule that suits what they hold."""

from collections.abc import Callable, Sequence
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from pool_assets.evaluation.comparison import (
    IMAGE_COLUMN,
    Comparison,
    clip_to,
    compare_points,
    compare_polygons,
    numbers_in,
)
from pool_assets.evaluation.overlaps import MIN_AREA_M2, MIN_AREA_PX, MIN_IOU
from pool_assets.evaluation.spacenet import read_spacenet
from pool_assets.project.errors import InputError
from pool_assets.vectors.names import find_column
from pool_assets.vectors.read import read_boundary, read_layer
from pool_assets.vectors.roles import POLYGONS

SCORE_NAMES = ("score", "confidence", "conf")
# About a kilometre.
_NEAR_DEG = 0.01
_STRAY_SHARE = 0.25


def compare_files(
    found_sources: Sequence[str],
    truth_source: str,
    *,
    within: str | None = None,
    threshold: float | None = None,
    as_points: bool = False,
    min_iou: float = MIN_IOU,
    min_area: float | None = None,
    warn: Callable[[str], None] = lambda message: None,
) -> list[Comparison]:
    """Score each found file against the truth: as polygons if all hold polygons, else as points."""
    founds = [_scored(_read(source, "found", warn), source, threshold) for source in found_sources]
    as_points = as_points or not all(map(_has_polygons, founds))
    truth = _read(truth_source, "pools" if as_points else "truth", warn)
    as_points = as_points or not _has_polygons(truth)
    in_pixels = truth.crs is None
    if in_pixels and (within or as_points):
        raise InputError(
            f"{truth_source} is in pixels, so only whole polygons can be set against it."
        )
    for found, source in zip(founds, found_sources, strict=True):
        _check_same_ground(found, source, truth, truth_source)
    if within:
        boundary = read_boundary(within)
        truth, *founds = (
            frame[frame.representative_point().intersects(boundary)]
            if as_points
            else clip_to(frame, boundary)
            for frame in (truth, *founds)
        )
        if truth.empty and all(found.empty for found in founds):
            raise InputError(f"Nothing to score lies within {within}. Check its place and CRS.")
    elif not in_pixels and _reaches_beyond(truth, founds[0]):
        warn(f"Much of {truth_source} lies beyond what was found. To score a part, give --within.")
    names = [Path(source).name for source in found_sources]
    named = zip(founds, names if len(set(names)) == len(names) else found_sources, strict=True)
    if as_points:
        return [compare_points(found, truth, name) for found, name in named]
    if min_area is None:
        min_area = MIN_AREA_PX if in_pixels else MIN_AREA_M2
    return [
        compare_polygons(found, truth, name, min_iou=min_iou, min_area=min_area)
        for found, name in named
    ]


def _read(source: str, role: str, warn: Callable[[str], None]) -> gpd.GeoDataFrame:
    if (buildings := read_spacenet(source, role)) is not None:
        return buildings
    layer = read_layer(source, role=role)
    for reason, count in layer.left_out.items():
        warn(f"{count:,} rows of {source} are left out: {reason}.")
    return layer.frame


def _scored(found: gpd.GeoDataFrame, source: str, threshold: float | None) -> gpd.GeoDataFrame:
    column = find_column(list(found.columns), SCORE_NAMES)
    if column is None:
        if threshold is not None and len(found):
            raise InputError(f"{source} has no 'score' column, so leave out --threshold.")
        return found
    texts = found[column].astype("string").fillna("").str.strip()
    scores = numbers_in(texts)
    if (odd := texts[np.isnan(scores) & (texts != "")]).size:
        raise InputError(f"{source} has {odd.iloc[0]!r} in '{column}'. Make it a plain number.")
    # A pool that a reviewer added has no score, and is as sure as any.
    found = found.assign(score=np.nan_to_num(scores, nan=np.inf))
    return found if threshold is None else found[found["score"] >= threshold]


def _has_polygons(frame: gpd.GeoDataFrame) -> bool:
    return bool(((shapely.get_dimensions(frame.geometry) == POLYGONS) | frame.is_empty).all())


def _check_same_ground(
    found: gpd.GeoDataFrame, source: str, truth: gpd.GeoDataFrame, truth_source: str
) -> None:
    if (found.crs is None) != (truth.crs is None):
        raise InputError(
            f"One of {source} and {truth_source} is in SpaceNet's pixels, and the other on the "
            "ground. Give two SpaceNet CSV files, or two map layers."
        )
    if found.empty or truth.empty:
        return
    if truth.crs is None:
        if not found[IMAGE_COLUMN].isin(truth[IMAGE_COLUMN]).any():
            raise InputError(f"{source} and {truth_source} share no ImageId. Check both files.")
    elif _extent(found).distance(_extent(truth)) > _NEAR_DEG:
        raise InputError(
            f"{source} and {truth_source} lie on different ground. Check each one's CRS, and that "
            "longitude comes before latitude."
        )


def _reaches_beyond(truth: gpd.GeoDataFrame, found: gpd.GeoDataFrame) -> bool:
    return len(found) >= 20 and truth.disjoint(_extent(found)).mean() > _STRAY_SHARE


def _extent(frame: gpd.GeoDataFrame) -> shapely.Geometry:
    return shapely.multipoints(frame.total_bounds.reshape(2, 2)).envelope
