"""Fetched bytes, kept in memory and, given a folder, on disk."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pool_assets.project.files import atomic_file

FORMAT_VERSION = 1
_MEMORY_BYTES = 128 * 2**20


class _Recent:
    """The most recently used values, up to a total size."""

    def __init__(self) -> None:
        self._values: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._size += len(value) - len(self._values.get(key, b""))
            self._values[key] = value
            while self._size > _MEMORY_BYTES:
                self._size -= len(self._values.popitem(last=False)[1])


_recent = _Recent()


@dataclass(frozen=True)
class ByteCache:
    """Keys are relative paths that start with the source's signature, so entries never go stale."""

    folder: Path | None

    def get(self, key: str) -> bytes | None:
        if (value := _recent.get(f"{self.folder}/{key}")) is None and self.folder:
            with suppress(OSError):
                value = _path_of(self.folder, key).read_bytes()
                _recent.put(f"{self.folder}/{key}", value)
        return value

    def put(self, key: str, value: bytes) -> None:
        _recent.put(f"{self.folder}/{key}", value)
        if self.folder:
            # A full disk costs a second download, not the read.
            with suppress(OSError), atomic_file(_path_of(self.folder, key)) as scratch:
                scratch.write_bytes(value)


def _path_of(folder: Path, key: str) -> Path:
    return folder / f"imagery-v{FORMAT_VERSION}" / key
