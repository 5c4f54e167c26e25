"""Decoding a file through GDAL."""

import math
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import Context
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol, cast

import numpy as np
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pool_assets.imagery.bands import Bands
from pool_assets.imagery.collars import Fill, find_fill
from pool_assets.imagery.gdal import gdal_environment, root_cause
from pool_assets.imagery.pixels import Pixels, assemble, unreadable
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.scaling import Scaling
from pool_assets.imagery.tiff_blocks import TiffBlocks, block_range
from pool_assets.imagery.windows import cells_of, split
from pool_assets.project.errors import ServiceError


class Location(Protocol):
    """Where a file is: on disk or on a server."""

    @property
    def label(self) -> str: ...

    def open(self) -> AbstractContextManager[DatasetReader]: ...

    def open_bytes(self) -> Any:
        """A binary file object."""

    def fetching(
        self, dataset: DatasetReader, windows: Sequence[Window], step: int
    ) -> AbstractContextManager[None]:
        """Surrounds each read. Raises `ServiceError` if the bytes cannot be had."""


@dataclass(frozen=True)
class FileSource:
    """A file, and how it was understood. It is read at one pixel in `step`."""

    location: Location
    dtype: str
    bands: Bands
    fills: tuple[Fill, ...]
    nodata: float | None
    has_mask: bool
    block_shape: tuple[int, int]
    is_sequential: bool
    pixel_m2: float
    is_south_up: bool = False
    scaling: Scaling | None = None
    step: int = 1
    resampling: Resampling = Resampling.nearest

    @property
    def is_plain_rgb_file(self) -> bool:
        """Whether the stored bytes are the pixels that a read gives."""
        is_rgb = self.bands.colours == (1, 2, 3) and self.scaling is None
        return is_rgb and self.step == 1 and not self.is_south_up

    def connect(self) -> "FileDecoder":
        return FileDecoder(self)

    def describe(self) -> dict[str, Any]:
        marks = [
            *([f"alpha band {self.bands.alpha}"] if self.bands.alpha else []),
            *(["mask"] if self.has_mask else []),
            *([] if self.nodata is None else [f"value {self.nodata:g}"]),
        ]
        return {
            "data_type": self.dtype,
            "colour_bands": f"{', '.join(map(str, self.bands.colours))} ({self.bands.basis})",
            "unused_bands": ", ".join(map(str, self.bands.others)) or "none",
            "no_data": ", ".join([*marks, "black or white collars"]),
            "scaling": asdict(self.scaling) if self.scaling else "none",
        }


def source_of(raster: Raster) -> FileSource:
    """The source of a raster that is known to be a file."""
    return cast(FileSource, raster.source)


