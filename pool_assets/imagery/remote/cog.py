"""A GeoTIFF on a server. GDAL decodes it, from byte ranges that the client fetches."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import cast

import rasterio
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pool_assets.http.remote_file import RemoteFile, Seekable, Signer
from pool_assets.http.replies import RequestError
from pool_assets.imagery.bands import MASK_SAMPLES, mask_windows
from pool_assets.imagery.inspection import inspect_file, opened
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.remote.source import RemoteSource
from pool_assets.imagery.tiff_blocks import block_range
from pool_assets.imagery.windows import cells_of
from pool_assets.project.errors import ServiceError
from pool_assets.project.files import fingerprint

CHUNK_BYTES = 2**18
_CHUNKS_A_REQUEST = 16
# A quarter of what the cache keeps in memory, so that none is dropped before it is read.
_MOST_CHUNKS_AHEAD = 128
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
            dataset = rasterio.open(_NAME, driver="GTiff", opener=self._open_by_name)
        try:
            yield dataset
        finally:
            with _file_systems_lock:
                dataset.close()

    def open_bytes(self) -> Seekable:
        return Seekable(self.file.size, self._read_range)

    @contextmanager
    def fetching(
        self, dataset: DatasetReader, windows: Sequence[Window], step: int
    ) -> Iterator[None]:
        """Start on the windows' blocks in merged ranges. GDAL would ask for them one at a time."""
        with _reporting_failures():
            wanted: set[int] = set()
            for window in windows:
                if len(wanted) < _MOST_CHUNKS_AHEAD:
                    wanted |= _chunks_of(dataset, window, step)
            for run in self._lock_runs(sorted(wanted)):
                threading.Thread(target=self._fetch_run, args=(run,), daemon=True).start()
            yield

    def chunk(self, index: int) -> bytes:
        cache, key = self.file.client.cache, f"{self.version}/{index}"
        with cache.lock(key):
            return cache.get(key) or self._fetch(index, 1)

    def _lock_runs(self, indexes: list[int]) -> list[dict[int, threading.Lock]]:
        """Runs of adjoining chunks that no thread has fetched or is fetching."""
        cache, runs = self.file.client.cache, list[dict[int, threading.Lock]]()
        for index in indexes:
            lock = cache.lock(key := f"{self.version}/{index}")
            if index * CHUNK_BYTES < self.file.size and not cache.has(key) and lock.acquire(False):
                if not runs or index - 1 not in runs[-1] or len(runs[-1]) == _CHUNKS_A_REQUEST:
                    runs.append({})
                runs[-1][index] = lock
        return runs

    def _fetch_run(self, locks: dict[int, threading.Lock]) -> None:
        """After a failure, the reader that needs a chunk asks for it, and so gets the error."""
        try:
            with suppress(ServiceError):
                self._fetch(min(locks), len(locks))
        finally:
            for lock in locks.values():
                lock.release()

    def _fetch(self, first: int, count: int) -> bytes:
        content = self.file.read_range(first * CHUNK_BYTES, (first + count) * CHUNK_BYTES)
        for n in range(count):
            # A view, since a copy would touch as much fresh memory again.
            chunk = cast(bytes, memoryview(content)[n * CHUNK_BYTES : (n + 1) * CHUNK_BYTES])
            self.file.client.cache.put(f"{self.version}/{first + n}", chunk)
        return content

    def _open_by_name(self, path: str, mode: str = "rb") -> Seekable:
        if path != _NAME:
            raise FileNotFoundError(path)
        return self.open_bytes()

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
        with opened(image) as dataset:
            samples = mask_windows(dataset)[:MASK_SAMPLES] if dataset.count == 4 else []
            with image.fetching(dataset, samples, 1):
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


def _chunks_of(dataset: DatasetReader, window: Window, step: int) -> set[int]:
    """The chunks that hold a window's blocks, in the overview that GDAL will read."""
    factors = [factor for factor in dataset.overviews(1) if factor <= step]
    level = {"ovr": len(factors) - 1} if factors else {}
    rows, cols = (side * max(factors, default=1) for side in dataset.block_shapes[0])
    chunks: set[int] = set()
    for block in cells_of(window, (rows, cols)):
        offset, size = block_range(dataset, block, **level)
        chunks.update(range(offset // CHUNK_BYTES, (offset + size - 1) // CHUNK_BYTES + 1))
    return chunks
