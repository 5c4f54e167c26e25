"""The report's imagery: an overview of each area, and every pool's picture on sprite sheets."""

import math
import os
from base64 import b64encode
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.imagery.preview import render_overview
from pool_assets.project.ground import ELLIPSOID, SAME_POOL_M
from pool_assets.project.pairing import pair_nearest
from pool_assets.project.progress import progress_bar
from pool_assets.seasons import likeness
from pool_assets.seasons.alignment import REACH_M, in_metres
from pool_assets.seasons.flights import decode_pictures, places_of

SHEET_COLUMNS = 16
SHEET_PICTURES = SHEET_COLUMNS**2
# (most pools, side in pixels, metres a pixel). Sides are whole JPEG blocks, so that no picture
# bleeds into the next. At 0.62 m the first overview of most imagery will do: a quarter of the work.
_SIZES = ((2_000, 128, 0.3), (15_000, 64, 0.5), (float("inf"), 32, 0.62))
# The blocks between two tasks are decoded twice, so tasks are large.
_MOST_SHEETS_PER_TASK = 24
_MOST_THREADS = 8
_OVERVIEW_PX = 2400
_FINEST_OVERVIEW_M = 0.62
_NO_IMAGERY = np.array([232, 236, 238], np.uint8)


@dataclass(frozen=True)
class View:
    """Imagery for the pools of one `study_area`, or for all of them if it names none."""

    imagery: Imagery
    boundary: shapely.Geometry
    study_area: str | None = None


@dataclass(frozen=True)
class Pictures:
    """Base64 JPEG sheets, and each pool's place on them (-1 for none)."""

    sheets: list[str]
    slots: np.ndarray
    side_px: int
    pixel_m: float

    def layout(self) -> dict[str, object]:
        """What the page needs to find a picture on the sheets."""
        sizes = {"side": self.side_px, "pixelM": self.pixel_m, "across": SHEET_COLUMNS}
        return sizes | {"slots": self.slots.tolist()}


def cut_pictures(pools: pd.DataFrame, views: Sequence[View], row_count: int) -> Pictures:
    """Pictures of `pools`, whose index gives their positions among the report's rows."""
    side_px, pixel_m = next(size[1:] for size in _SIZES if len(pools) <= size[0])
    lon, lat = pools["lon"].to_numpy(), pools["lat"].to_numpy()

    def cut(task: tuple[Imagery, np.ndarray]) -> list[str]:
        imagery, rows = task
        crops = imagery.crops(lon[rows], lat[rows], side_px, pixel_m)
        return [_jpeg(_sheet(batch)) for batch in _batches(crops, SHEET_PICTURES)]

    workers = min(os.cpu_count() or 1, _MOST_THREADS)
    task_sheets = min(len(pools) // SHEET_PICTURES // workers + 1, _MOST_SHEETS_PER_TASK)
    tasks = [
        (view.imagery, rows)
        for view in views
        for rows in _batches(_rows_by_place(pools, view), SHEET_PICTURES * task_sheets)
    ]
    sheets: list[str] = []
    slots = np.full(row_count, -1)
    with ThreadPoolExecutor(workers) as threads:
        results = progress_bar(threads.map(cut, tasks), "Cutting pictures", total=len(tasks))
        for (_, rows), made in zip(tasks, results, strict=True):
            slots[pools.index[rows]] = len(sheets) * SHEET_PICTURES + np.arange(len(rows))
            sheets += made
    return Pictures(sheets, slots, side_px, pixel_m)


def earlier_pictures(rows: pd.DataFrame, changed: pd.DataFrame | None) -> Pictures:
    """The register's pictures from the flight before, of the rows that lie at a change."""
    slots, sheets = np.full(len(rows), -1), []
    if changed is not None:
        changed = changed[changed["picture_before"].map(bool).astype(bool)]
        # A home that is no longer listed has its place from the earlier flight.
        reach_m = np.where(rows["destination"] == "dropped", REACH_M, SAME_POOL_M)
        found = pair_nearest(in_metres(places_of(rows)), in_metres(places_of(changed)), reach_m)
        slots[found >= 0] = np.arange((found >= 0).sum())
        for batch in _batches(found[found >= 0], SHEET_PICTURES):
            sheets.append(_jpeg(_sheet(decode_pictures(changed["picture_before"].iloc[batch]))))
    return Pictures(sheets, slots, likeness.SIDE_PX, likeness.PIXEL_M)


def draw_overviews(views: Sequence[View]) -> list[dict[str, object]]:
    """Pictures in degrees, to lie under the map. Several areas share the pixels of one."""
    overviews: list[dict[str, object]] = []
    for view in views:
        diagonal_m = ELLIPSOID.inv(*view.boundary.bounds)[2]
        side_px = min(_OVERVIEW_PX / len(views) ** 0.5, diagonal_m / _FINEST_OVERVIEW_M)
        picture = render_overview(view.imagery, view.boundary, math.ceil(side_px))
        if picture is not None:
            colours = np.where(picture[..., 3:] > 0, picture[..., :3], _NO_IMAGERY)
            pixel_m = diagonal_m / math.hypot(*colours.shape[:2])
            overviews.append(
                {"bounds": view.boundary.bounds, "pixelM": pixel_m, "jpeg": _jpeg(colours)}
            )
    return overviews


def _rows_by_place(pools: pd.DataFrame, view: View) -> np.ndarray:
    """Neighbours share a sheet, so that few blocks are decoded twice, here or in the browser."""
    rows = np.arange(len(pools))
    if view.study_area is not None:
        rows = rows[pools["study_area"] == view.study_area]
    if len(rows) < 2:
        return rows
    points = gpd.GeoSeries.from_xy(pools["lon"].to_numpy()[rows], pools["lat"].to_numpy()[rows])
    return rows[np.argsort(points.hilbert_distance().to_numpy(), kind="stable")]


def _batches(items: np.ndarray, size: int) -> list[np.ndarray]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _sheet(crops: np.ndarray) -> np.ndarray:
    side_px = crops.shape[1]
    padded = np.pad(crops, [(0, -len(crops) % SHEET_COLUMNS), (0, 0), (0, 0), (0, 0)])
    grid = padded.reshape(-1, SHEET_COLUMNS, side_px, side_px, 3).swapaxes(1, 2)
    return grid.reshape(-1, SHEET_COLUMNS * side_px, 3)


def _jpeg(rgb: np.ndarray) -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, 72, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)
    return b64encode(encoded.tobytes()).decode()
