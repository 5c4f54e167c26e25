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
from rasterio.windows import Window, bounds

from pool_assets.detector.cascade import PADDING_PX
from pool_assets.detector.drafts import DraftReader, doubtful_cells, draft_marks
from pool_assets.detector.engine import Engine
from pool_assets.detector.marker_queue import MarkerQueue
from pool_assets.detector.marks import PIXEL_M, Marks
from pool_assets.detector.shards import Findings, Piece, Shard
from pool_assets.imagery import Reader
from pool_assets.imagery.coverage import NOTHING, Gaps, tile_gaps
from pool_assets.imagery.pixels import Pixels
from pool_assets.imagery.raster import RESOLUTION_SLACK
from pool_assets.imagery.tiles import Tile
from pool_assets.imagery.windows import overlap, slices_of

# Two tiles place one pool a little differently, so both keep it near their seam.
_SHARED_PX = 8
_CONTEXT_PX = PADDING_PX + _SHARED_PX
_NATIVE_SCALE_SLACK = 0.03
# Finer pictures are halved, so that they give the pools that their overviews would.
_FINEST_SCALE = RESOLUTION_SLACK / 2
# A server is asked for this many tiles together, half a batch before the first is needed.
_FETCHED_TILES = 8


def scan_shard(
    shard: Shard, engine: Engine, threads: Executor, on_tile: Callable[[], Any] = lambda: None
) -> Findings:
    """`threads` must start its jobs in order, since a tile waits for the tiles before it."""
    scanner = _Scanner(shard, engine)
    jobs = [scanner.submit(number, threads) for number in range(len(shard.pieces))]
    try:
        for job in jobs:
            job.result()
            on_tile()
    finally:
        wait([job for job in reversed(jobs) if not job.cancel()])
        scanner.close()
    return scanner.finish([job.result() for job in jobs])


