"""A GeoTIFF on a server. GDAL decodes it, from byte ranges that the client fetches."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import rasterio
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pool_assets.http.remote_file import RemoteFile, Seekable, Signer
from pool_assets.http.replies import RequestError
from pool_assets.imagery.inspection import inspect_file, opened
from pool_assets.imagery.pixels import cells_of
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.remote.source import RemoteSource
from pool_assets.project.errors import ServiceError
from pool_assets.project.files import fingerprint

CHUNK_BYTES = 2**18
_NAME = "remote-image"
# rasterio adds and removes a GDAL file system for each opener, which is not thread-safe.
_file_systems_lock = threading.RLock()


class _Failures(threading.local):
    """Errors cannot pass through GDAL, so they wait here until it returns."""

    latest: ServiceError | None = None


_failures = _Failures()


@dataclass(frozen=True)
class RemoteImage:
    """A file in cached chunks. `version` changes when its bytes may have."""

    label: str
    file: RemoteFile
    version: str

    @contextmanager
    def open(self) -> Iterator[DatasetReader]:
        self.chunk(0)
        with _reporting_failures(), _file_systems_lock:
            dataset = rasterio.open(_NAME, driver="GTiff", opener=self._open_bytes)
        try:
            yield dataset
        finally:
            with _file_systems_lock:
                dataset.close()

    @contextmanager
    def fetching(self, dataset: DatasetReader, window: Window | None, step: int) -> Iterator[None]:
        """Fetch a window's blocks side by side, since GDAL would ask for them one at a time."""
        with _reporting_failures():
            if window is not None:
                client, indexes = self.file.client, _chunks_of(dataset, window, step)
                absent = [n for n in indexes if client.cache.get(f"{self.version}/{n}") is None]
                client.map(self.chunk, [n for n in absent if n * CHUNK_BYTES < self.file.size])
            yield

    def chunk(self, index: int) -> bytes:
        cache, key = self.file.client.cache, f"{self.version}/{index}"
        if (content := cache.get(key)) is None:
            content = self.file.read_range(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES)
            cache.put(key, content)
        return content

    def _open_bytes(self, path: str, mode: str = "rb") -> Seekable:
        if path != _NAME:
            raise FileNotFoundError(path)
        return Seekable(self.file.size, self._read_range)

    def _read_range(self, start: int, stop: int) -> bytes:
        index, offset = divmod(start, CHUNK_BYTES)
        try:
            return b"" if _failures.latest else self.chunk(index)[offset : offset + stop - start]
        except ServiceError as error:
            _failures.latest = error
            return b""


def open_cog(address: str | Signer, source: RemoteSource) -> Raster:
    """One small request learns the file's size and edition; the rest may come from the cache."""
    try:
        file = RemoteFile.at(address, source.client)
        version = fingerprint(source.identity, file.edition, source.reading.edition)
        image = RemoteImage(source.label, file, version)
        with opened(image) as dataset, image.fetching(dataset, None, 1):
            return inspect_file(dataset, image, version, source.reading)
    except RequestError as error:
        raise error.about(source.label) from None


@contextmanager
def _reporting_failures() -> Iterator[None]:
    """Raise a failed fetch, whatever GDAL made of the missing bytes."""
    try:
        yield
    finally:
        failure, _failures.latest = _failures.latest, None
        if failure is not None:
            raise failure from None


def _chunks_of(dataset: DatasetReader, window: Window, step: int) -> list[int]:
    """The chunks that hold a window's blocks, in the overview that GDAL will read."""
    factors = [factor for factor in dataset.overviews(1) if factor <= step]
    level = {"ovr": len(factors) - 1} if factors else {}
    rows, cols = (side * max(factors, default=1) for side in dataset.block_shapes[0])
    chunks: set[int] = set()
    for block in cells_of(window, (rows, cols)):
        name = f"{block.col_off // cols}_{block.row_off // rows}"
        if offset := dataset.get_tag_item(f"BLOCK_OFFSET_{name}", "TIFF", 1, **level):
            size = dataset.get_tag_item(f"BLOCK_SIZE_{name}", "TIFF", 1, **level)
            last = int(offset) + int(size or 1) - 1
            chunks.update(range(int(offset) // CHUNK_BYTES, last // CHUNK_BYTES + 1))
    return sorted(chunks)
