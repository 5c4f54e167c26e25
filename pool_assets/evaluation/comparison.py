"""One model's results set against the truth."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from pool_assets.evaluation.overlaps import MIN_AREA_M2, MIN_IOU, Overlaps
from pool_assets.evaluation.points import score_points
from pool_assets.evaluation.scores import Score
from pool_assets.project.ground import Floats, local_crs
from pool_assets.vectors.coordinates import parse_numbers

SIZE_COLUMN = "polygon_area"
IMAGE_COLUMN = "image"
CITY_COLUMN = "city"
_FIGURES = ("tp", "fp", "fn", "precision", "recall", "f1")


@dataclass(frozen=True)
class Comparison:
    """`found` and `truth` hold the rows that were scored, in the order of `score`'s flags."""

    name: str
    found: pd.DataFrame
    truth: pd.DataFrame
    score: Score
    overlaps: Overlaps | None = None
    min_iou: float | None = None
    in_pixels: bool = False

    @property
    def rule(self) -> str:
        return "points" if self.overlaps is None else "polygons"

    def summary(self) -> dict[str, Any]:
        """The counts and figures as JSON; for SpaceNet's files, also those of each city."""
        summary = {**_figures(self.score), "min_iou": self.min_iou}
        if self.in_pixels:
            ours, theirs = self.found[CITY_COLUMN], self.truth[CITY_COLUMN]
            summary["cities"] = {
                city: _figures(
                    Score(self.score.hit[ours == city], self.score.claimed[theirs == city])
                )
                for city in sorted({*ours, *theirs} - {""})
            }
        return summary


def compare_points(found: gpd.GeoDataFrame, truth: gpd.GeoDataFrame, name: str = "") -> Comparison:
    """Points, or the centres of shapes, against true boxes."""
    sized = truth.assign(**{SIZE_COLUMN: _in_metres(truth, truth).area})
    return Comparison(name, found, sized, score_points(found, truth))


def compare_polygons(
    found: gpd.GeoDataFrame,
    truth: gpd.GeoDataFrame,
    name: str = "",
    *,
    min_iou: float = MIN_IOU,
    min_area: float = MIN_AREA_M2,
) -> Comparison:
    """Polygons by SpaceNet's rule. Frames with no CRS are in the pixels of each row's image."""
    in_pixels = truth.crs is None
    if not in_pixels:
        near = found if truth.empty else truth
        found, truth = _in_metres(found, near), _in_metres(truth, near)
    found, truth = (frame[frame.area >= max(min_area, 1e-9)] for frame in (found, truth))
    images = None
    if in_pixels:
        images = pd.factorize(np.concatenate([found[IMAGE_COLUMN], truth[IMAGE_COLUMN]]))[0]
    scores = found["score"].to_numpy(float) if "score" in found else np.ones(len(found))
    overlaps = Overlaps.between(
        found.geometry.to_numpy(), truth.geometry.to_numpy(), scores, images
    )
    sized = truth.assign(**{SIZE_COLUMN: truth.area})
    return Comparison(name, found, sized, overlaps.claim(min_iou), overlaps, min_iou, in_pixels)


def clip_to(frame: gpd.GeoDataFrame, boundary: shapely.Geometry) -> gpd.GeoDataFrame:
    """Polygons cut at a boundary, as SpaceNet cuts them at a chip's edge. The order is kept."""
    return frame.clip(boundary, keep_geom_type=True, sort=True) if len(frame) else frame


def numbers_in(values: pd.Series) -> Floats:
    """A column as numbers however they are spelled, with NaN for the rest."""
    return parse_numbers(pa.chunked_array([values.map(str).tolist()], pa.string()))


def _in_metres(frame: gpd.GeoDataFrame, near: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    west, south, east, north = np.nan_to_num(near.to_crs(4326).total_bounds)
    return frame.to_crs(local_crs((west + east) / 2, (south + north) / 2))


def _figures(score: Score) -> dict[str, Any]:
    return {name: getattr(score, name) for name in _FIGURES}