class _Scanner:
    def __init__(self, shard: Shard, engine: Engine) -> None:
        self._engine, self._pieces = engine, shard.pieces
        self._queue = MarkerQueue(engine, engine.screener.band)
        self._raster = shard.pieces[0].tile.raster
        # A model that screens at full size has no use for a draft.
        self._draft = self._raster.draft if engine.screener.layout.screen_step_px > 1 else None
        self._of_drafts: list[Marks] = []
        self._readers: deque[Reader] = deque()
        self._unread: list[tuple[Gaps, str]] = []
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

    def submit(self, number: int, threads: Executor) -> Future[tuple[Gaps, str] | None]:
        piece = self._pieces[number]
        borders = self._borders_after(piece)
        promises = {b: self._handed_on[b] for b in borders if b in self._handed_on}
        job = threads.submit(self._scan, number, promises)
        # A tile that fails or is cancelled must not leave the next ones waiting.
        job.add_done_callback(lambda _: [promises.popitem()[1].cancel() for _ in list(promises)])
        return job

    def _scan(self, number: int, promises: dict[Window, Future]) -> tuple[Gaps, str] | None:
        """The tile's gaps and error, if it has any. Its marks go to the queue."""
        piece = self._pieces[number]
        tile, first = piece.tile, number and number + _FETCHED_TILES // 2
        window, borders = self._surroundings(piece)
        with self._reader() as reader:
            if first % _FETCHED_TILES == 0 and not self._raster.path:
                reader.prefetch([one.tile.window for one in self._pieces[first:][:_FETCHED_TILES]])
            # The core comes last, or a GPU's decoder would keep it waiting for its borders.
            parts = {
                border: self._read_border(border, reader) if is_read else None
                for border, is_read in borders.items()
                if border not in self._handed_on
            }
            core = self._engine.read(reader, tile.window)
        parts[tile.window] = core.picture
        for border, promise in promises.items():
            part = None if core.picture is None else core.picture[slices_of(border, tile.window)]
            promise.set_result(None if part is None else self._engine.copy(part))
        for border in borders.keys() - parts.keys():
            parts[border] = self._handed_on[border].result()
            del self._handed_on[border]
        if (picture := self._join(window, parts)) is not None:
            (self._screen_draft if self._draft else self._screen)(window, picture)
        return (tile_gaps(tile, core.pixels), core.pixels.error) if core.pixels else None

    def finish(self, of_tiles: list[tuple[Gaps, str] | None]) -> Findings:
        marks = np.concatenate([self._queue.finish(), *self._of_drafts])
        gaps = [*filter(None, of_tiles), *self._unread]
        columns, rows = marks["x"] / self._scale[0], marks["y"] / self._scale[1]
        marks["x"], marks["y"] = self._raster.to_crs(columns, rows)
        return Findings(marks, [pair for pair, _ in gaps], [error for _, error in gaps if error])

    def _surroundings(self, piece: Piece) -> tuple[Window, dict[Window, bool]]:
        """The tile with its context, and whether each border of that is to be read."""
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
        return window, dict(zip(borders, piece.read_sides, strict=True))

    def _join(self, window: Window, parts: dict[Window, Any]) -> Any:
        """One picture, which is black where a part is missing. None if all are."""
        if all(part is None for part in parts.values()):
            return None
        picture = self._engine.empty(window.height, window.width)
        for place, part in parts.items():
            picture[slices_of(place, window)] = 0 if part is None else part
        return picture

    def _read_border(self, border: Window, reader: Reader) -> Any:
        may_have_data = self._raster.neighbours or overlap(border, self._raster.window)
        if not (border.width and border.height and may_have_data):
            return None
        read = self._engine.read(reader, border)
        self._note_error(read.pixels)
        return read.picture

    def _note_error(self, pixels: Pixels | None) -> None:
        """Of ground that this tile searches, even if another read it well."""
        if pixels and pixels.error:
            window = pixels.window
            ground = self._raster.to_ground(shapely.box(*bounds(window, Affine.identity())))
            _, unread = tile_gaps(Tile("", self._raster, window, ground, None), pixels)
            self._unread.append(((NOTHING, unread), pixels.error))

    def _screen_draft(self, window: Window, picture: Any) -> None:
        """Put the server's fine tiles under a draft's doubtful marks, and then look again."""
        marks = self._own(draft_marks(self._engine, picture, self._scale), window)
        if not (cells := doubtful_cells(marks, window, self._scale, self._raster)):
            kept = marks[marks["screen_score"] >= self._engine.screener.band.floor]
            self._of_drafts.append(self._on_raster(kept, window))
            return
        with self._raster.open() as reader:
            for cell in cells:
                read, shared = self._engine.read(reader, cell), overlap(cell, window)
                self._note_error(read.pixels)
                if read.pixels is None and read.picture is not None:
                    picture[slices_of(shared, window)] = read.picture[slices_of(shared, cell)]
        self._screen(window, picture)

    def _screen(self, window: Window, picture: Any) -> None:
        screener, scale = self._engine.screener, self._scale
        while scale.max() <= _FINEST_SCALE:
            picture, scale = screener.resampler.resize(picture, 0.5, 0.5), 2 * scale
        marks = self._own(screener.marks(picture, scale), window)
        crops = screener.crops(marks, picture, scale)
        self._queue.add(self._on_raster(marks, window), crops)

    def _own(self, marks: Marks, window: Window) -> Marks:
        width_px, height_px = self._scale * (window.width, window.height)
        x, y = marks["x"], marks["y"]
        return marks[np.min([x, y, width_px - x, height_px - y], axis=0) >= PADDING_PX]

    def _on_raster(self, marks: Marks, window: Window) -> Marks:
        """Move marks from the window's corner to the raster's, in place."""
        marks["x"] += window.col_off * self._scale[0]
        marks["y"] += window.row_off * self._scale[1]
        return marks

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
            reader = DraftReader(self._raster, self._draft) if self._draft else self._raster.open()
        try:
            yield reader
        finally:
            self._readers.append(reader)
