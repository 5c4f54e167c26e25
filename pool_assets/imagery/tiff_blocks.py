"""Decoding the tiles of an 8-bit GeoTIFF without GDAL.

libjpeg-turbo decodes JPEG tiles three times as fast as GDAL delivers them, and a GPU can decode
them too. Deflate tiles take a quarter less time, as GDAL splits the bands and we would rejoin them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
import simplejpeg
from isal import isal_zlib
from numpy.typing import NDArray
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pool_assets.imagery.windows import cells_of, overlap, slices_of


@dataclass(frozen=True)
class TiffBlocks:
    """How the square tiles of a file, with each pixel's bands together, are stored."""

    side_px: int
    band_count: int
    is_jpeg: bool
    is_differenced: bool
    jpeg_tables: bytes

    @classmethod
    def of(cls, dataset: DatasetReader) -> Self | None:
        """None for a file that only GDAL can decode."""
        structure, (rows, cols) = dataset.tags(ns="IMAGE_STRUCTURE"), dataset.block_shapes[0]
        compression = structure.get("COMPRESSION")
        is_plain = (
            dataset.driver == "GTiff"
            and dataset.dtypes in (("uint8",) * 3, ("uint8",) * 4)
            and structure.get("INTERLEAVE") == "PIXEL"
            and not dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS")
            and rows == cols
        )
        is_jpeg = compression == "YCbCr JPEG"
        if is_plain and (
            is_jpeg or (compression == "DEFLATE" and "SOURCE_COLOR_SPACE" not in structure)
        ):
            tables = bytes.fromhex(dataset.get_tag_item("JPEGTABLES", "TIFF", 1) or "FFD8FFD9")
            return cls(rows, dataset.count, is_jpeg, structure.get("PREDICTOR") == "2", tables)
        return None

    def streams(
        self, dataset: DatasetReader, window: Window, open_bytes: Callable[[], Any]
    ) -> Iterator[tuple[Window, bytearray]]:
        """The tiles that a window touches, row by row. JPEG tiles come as whole JPEG files."""
        # The shared tables lose their end marker, and a tile its start marker.
        tables, skipped = (self.jpeg_tables[:-2], 2) if self.is_jpeg else (b"", 0)
        with open_bytes() as file:
            for block in cells_of(window, (self.side_px, self.side_px)):
                offset, size = block_range(dataset, block)
                file.seek(offset)
                if not offset or len(stream := file.read(size)) < size:
                    raise ValueError("a tile is missing")
                yield block, bytearray().join((tables, memoryview(stream)[skipped:]))

    def read(
        self, dataset: DatasetReader, window: Window, open_bytes: Callable[[], Any]
    ) -> NDArray[np.uint8] | None:
        """The first three bands, band first (as a view). None leaves any damage to GDAL."""
        picture = np.empty((window.height, window.width, 3), np.uint8)
        try:
            for block, stream in self.streams(dataset, window, open_bytes):
                shared = overlap(block, window)
                pixels = self._decode(stream, *slices_of(shared, block))
                if block == window:
                    picture = np.require(pixels, requirements="W")
                else:
                    picture[slices_of(shared, window)] = pixels
        except (OSError, ValueError, isal_zlib.error):  # type: ignore[misc]
            return None
        return picture.transpose(2, 0, 1)

    def _decode(self, stream: bytearray, rows: slice, cols: slice) -> NDArray[Any]:
        if self.is_jpeg:
            return simplejpeg.decode_jpeg(stream, strict=True)[rows, cols]
        size = self.side_px**2 * self.band_count
        # The limit keeps a damaged tile from swelling, and `eof` says that its checksum held.
        inflater = isal_zlib.decompressobj()
        content = inflater.decompress(stream, size + 1)
        if not inflater.eof:
            raise ValueError("a tile is damaged")
        pixels = np.frombuffer(content, np.uint8).reshape(
            self.side_px, self.side_px, self.band_count
        )
        pixels = pixels[rows, : cols.stop]
        if self.band_count == 4:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)  # type: ignore[assignment]
        return (_summed_along_rows(pixels) if self.is_differenced else pixels)[:, cols]


def block_range(dataset: DatasetReader, block: Window, **level: int) -> tuple[int, int]:
    """The offset and size of a GeoTIFF's block in its file: both 0 if it was never written."""
    place = f"{block.col_off // block.width}_{block.row_off // block.height}"
    offset, size = (
        int(dataset.get_tag_item(f"BLOCK_{name}_{place}", "TIFF", 1, **level) or 0)
        for name in ("OFFSET", "SIZE")
    )
    return offset, size


def _summed_along_rows(steps: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Undo TIFF's predictor. Doubling the reach uses SIMD, and takes a fifth of cumsum's time."""
    buffers, sums = np.empty((2, *steps.shape), np.uint8), np.ascontiguousarray(steps)
    for turn in range((steps.shape[1] - 1).bit_length()):
        reach_px, out = 2**turn, buffers[turn % 2]
        flat, reach = sums.ravel(), reach_px * steps.shape[2]
        np.add(flat[reach:], flat[:-reach], out=out.ravel()[reach:])
        out[:, :reach_px] = sums[:, :reach_px]
        sums = out
    return sums
