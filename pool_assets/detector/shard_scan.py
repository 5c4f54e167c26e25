"""Scans one shard. Local threads and Dask workers both run this.

A tile needs context from its neighbours, and reading that again would decode half as much again.
So each tile hands its right and lower borders to the tiles that follow it. Those take over the
last few metres of its ground, where they see both sides of the seam.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.windows import Window, bounds

from pool_assets.detector.cascade import PADDING_PX, judge
from pool_assets.detector.engine import Engine
from pool_assets.detector.marks import NO_MARKS, PIXEL_M, Marks
from pool_assets.detector.shards import Findings, Piece, Shard
from pool_assets.imagery import Reader
from pool_assets.imagery.coverage import NOTHING, tile_gaps
from pool_assets.imagery.pixels import overlap, slices_of
from pool_assets.imagery.tiles import Tile

# Two tiles place one pool a little differently, so both keep it near their seam.
_SHARED_PX = 8
_CONTEXT_PX = PADDING_PX + _SHARED_PX
_NATIVE_SCALE_SLACK = 0.03

_Screened = tuple[Findings, NDArray | None]
"""A tile's marks, in pixels of `PIXEL_M`, and the crops of those to be judged."""


def scan_shard(
    shard: Shard, engine: Engine, threads: Executor, on_tile: Callable[[], Any] = lambda: None
) -> Findings:
    """`threads` must start its jobs in order, since a tile waits for the tiles before it."""
    scanner = _Scanner(shard, engine)
    jobs = [scanner.submit(piece, threads) for piece in shard.pieces]
    try:
        for job in jobs:
            job.result()
            on_tile()
    finally:
        wait([job for job in reversed(jobs) if not job.cancel()])
        scanner.close()
    return scanner.finish([job.result() for job in jobs], threads)


