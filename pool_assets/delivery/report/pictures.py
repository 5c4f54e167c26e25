"""The report's imagery: an overview of each area, and every pool's picture on sprite sheets."""

import math
from base64 import b64encode
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np
import pandas as pd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.imagery.preview import render_overview
from pool_assets.project.ground import ELLIPSOID, SAME_POOL_M
from pool_assets.project.pairing import pair_nearest
from pool_assets.project.progress import progress_bar
from pool_assets.seasons.alignment import REACH_M
from pool_assets.seasons.batches import batches, thread_count
from pool_assets.seasons.pictures import PIXEL_M, SIDE_PX, decode_pictures
from pool_assets.seasons.places import in_metres, places_of
from pool_assets.seasons.register import Register

SHEET_COLUMNS = 16
SHEET_PICTURES = SHEET_COLUMNS**2
# (most pools, side in pixels, metres a pixel). Sides are whole JPEG blocks, so that no picture
# bleeds into the next. Long lists take the register's pictures, and decode no imagery again.
_SIZES = ((2_000, 128, 0.3), (15_000, 64, PIXEL_M), (math.inf, 32, PIXEL_M))
# The blocks between two tasks are decoded twice, so tasks are large.
_MOST_SHEETS_PER_TASK = 24
_OVERVIEW_PX = 2400
_FINEST_OVERVIEW_M = 0.62
_NO_IMAGERY = np.array([232, 236, 238], np.uint8)


@dataclass(frozen=True)
class View:
    """Imagery for the pools of one `study_area`, or for all of them if it names none."""

    imagery: Imagery
    boundary: shapely.Geometry
    register: Register
    study_area: str | None = None

    def pictures(self, where: np.ndarray, side_px: int, pixel_m: float) -> np.ndarray:
        if pixel_m == PIXEL_M and self.register.path.exists():
            return self.register.pictures(
                self.imagery.identity, lambda: self.imagery, where, side_px
            )
        return self.imagery.crops(where[:, 0], where[:, 1], side_px, pixel_m, draft=True)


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


class Artwork:
    """Starts on the overviews and the pictures of `pools` at once, beside the work on the tables.

    `pools` are the report's first rows, and `most_rows` sets the size of the pictures.
    """

    def __init__(self, views: Sequence[View], pools: pd.DataFrame, most_rows: int) -> None:
        self._views, self._pool_count = views, len(pools)
        self._side_px, self._pixel_m = next(size[1:] for size in _SIZES if most_rows <= size[0])
        self._threads = ThreadPoolExecutor(thread_count())
        self._tasks = self._start(pools)
        self._overviews = [self._threads.submit(_overview, view, len(views)) for view in views]

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def overviews(self) -> list[dict[str, object]]:
        return [overview for task in self._overviews if (overview := task.result())]

    def pictures(self, rows: pd.DataFrame) -> Pictures:
        others = rows[self._pool_count :]
        tasks = self._tasks + self._start(others[others["change"] != "not_imaged"])
        sheets: list[str] = []
        slots = np.full(len(rows), -1)
        for index, task in progress_bar(tasks, "Cutting pictures", total=len(tasks)):
            slots[index] = len(sheets) * SHEET_PICTURES + np.arange(len(index))
            sheets += task.result()
        return Pictures(sheets, slots, self._side_px, self._pixel_m)

    def _start(self, pools: pd.DataFrame) -> list[tuple[pd.Index, Future[list[str]]]]:
        sheets = min(len(pools) // SHEET_PICTURES // thread_count() + 1, _MOST_SHEETS_PER_TASK)
        tasks = []
        for view in self._views:
            own = pools[pools["study_area"] == view.study_area] if view.study_area else pools
            where = places_of(own)
            # Neighbours share a sheet, so that the browser decodes few for one view.
            order = np.array([*chain(*batches(where, SHEET_PICTURES))])
            for rows in _runs(order, sheets * SHEET_PICTURES):
                tasks.append((own.index[rows], self._threads.submit(self._cut, view, where[rows])))
        return tasks

    def _cut(self, view: View, where: np.ndarray) -> list[str]:
        return _sheets(view.pictures(where, self._side_px, self._pixel_m))


def earlier_pictures(rows: pd.DataFrame, changed: pd.DataFrame | None) -> Pictures:
    """The register's pictures from the flight before, of the rows that lie at a change."""
    slots, sheets = np.full(len(rows), -1), []
    if changed is not None:
        changed = changed[changed["picture_before"].map(bool).astype(bool)]
        # A home that is no longer listed has its place from the earlier flight.
        reach_m = np.where(rows["destination"] == "dropped", REACH_M, SAME_POOL_M)
        found = pair_nearest(in_metres(rows), in_metres(changed), reach_m)
        slots[found >= 0] = np.arange((found >= 0).sum())
        sheets = _sheets(decode_pictures(changed["picture_before"].iloc[found[found >= 0]]))
    return Pictures(sheets, slots, SIDE_PX, PIXEL_M)


def _overview(view: View, view_count: int) -> dict[str, object] | None:
    """A picture in degrees, to lie under the map. Several areas share the pixels of one."""
    diagonal_m = ELLIPSOID.inv(*view.boundary.bounds)[2]
    side_px = min(_OVERVIEW_PX / view_count**0.5, diagonal_m / _FINEST_OVERVIEW_M)
    picture = render_overview(view.imagery, view.boundary, math.ceil(side_px))
    if picture is None:
        return None
    colours = cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB)
    colours[picture[..., 3] == 0] = _NO_IMAGERY
    pixel_m = diagonal_m / math.hypot(*colours.shape[:2])
    return {"bounds": view.boundary.bounds, "pixelM": pixel_m, "jpeg": _jpeg(colours)}


def _runs(items: np.ndarray, size: int) -> list[np.ndarray]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _sheets(crops: np.ndarray) -> list[str]:
    return [_jpeg(_sheet(run)) for run in _runs(crops, SHEET_PICTURES)]


def _sheet(crops: np.ndarray) -> np.ndarray:
    side_px = crops.shape[1]
    padded = np.pad(crops, [(0, -len(crops) % SHEET_COLUMNS), (0, 0), (0, 0), (0, 0)])
    grid = padded.reshape(-1, SHEET_COLUMNS, side_px, side_px, 3).swapaxes(1, 2)
    return grid.reshape(-1, SHEET_COLUMNS * side_px, 3)


def _jpeg(rgb: np.ndarray) -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, 72, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)
    return b64encode(encoded.tobytes()).decode()
