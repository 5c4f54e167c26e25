"""A file on a server, read by byte ranges."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, Self

from pool_assets.http.client import Client
from pool_assets.http.replies import RequestError

_PIECE_BYTES = 32 * 2**20


class Signer(Protocol):
    def signed(self, client: Client) -> str:
        """A URL that expires, and so is made anew for each request."""


@dataclass(frozen=True)
class RemoteFile:
    """`edition` is the size as the server tells it, and the ETag or else the time of change."""

    address: str | Signer = field(repr=False)
    client: Client
    edition: tuple[str, str]

    @classmethod
    def at(cls, address: str | Signer, client: Client) -> Self:
        edition = _fetch(address, client, 0, 1)[1]
        if not edition[0].isdigit():
            raise RequestError("the server does not tell the file's size")
        return cls(address, client, edition)

    @property
    def size(self) -> int:
        return int(self.edition[0])

    def read_range(self, start: int, stop: int) -> bytes:
        """From `start` towards `stop`: as much as suits one request."""
        stop = min(stop, start + _PIECE_BYTES, self.size)
        content, edition = _fetch(self.address, self.client, start, stop)
        if edition != self.edition:
            raise RequestError("the file changed on the server while it was being read")
        if len(content) != stop - start:
            raise RequestError("the server sent the wrong part of the file")
        return content


class Seekable(io.RawIOBase):
    """A file object for GDAL and Arrow. `read_range` may give less than asked; nothing ends it."""

    def __init__(self, size: int, read_range: Callable[[int, int], bytes]) -> None:
        self._size, self._read_range, self._position = size, read_range, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        stop = self._size if size < 0 else min(self._position + size, self._size)
        pieces = []
        while self._position < stop and (piece := self._read_range(self._position, stop)):
            pieces.append(piece)
            self._position += len(piece)
        return b"".join(pieces)


def _fetch(
    address: str | Signer, client: Client, start: int, stop: int
) -> tuple[bytes, tuple[str, str]]:
    url = address if isinstance(address, str) else address.signed(client)
    asked = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
    reply = client.request(url, asked)
    size = reply.headers.get("Content-Range", "").rpartition("/")[2]
    tag = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
    return reply.content, (size, tag)