class _Scanner:
    def __init__(self, shard: Shard, engine: Engine) -> None:
        self._engine = engine
        self._raster = shard.pieces[0].tile.raster
        self._readers: deque[Reader] = deque()
        self._unread_borders: list[Findings] = []
        scale = np.array(self._raster.pixel_size_m) / PIXEL_M
        native = np.full(2, float(engine.screener.layout.screen_step_px))
        self._scale = native if np.abs(scale / native - 1).max() < _NATIVE_SCALE_SLACK else scale
        self._context_px = math.ceil(_CONTEXT_PX / self._scale.min())
        wanted = {border for piece in shard.pieces for border in self._borders_before(piece)}
        offered = {border for piece in shard.pieces for border in self._borders_after(piece)}
        self._handed_on: dict[Window, Future] = {border: Future() for border in wanted & offered}

    def close(self) -> None:
        for reader in self._readers:
            reader.close()

    def submit(self, piece: Piece, threads: Executor) -> Future[_Screened]:
        borders = self._borders_after(piece)
        promises = {b: self._handed_on[b] for b in borders if b in self._handed_on}
        job = threads.submit(self._scan, piece, promises)
        # A tile that fails or is cancelled must not leave the next ones waiting.
        job.add_done_callback(lambda _: [promises.popitem()[1].cancel() for _ in list(promises)])
        return job

    def _scan(self, piece: Piece, promises: dict[Window, Future]) -> _Screened:
        tile = piece.tile
        with self._reader() as reader:
            core = self._engine.read(reader, tile.window)
            for border, promise in promises.items():
                if core.picture is None:
                    promise.set_result(None)
                else:
                    part = core.picture[slices_of(border, tile.window)]
                    promise.set_result(self._engine.copy(part))
            window, picture = self._surround(piece, core.picture, reader)
        marks, crops = NO_MARKS, None
        if picture is not None:
            marks, crops = self._screen(window, picture)
        gaps = [] if core.pixels is None else [tile_gaps(tile, core.pixels)]
        errors = [core.pixels.error] if core.pixels and core.pixels.error else []
        return Findings(marks, gaps, errors), crops

    def finish(self, screened: list[_Screened], threads: Executor) -> Findings:
        """Judge the marks of all the tiles, in full batches, and place every mark."""
        engine, band = self._engine, self._engine.screener.band
        findings = Findings.join([*(part for part, _ in screened), *self._unread_borders])
        marks, judged = findings.marks, band.is_judged(findings.marks)
        if count := judged.sum():
            crops = np.concatenate([crops for _, crops in screened if crops is not None])
            shape = math.ceil(count / engine.crops_at_once), engine.crops_at_once
            grids = threads.map(
                lambda rows: engine.marker(crops[rows]), np.resize(np.arange(count), shape)
            )
            marks[judged] = judge(marks[judged], np.concatenate([*grids])[:count], band)
        columns, rows = marks["x"] / self._scale[0], marks["y"] / self._scale[1]
        marks["x"], marks["y"] = self._raster.to_crs(columns, rows)
        return findings

    def _surround(self, piece: Piece, core: Any, reader: Reader) -> tuple[Window, Any]:
        """The tile with its context, or None for the picture if all of it is blank."""
        left, top, width, height = piece.tile.window.flatten()
        before = 2 * self._context_px
        right, below = (self._context_px * last for last in (piece.last_across, piece.last_down))
        window = Window(
            left - before, top - before, before + width + right, before + height + below
        )
        borders = (
            *self._borders_before(piece),
            Window(left + width, window.row_off, right, window.height),
            Window(window.col_off, top + height, before + width, below),
        )
        parts = [(piece.tile.window, core), *((b, self._border(b, reader)) for b in borders)]
        parts = [(place, part) for place, part in parts if part is not None]
        if not parts:
            return window, None
        picture = self._engine.black(window.height, window.width)
        for place, part in parts:
            picture[slices_of(place, window)] = part
        return window, picture

    def _border(self, border: Window, reader: Reader) -> Any:
        if border in self._handed_on:
            part = self._handed_on[border].result()
            del self._handed_on[border]
            return part
        may_have_data = self._raster.neighbours or overlap(border, self._raster.window)
        if not (border.width and border.height and may_have_data):
            return None
        read = self._engine.read(reader, border)
        if read.pixels and read.pixels.error:
            # Part of a border is this tile's to search, even if its owner read it well.
            ground = self._raster.to_ground(shapely.box(*bounds(border, Affine.identity())))
            _, unread = tile_gaps(Tile("", self._raster, border, ground, None), read.pixels)
            self._unread_borders.append(
                Findings(NO_MARKS, [(NOTHING, unread)], [read.pixels.error])
            )
        return read.picture

    def _screen(self, window: Window, picture: Any) -> tuple[Marks, NDArray]:
        screener = self._engine.screener
        marks = screener.marks(picture, self._scale)
        width_px, height_px = self._scale * (window.width, window.height)
        own = (np.minimum(marks["x"], marks["y"]) >= PADDING_PX) & (
            np.minimum(width_px - marks["x"], height_px - marks["y"]) >= PADDING_PX
        )
        marks = marks[own]
        crops = screener.crops(marks, picture, self._scale)
        marks["x"] += window.col_off * self._scale[0]
        marks["y"] += window.row_off * self._scale[1]
        return marks, crops

    def _borders_before(self, piece: Piece) -> list[Window]:
        left, top, width, height = piece.tile.window.flatten()
        depth = 2 * self._context_px
        return [
            Window(left - depth, top, depth, height),
            Window(left, top - depth, width, depth),
            Window(left - depth, top - depth, depth, depth),
        ]

    def _borders_after(self, piece: Piece) -> list[Window]:
        left, top, width, height = piece.tile.window.flatten()
        depth = 2 * self._context_px
        if depth > min(width, height):
            return []
        right, bottom = left + width - depth, top + height - depth
        return [
            Window(right, top, depth, height),
            Window(left, bottom, width, depth),
            Window(right, bottom, depth, depth),
        ]

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        try:
            reader = self._readers.pop()
        except IndexError:
            reader = self._raster.open()
        try:
            yield reader
        finally:
            self._readers.append(reader)
