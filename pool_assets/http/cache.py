"""Fetched bytes, kept in memory, on disk or both."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache

from pool_assets.project.files import atomic_file

FORMAT_VERSION = 1
_recent: LRUCache = LRUCache(128 * 2**20, getsizeof=len)
_recent_lock = threading.Lock()


@dataclass(frozen=True)
class ByteCache:
    """Keys are relative paths that start with the source's signature, so entries never go stale."""

    folder: Path | None = None
    in_memory: bool = True

    def get(self, key: str) -> bytes | None:
        with _recent_lock:
            value = _recent.get((self.folder, key))
        if value is None and self.folder:
            with suppress(OSError):
                self._remember(key, value := (self.folder / key).read_bytes())
        return value

    def put(self, key: str, value: bytes) -> None:
        self._remember(key, value)
        if self.folder:
            # A full disk costs a second download, not the read.
            with suppress(OSError), atomic_file(self.folder / key) as scratch:
                scratch.write_bytes(value)

    def _remember(self, key: str, value: bytes) -> None:
        if self.in_memory:
            with _recent_lock:
                _recent[self.folder, key] = value
