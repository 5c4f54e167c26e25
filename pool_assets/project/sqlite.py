"""Opens the project's SQLite stores, whose `user_version` is their format's version."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pool_assets.project.errors import InputError, require_format


@contextmanager
def open_sqlite(path: Path, newest: int, timeout_s: float = 60) -> Iterator[sqlite3.Connection]:
    """A connection that commits each statement unless it is told to `BEGIN`.

    Readers too open the file for writing: the first after a kill rolls a torn write back.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        connection = sqlite3.connect(
            path, timeout=timeout_s, isolation_level=None, check_same_thread=False
        )
        with closing(connection):
            require_format(path, stored_version(connection), newest)
            yield connection
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot use {path}: {error}. Check the disk's free space and the file's "
            "permissions. If the file is damaged, restore it from a backup."
        ) from None


def stored_version(connection: sqlite3.Connection) -> int:
    """0 for a new file."""
    return connection.execute("PRAGMA user_version").fetchone()[0]


def migrate(connection: sqlite3.Connection, steps: Sequence[Sequence[str]]) -> None:
    """Bring a new or older file up to date, in the caller's transaction. A step makes a version."""
    for version in range(stored_version(connection), len(steps)):
        for statement in steps[version]:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {version + 1}")
