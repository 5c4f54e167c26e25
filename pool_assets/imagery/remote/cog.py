"""A GeoTIFF on a server. GDAL decodes it, from byte ranges that the client fetches."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import rasterio
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pool_assets.http.client import Client, Reply, RequestError
from pool_assets.imagery.inspection import inspect_file, opened
from pool_assets.imagery.pixels import cells_of
from pool_assets.imagery.raster import Raster
from pool_assets.project.errors import ServiceError
from pool_assets.project.files import fingerprint
from pool_assets.project.settings.imagery import ImagerySettings

CHUNK_BYTES = 2**18
_NAME = "remote-image"
# rasterio adds and removes a GDAL file system for each opener, which is not thread-safe.
_file_systems_lock = threading.RLock()


class Address(Protocol):
    """A file's URL, which may have to be signed each time it is used."""

    def signed(self, client: Client) -> str: ...


@dataclass(frozen=True)
class PlainAddress:
    url: str = field(repr=False)

    def signed(self, client: Client) -> str:
        return self.url


class _Failures(threading.local):
    """Errors cannot pass through GDAL, so they wait here until it returns."""

    latest: ServiceError | None = None


_failures = _Failures()


@dataclass(frozen=True)
class RemoteFile:
    label: str
    address: Address
    client: Client
    edition: tuple[str, ...]
    size: int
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
                indexes = _chunks_of(dataset, window, step)
                absent = [n for n in indexes if self.client.cache.get(self._key(n)) is None]
                self.client.map(self.chunk, [n for n in absent if n * CHUNK_BYTES < self.size])
            yield

    def chunk(self, index: int) -> bytes:
        if (content := self.client.cache.get(self._key(index))) is not None:
            return content
        start, stop = index * CHUNK_BYTES, min((index + 1) * CHUNK_BYTES, self.size)
        reply = _fetch_range(self.address, self.client, start, stop)
        if _edition_of(reply) != self.edition:
            raise RequestError("the file changed on the server while it was being read")
        if len(reply.content) != stop - start:
            raise RequestError("the server sent the wrong part of the file")
        self.client.cache.put(self._key(index), reply.content)
        return reply.content

    def _key(self, index: int) -> str:
        return f"{self.version}/{index}"

    def _open_bytes(self, path: str, mode: str = "rb") -> io.RawIOBase:
        if path != _NAME:
            raise FileNotFoundError(path)
        return _Bytes(self)


def open_cog(
    address: Address, label: str, identity: str, client: Client, reading: ImagerySettings
) -> Raster:
    """One small request learns the file's size and edition; the rest may come from the cache."""
    try:
        edition = _edition_of(_fetch_range(address, client, 0, 1))
        if not edition[0].isdigit():
            raise RequestError("the server does not tell the file's size")
        version = fingerprint(identity, edition, reading.edition)
        file = RemoteFile(label, address, client, edition, int(edition[0]), version)
        with opened(file) as dataset, file.fetching(dataset, None, 1):
            return inspect_file(dataset, file, version, reading)
    except RequestError as error:
        raise error.about(label) from None


class _Bytes(io.RawIOBase):
    """The remote file as GDAL reads it."""

    def __init__(self, file: RemoteFile) -> None:
        self._file, self._position = file, 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, self._file.size)[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        stop = self._file.size if size < 0 else min(self._position + size, self._file.size)
        pieces = []
        while self._position < stop and _failures.latest is None:
            index, offset = divmod(self._position, CHUNK_BYTES)
            try:
                pieces.append(self._file.chunk(index)[offset : offset + stop - self._position])
            except ServiceError as error:
                _failures.latest = error
            else:
                self._position += len(pieces[-1])
        return b"".join(pieces)


@contextmanager
def _reporting_failures() -> Iterator[None]:
    """Raise a failed fetch, whatever GDAL made of the missing bytes."""
    try:
        yield
    finally:
        failure, _failures.latest = _failures.latest, None
        if failure is not None:
            raise failure from None


def _fetch_range(address: Address, client: Client, start: int, stop: int) -> Reply:
    headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
    return client.request(address.signed(client), headers)


def _edition_of(reply: Reply) -> tuple[str, ...]:
    size = reply.headers.get("Content-Range", "").rpartition("/")[2]
    return size, reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")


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
