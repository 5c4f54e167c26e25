"""The register of pools: every flight of each area, with its marks, pictures and history.

It cannot be made again once a flight's imagery is deleted.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.project.ground import Floats
from pool_assets.project.sqlite import open_sqlite, stored_version
from pool_assets.seasons.flights import Flight, is_before, places_of

FORMAT_VERSION = 1
REGISTER_NAME = "register.sqlite"
_MARKS = {
    "lon": "REAL", "lat": "REAL", "score": "REAL", "size_m": "REAL", "type": "TEXT",
    "condition": "TEXT", "is_pool": "BOOL", "is_marked": "BOOL", "first_seen": "TEXT",
    "built_after": "TEXT", "pool_change": "TEXT", "change_confidence": "REAL",
    "condition_before": "TEXT", "removed_at": "REAL", "picture": "BLOB", "picture_before": "BLOB",
}  # fmt: skip
_SIGHTINGS = {
    "pool_id": "TEXT", "lon": "REAL", "lat": "REAL", "first_seen": "TEXT", "built_after": "TEXT",
    "is_marked": "BOOL", "score": "REAL", "condition": "TEXT", "verdict": "TEXT",
}  # fmt: skip
_TABLES = {"marks": _MARKS, "sightings": _SIGHTINGS}
_DTYPES = {"REAL": float, "TEXT": str, "BOOL": bool, "BLOB": object}
_SCHEMA = """
CREATE TABLE IF NOT EXISTS flights (
    area TEXT, imagery TEXT, position REAL, date TEXT, model_hash TEXT, source TEXT,
    recorded_at TEXT, covered BLOB, PRIMARY KEY (area, imagery)
);""" + "".join(
    f"""CREATE TABLE IF NOT EXISTS {table} (
        area TEXT, imagery TEXT, {", ".join(map(" ".join, columns.items()))}
    );
    CREATE INDEX IF NOT EXISTS {table}_by_flight ON {table} (imagery, area);"""
    for table, columns in _TABLES.items()
)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class FlightRecord:
    imagery: str
    """The imagery's identity."""
    position: float
    """Orders the flights whose dates do not."""
    date: str
    model_hash: str
    source: dict[str, Any]
    """How to open the imagery again, if that holds no secret."""
    recorded_at: str = field(default_factory=_now)


def flight_before(flights: list[FlightRecord], flight: FlightRecord) -> FlightRecord | None:
    """The last that was flown before this one: by date or, failing that, by position."""
    last = None
    for other in flights:
        by_position = other.position < flight.position and not is_before(flight.date, other.date)
        is_earlier = other.imagery != flight.imagery and (
            by_position or is_before(other.date, flight.date)
        )
        if is_earlier and not (last and is_before(other.date, last.date)):
            last = other
    return last


@dataclass(frozen=True)
class Register:
    """One area's part of the project's register."""

    project_root: Path
    area: str

    @property
    def path(self) -> Path:
        return self.project_root / REGISTER_NAME

    def flights(self) -> list[FlightRecord]:
        """By position."""
        if not self.path.exists():
            return []
        with self._open() as database:
            rows = database.execute(
                "SELECT imagery, position, date, model_hash, source, recorded_at FROM flights "
                "WHERE area = ? ORDER BY position, recorded_at",
                [self.area],
            ).fetchall()
        return [FlightRecord(*row[:4], json.loads(row[4]), row[5]) for row in rows]  # type: ignore

    def load(self, record: FlightRecord, imagery: Imagery | None = None) -> Flight:
        with self._open() as database:
            [(covered,)] = database.execute(
                "SELECT covered FROM flights WHERE area = ? AND imagery = ?",
                [self.area, record.imagery],
            )
        marks, ground = self.read("marks", record.imagery), shapely.from_wkb(covered)
        return Flight(marks, ground, imagery, record.model_hash, record.date)

    def save(self, record: FlightRecord, flight: Flight) -> None:
        """Replace what was recorded of a flight, all at once."""
        values = [json.dumps(v) if isinstance(v, dict) else v for v in astuple(record)]
        with self._open() as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(
                "INSERT OR REPLACE INTO flights VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [self.area, *values, flight.covered.wkb],
            )
            self._replace(database, "marks", record.imagery, flight.marks)

    def save_sightings(self, imagery: str, pools: pd.DataFrame) -> None:
        """Record a flight's pools as reviewers left them, under their IDs."""
        with self._open() as database, database:
            database.execute("BEGIN IMMEDIATE")
            self._replace(database, "sightings", imagery, pools)

    def marked_pools(self, imagery: str) -> Floats:
        return places_of(self.read("marks", imagery, "is_pool AND is_marked", ["lon", "lat"]))

    def read(
        self, table: str, imagery: str, where: str = "TRUE", columns: list[str] | None = None
    ) -> pd.DataFrame:
        """A flight's `marks` or `sightings`."""
        dtypes = {name: _DTYPES[_TABLES[table][name]] for name in columns or _TABLES[table]}
        with self._open() as database:
            rows = database.execute(
                f"SELECT {', '.join(dtypes)} FROM {table} "
                f"WHERE imagery = ? AND area = ? AND {where} ORDER BY rowid",
                [imagery, self.area],
            ).fetchall()
        return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)

    def _replace(
        self, database: sqlite3.Connection, table: str, imagery: str, rows: pd.DataFrame
    ) -> None:
        key, columns = (self.area, imagery), _TABLES[table]
        database.execute(f"DELETE FROM {table} WHERE area = ? AND imagery = ?", key)
        database.executemany(
            f"INSERT INTO {table} VALUES (?, ?{', ?' * len(columns)})",
            (key + row for row in zip(*(rows[name].tolist() for name in columns), strict=True)),
        )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with open_sqlite(self.path, FORMAT_VERSION, timeout_s=600) as database:
            if not stored_version(database):
                database.executescript(
                    f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
                )
            yield database
