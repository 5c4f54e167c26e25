"""Keeps two browser tabs from being shown the same mark, cell or row at once.

A tab says every few seconds what it holds. Leases are kept on disk, so they outlast a restart.
"""

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol, Self

from pool_assets.project.folder import Project
from pool_assets.project.sqlite import open_sqlite

FORMAT_VERSION = 1
# A browser wakes a hidden tab only once a minute.
LEASE_S = 150
# How long the tabs that were open have to find a server that is back.
GRACE_S = 20
_SCHEMA = f"""
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS leases
    (item TEXT PRIMARY KEY, tab TEXT, reviewer TEXT, turn INTEGER, expires REAL);
PRAGMA user_version = {FORMAT_VERSION};
BEGIN IMMEDIATE;
"""


class Holder(Protocol):
    """A tab's requests may overtake each other, so each has its `turn`, counted by the tab."""

    @property
    def tab(self) -> str: ...
    @property
    def reviewer(self) -> str: ...
    @property
    def turn(self) -> int: ...


@dataclass(frozen=True)
class Leases:
    """An item is named by its kind and its key, as in `cell:8929a0…`."""

    path: Path

    @classmethod
    def of(cls, project: Project) -> Self:
        return cls(project.cache / "leases.sqlite")

    def take(self, holder: Holder, wanted: Iterable[str], count: int) -> list[str]:
        """The first items that no other tab holds. They join those that this tab holds."""
        with self._live() as database:
            return _take(database, holder, wanted, count)

    def hold(self, holder: Holder, items: Collection[str]) -> list[str]:
        """Renew these, free the rest of earlier turns, and return those that another has taken."""
        with self._live() as database:
            database.execute(
                "DELETE FROM leases WHERE tab = ? AND turn < ?", (holder.tab, holder.turn)
            )
            return sorted(set(items) - set(_take(database, holder, items, len(items))))

    def of_others(self, tab: str) -> dict[str, str]:
        """The reviewer of each item that another tab holds."""
        with self._live() as database:
            return _of_others(database, tab)

    def resume(self) -> None:
        """No tab could renew its leases while the server was away."""
        if self.path.exists():
            with self._open() as database:
                database.execute("UPDATE leases SET expires = ?", (time.time() + GRACE_S,))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with open_sqlite(self.path, FORMAT_VERSION) as database, database:
            database.executescript(_SCHEMA)
            yield database

    @contextmanager
    def _live(self) -> Iterator[sqlite3.Connection]:
        with self._open() as database:
            database.execute("DELETE FROM leases WHERE expires < ?", (time.time(),))
            yield database


def _of_others(database: sqlite3.Connection, tab: str) -> dict[str, str]:
    return dict(database.execute("SELECT item, reviewer FROM leases WHERE tab != ?", (tab,)))


def _take(
    database: sqlite3.Connection, holder: Holder, wanted: Iterable[str], count: int
) -> list[str]:
    taken = _of_others(database, holder.tab)
    free = list(islice((item for item in wanted if item not in taken), count))
    database.executemany(
        """INSERT INTO leases VALUES (?, ?, ?, ?, ?) ON CONFLICT (item)
        DO UPDATE SET turn = max(turn, excluded.turn), expires = excluded.expires""",
        [(item, holder.tab, holder.reviewer, holder.turn, time.time() + LEASE_S) for item in free],
    )
    return free
