"""Keeps two reviewers from being shown the same thing at once."""

import threading
import time
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import TypeVar

LEASE_S = 180
Item = TypeVar("Item", bound=Hashable)


class Leases:
    """Who holds which items of each queue. Forgetting them costs only some repeated work."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[Hashable, dict[str, tuple[float, set[Hashable]]]] = {}

    def take(
        self, queue: Hashable, reviewer: str, waiting: Iterable[Item], count: int
    ) -> list[Item]:
        """The first items that nobody else holds. They replace those that the reviewer held."""
        with self._lock:
            now = time.monotonic()
            holders = self._held.setdefault(queue, {})
            taken: set[Hashable] = set()
            for name, (expires, items) in list(holders.items()):
                if expires < now or name == reviewer:
                    del holders[name]
                else:
                    taken |= items
            chosen = list(islice((item for item in waiting if item not in taken), count))
            holders[reviewer] = (now + LEASE_S, set(chosen))
            return chosen


leases = Leases()
