"""The register of pools: every flight of each area, with its marks, history and ground.

It cannot be made again once a flight's imagery is deleted.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.project.ground import Floats
from pool_assets.project.sqlite import migrate, open_sqlite, stored_version
from pool_assets.seasons import REGISTER_NAME, REGISTER_VERSION
from pool_assets.seasons.flights import Flight, is_before
from pool_assets.seasons.ground import Cells, assemble, cells_round, cut_cells
from pool_assets.seasons.pictures import Pictures
from pool_assets.seasons.places import places_of

_FIRST_MARKS = {
    "lon": "REAL", "lat": "REAL", "score": "REAL", "size_m": "REAL", "type": "TEXT",
    "condition": "TEXT", "is_pool": "BOOL", "is_marked": "BOOL", "first_seen": "TEXT",
    "built_after": "TEXT", "pool_change": "TEXT", "change_confidence": "REAL",
    "condition_before": "TEXT", "removed_at": "REAL", "picture": "BLOB", "picture_before": "BLOB",
}  # fmt: skip
_SIGHTINGS = {
    "pool_id": "TEXT", "lon": "REAL", "lat": "REAL", "first_seen": "TEXT", "built_after": "TEXT",
    "is_marked": "BOOL", "score": "REAL", "condition": "TEXT", "verdict": "TEXT",
}  # fmt: skip
_FIRST_TABLES = {"marks": _FIRST_MARKS, "sightings": _SIGHTINGS}
_TABLES = _FIRST_TABLES | {"marks": _FIRST_MARKS | {"condition_confidence": "REAL"}}
_DTYPES = {"REAL": float, "TEXT": str, "BOOL": bool, "BLOB": object}
_MIGRATIONS = (
    (
        """CREATE TABLE flights (
            area TEXT, imagery TEXT, position REAL, date TEXT, model_hash TEXT, source TEXT,
            recorded_at TEXT, covered BLOB, PRIMARY KEY (area, imagery)
        )""",
        *(
            f"CREATE TABLE {table} (area TEXT, imagery TEXT, "
            f"{', '.join(map(' '.join, columns.items()))})"
            for table, columns in _FIRST_TABLES.items()
        ),
        *(f"CREATE INDEX {table}_by_flight ON {table} (imagery, area)" for table in _TABLES),
    ),
    (
        "ALTER TABLE flights ADD COLUMN follows TEXT",
        "ALTER TABLE flights ADD COLUMN dated_parts TEXT NOT NULL DEFAULT '[]'",
        """CREATE TABLE ground (
            area TEXT, imagery TEXT, cell INTEGER, jpeg BLOB, PRIMARY KEY (area, imagery, cell)
        )""",
    ),
    ("ALTER TABLE marks ADD COLUMN condition_confidence REAL",),
)
_OF_FLIGHT = "area = ? AND imagery = ?"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class FlightRecord:
    imagery: str
    """The imagery's identity."""
    position: float
    """Orders the flights whose dates do not."""
    date: str = ""
    model_hash: str = ""
    """Empty for a flight that is known only from a delivery."""
    source: dict[str, Any] = field(default_factory=dict)
    """How to open the imagery again, if that holds no secret."""
    recorded_at: str = field(default_factory=_now)
    follows: str | None = None
    """The flight with which it was compared: "" for none, and None if that was not recorded."""


_RECORDED = ", ".join(each.name for each in fields(FlightRecord))


def flights_until(flights: Iterable[FlightRecord], imagery: str) -> list[FlightRecord]:
    """From the first that was flown to the one named: by date or, failing that, by position."""
    ordered: list[FlightRecord] = []
    for flight in sorted(flights, key=lambda each: each.position):
        later = (n for n, other in enumerate(ordered) if is_before(flight.date, other.date))
        ordered.insert(next(later, len(ordered)), flight)
    return ordered[: [flight.imagery for flight in ordered].index(imagery) + 1]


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
                f"SELECT {_RECORDED} FROM flights WHERE area = ? ORDER BY position, recorded_at",
                [self.area],
            )
            records = [FlightRecord(*row) for row in rows]
        return [replace(each, source=json.loads(str(each.source))) for each in records]

    def load(self, record: FlightRecord, reopen: Callable[[], Imagery | None]) -> Flight:
        """`reopen` gives the flight's imagery, for a picture of ground that has not been kept."""
        with self._open() as database:
            query = f"SELECT covered, dated_parts FROM flights WHERE {_OF_FLIGHT}"
            [(covered, dated)] = database.execute(query, [self.area, record.imagery])
        return Flight(
            self.read("marks", record.imagery),
            shapely.from_wkb(covered),
            partial(self.pictures, record.imagery, reopen),
            record.date,
            [(date, shapely.from_wkb(part)) for date, part in json.loads(dated)],
        )

    def save(self, record: FlightRecord, flight: Flight) -> None:
        """Replace what was recorded of a flight, all at once."""
        values = [json.dumps(v) if isinstance(v, dict) else v for v in astuple(record)]
        dated = json.dumps([(date, part.wkb_hex) for date, part in flight.dated_parts])
        with self._open() as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(
                f"INSERT OR REPLACE INTO flights (area, covered, dated_parts, {_RECORDED}) "
                f"VALUES (?, ?, ?{', ?' * len(values)})",
                [self.area, flight.covered.wkb, dated, *values],
            )
            self._replace(database, "marks", record.imagery, flight.marks)

    def keep_ground(self, imagery: Imagery, cells: Cells) -> None:
        for jpegs in cut_cells(imagery, cells):
            with self._open() as database, database:
                database.execute("BEGIN IMMEDIATE")
                database.executemany(
                    "INSERT OR REPLACE INTO ground VALUES (?, ?, ?, ?)",
                    ((self.area, imagery.identity, *cell) for cell in jpegs.items()),
                )

    def pictures(
        self, imagery: str, reopen: Callable[[], Imagery | None], where: Floats, side_px: int
    ) -> Pictures:
        """From the kept ground. What that lacks is kept first, if the imagery is still there."""
        cells = np.unique(cells_round(where, side_px))
        jpegs = self._ground(imagery, cells)
        if len(lacking := np.setdiff1d(cells, [*jpegs])) and (opened := reopen()):
            self.keep_ground(opened, lacking)
            jpegs |= self._ground(imagery, lacking)
        return assemble(jpegs, where, side_px)

    def _ground(self, imagery: str, cells: Cells) -> dict[int, bytes]:
        query = (
            f"SELECT cell, jpeg FROM ground WHERE {_OF_FLIGHT} "
            "AND cell IN (SELECT value FROM json_each(?))"
        )
        with self._open() as database:
            return dict(database.execute(query, [self.area, imagery, json.dumps(cells.tolist())]))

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
                f"WHERE {_OF_FLIGHT} AND {where} ORDER BY rowid",
                [self.area, imagery],
            ).fetchall()
        return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)

    def _replace(
        self, database: sqlite3.Connection, table: str, imagery: str, rows: pd.DataFrame
    ) -> None:
        key, columns = (self.area, imagery), _TABLES[table]
        database.execute(f"DELETE FROM {table} WHERE {_OF_FLIGHT}", key)
        database.executemany(
            f"INSERT INTO {table} VALUES (?, ?{', ?' * len(columns)})",
            (key + row for row in zip(*(rows[name].tolist() for name in columns), strict=True)),
        )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with open_sqlite(self.path, REGISTER_VERSION, timeout_s=600) as database:
            if stored_version(database) < REGISTER_VERSION:
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    migrate(database, _MIGRATIONS)
            yield database
