"""An append-only SQLite file of what reviewers did. A write is on disk before it returns."""

import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from pool_assets.project.errors import InputError
from pool_assets.project.sqlite import migrate, open_sqlite, stored_version
from pool_assets.review.entries import Entry
from pool_assets.review.schema import FORMAT_VERSION, MIGRATIONS

BUSY_TIMEOUT_S = 60


@dataclass(frozen=True)
class Action:
    """Entries that are saved together and undone together.

    An action whose `action_id` is already there is ignored, so sending it again is safe.
    `seen_revision` is the last revision that the reviewer had been shown; unset, the newest.
    `imagery` is the identity of the pixels that they looked at.
    """

    reviewer: str
    entries: Sequence[Entry] = ()
    action_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    source: str = "api"
    imagery: str = ""
    seen_revision: int | None = None
    undoes: str | None = None


@dataclass(frozen=True)
class Journal:
    """Safe to share between threads and processes. Reading never creates the file."""

    path: Path

    def append(self, *actions: Action) -> None:
        """Save all of the actions, or none."""
        with self._connect() as database, database:
            # EXTRA also syncs the folder, without which a power cut can roll a commit back.
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            migrate(database, MIGRATIONS)
            for action in actions:
                _insert(database, action)

    def query(self, sql: str, *parameters: Any) -> pd.DataFrame:
        if self.path.exists():
            with self._connect() as database:
                if 0 < stored_version(database) < FORMAT_VERSION:
                    self.append()
                if stored_version(database):
                    return pd.read_sql_query(sql, database, params=parameters)
        return _of_empty_journal(sql, len(parameters)).copy()

    def standing(self, table: str, where: str = "TRUE", *parameters: Any) -> pd.DataFrame:
        """A table's entries that were not undone, oldest first, with their actions' columns."""
        return self.query(
            f"SELECT * FROM {table} JOIN standing USING (revision) WHERE {where} ORDER BY entry",
            *parameters,
        )

    def has(self, action_id: str) -> bool:
        return not self.query("SELECT 1 FROM actions WHERE action_id = ?", action_id).empty

    def revision(self) -> int:
        """A number that grows with every action."""
        return int(self.query("SELECT coalesce(max(revision), 0) FROM actions").iat[0, 0])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with open_sqlite(self.path, FORMAT_VERSION, BUSY_TIMEOUT_S) as database:
            try:
                yield database
            except sqlite3.IntegrityError as error:
                raise InputError(f"That cannot be saved as a verdict: {error}.") from None
            except pd.errors.DatabaseError as error:
                raise sqlite3.DatabaseError(error) from None


@cache
def _of_empty_journal(sql: str, parameter_count: int) -> pd.DataFrame:
    with closing(sqlite3.connect(":memory:")) as empty:
        migrate(empty, MIGRATIONS)
        return pd.read_sql_query(sql, empty, params=[None] * parameter_count)


def _insert(database: sqlite3.Connection, action: Action) -> None:
    cursor = database.execute(
        """INSERT INTO actions VALUES
            (NULL, ?, ?, ?, ?, ?, coalesce(?, (SELECT max(revision) FROM actions), 0), ?)
        ON CONFLICT (action_id) DO NOTHING""",
        (
            action.action_id,
            action.reviewer,
            datetime.now(UTC).isoformat(timespec="seconds"),
            action.source,
            action.imagery,
            action.seen_revision,
            action.undoes,
        ),
    )
    if not cursor.rowcount:
        return
    for entry in action.entries:
        row = {"revision": cursor.lastrowid, **vars(entry)}
        database.execute(
            f"INSERT INTO {entry.table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
            # SQLite would store a NumPy scalar as its raw bytes.
            [value.item() if hasattr(value, "item") else value for value in row.values()],
        )
