"""Fetched bytes, kept in memory, on disk or both."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache

from pool_assets.project.files import atomic_file

FORMAT_VERSION = 1
_recent: LRUCache = LRUCache(128 * 2**20, getsizeof=len)
_recent_lock = threading.Lock()
_key_locks: WeakValueDictionary[tuple[Path | None, str], threading.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class ByteCache:
    """Keys are relative paths that start with the source's signature, so entries never go stale."""

    folder: Path | None = None
    in_memory: bool = True

    def lock(self, key: str) -> threading.Lock:
        """Held while a key is fetched, so that other threads wait rather than ask again."""
        with _recent_lock:
            return _key_locks.setdefault((self.folder, key), threading.Lock())

    def has(self, key: str) -> bool:
        return (self.folder, key) in _recent or bool(self.folder and (self.folder / key).exists())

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