class FileDecoder:
    """Opens its file at the first read, so that unused neighbours cost nothing."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        self._dataset: DatasetReader | None = None
        self._blocks: TiffBlocks | None = None
        # The row at which a sequential file fails, and why. Nothing below it can be reached.
        self._cut: tuple[float, str] = (math.inf, "")
        self._open_files = ExitStack()
        # rasterio keeps a remote file's state in context variables, and crashes without them.
        # A context of our own lets another thread, or the garbage collector, close the file.
        self._context = Context()
        weakref.finalize(self, self._context.run, self._open_files.close)

    def close(self) -> None:
        self._dataset = None
        self._context.run(self._open_files.close)

    def prefetch(self, windows: Sequence[Window]) -> None:
        def start() -> None:
            dataset, stored = self._open(), [self._stored(window) for window in windows]
            with self._source.location.fetching(dataset, stored, self._source.step):
                pass

        # The reads themselves report what fails.
        with gdal_environment(), suppress(RasterioError, ServiceError):
            self._context.run(start)

    def read(self, window: Window, all_bands: bool) -> Pixels:
        pixels, scaling = self.read_stored(window, all_bands), self._source.scaling
        if scaling is None:
            return pixels
        if pixels.valid is not None and not pixels.valid.any():
            return replace(pixels, values=np.broadcast_to(np.uint8(0), pixels.values.shape))
        return replace(pixels, values=scaling.apply(pixels.values))

    def read_stored(self, window: Window, all_bands: bool) -> Pixels:
        """The values as the file has them."""
        source = self._source
        bands = [*source.bands.colours, *(source.bands.others if all_bands else ())]
        with gdal_environment():
            pixels = self._attempt(window, bands)
            if not pixels.error:
                return pixels
            # Save what can be saved, a block at a time.
            rows, cols = source.block_shape
            parts: list[Pixels] = []
            for part in split(window, (max(rows, 32), max(cols, 256))):
                parts.append(self._attempt(part, bands))
                if parts[-1].error and source.is_sequential and part.row_off < self._cut[0]:
                    self._cut = (part.row_off, parts[-1].error)
        return assemble(window, parts, len(bands))

    def _attempt(self, window: Window, bands: list[int]) -> Pixels:
        cut_row, message = self._cut
        if window.row_off + window.height <= cut_row:
            try:
                return self._context.run(self._fetch_and_decode, window, bands)
            except (RasterioError, ServiceError) as error:
                # GDAL reports some faults once, and from then on gives blank pixels for them.
                self.close()
                message = f"{self._source.location.label}: {root_cause(error)}"
        return unreadable(window, len(bands), message, self._source.dtype)

    def _open(self) -> DatasetReader:
        if self._dataset is None:
            self._dataset = self._open_files.enter_context(self._source.location.open())
            self._blocks = TiffBlocks.of(self._dataset) if self._source.is_plain_rgb_file else None
        return self._dataset

    def _stored(self, window: Window) -> Window:
        left, top, width, height = (self._source.step * number for number in window.flatten())
        if self._source.is_south_up:
            top = self._open().height - top - height
        return Window(left, top, width, height)

    def _fetch_and_decode(self, window: Window, bands: list[int]) -> Pixels:
        dataset, stored = self._open(), self._stored(window)
        with self._source.location.fetching(dataset, [stored], self._source.step):
            pixels = self._decode(dataset, window, stored, bands)
        if not self._source.is_south_up:
            return pixels
        valid = None if pixels.valid is None else pixels.valid[::-1].copy()
        return replace(pixels, values=pixels.values[:, ::-1], valid=valid)

    def _decode(
        self, dataset: DatasetReader, window: Window, stored: Window, bands: list[int]
    ) -> Pixels:
        source = self._source
        options = {"window": stored, "out_shape": (window.height, window.width)}
        if source.step == 1 and _is_unwritten(dataset, stored):
            return Pixels.blank(window, len(bands), source.dtype)
        mask = dataset.read_masks(1, **options) if source.has_mask else None
        if mask is not None and not mask.max():
            return Pixels.blank(window, len(bands), source.dtype)
        alpha = [source.bands.alpha] if source.bands.alpha else []
        values = None
        if self._blocks and len(bands + alpha) == 3:
            values = self._blocks.read(dataset, window, source.location.open_bytes)
        if values is None:
            values = dataset.read(bands + alpha, resampling=source.resampling, **options)
        if alpha:
            values, mask = values[:-1], values[-1]
        valid = None if mask is None or mask.min() else mask > 0
        if valid is not None:
            # What a mask hides must not show in a crop.
            values *= valid
        else:
            at_edge = (
                stored.col_off == 0,
                stored.row_off == 0,
                stored.col_off + stored.width + source.step > dataset.width,
                stored.row_off + stored.height + source.step > dataset.height,
            )
            fill = find_fill(values[:3], source.fills, source.pixel_m2, at_edge)
            valid = None if fill is None else ~fill
        return Pixels(values, valid, None, "", window)


def _is_unwritten(dataset: DatasetReader, window: Window) -> bool:
    """Whether a sparse GeoTIFF has no block in the window."""
    rows, cols = dataset.block_shapes[0]
    # GDAL presents a file of one great strip as blocks of one row, which have no offsets.
    if dataset.driver != "GTiff" or rows == 1:
        return False
    return not any(block_range(dataset, block)[0] for block in cells_of(window, (rows, cols)))
