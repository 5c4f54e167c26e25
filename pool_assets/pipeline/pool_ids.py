"""Pool IDs that last.

An ID is made from the place where a pool was first seen, so a rebuilt project gives the same ones.
The project remembers each sighting, so the ID follows a point that a new model or new imagery
moves a little, and a pool in two areas has one ID.
"""

import sqlite3
from itertools import count
from pathlib import Path

import numpy as np

from pool_assets.project.files import fingerprint
from pool_assets.project.ground import SAME_POOL_M, Floats, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.project.sqlite import open_sqlite

FORMAT_VERSION = 1
# About 4 m, so that the centimetres by which processors differ seldom change an ID.
_CELL_DEGREES = 4e-5
_MARGIN_DEGREES = 1e-3
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sightings (
    lat REAL, lon REAL, pool_id TEXT, PRIMARY KEY (lat, lon, pool_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS sightings_by_id ON sightings (pool_id);
"""


def assign_pool_ids(register: Path, lon: Floats, lat: Floats) -> list[str]:
    """One distinct ID for each point, remembered in the SQLite file `register`."""
    if not len(lon):
        return []
    with open_sqlite(register, FORMAT_VERSION, timeout_s=600) as database, database:
        database.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {FORMAT_VERSION}")
        ids = _recognise(database, lon, lat)
        # By place, so that the order of the points has no say in who gets a contested ID.
        for index in np.lexsort((lon, lat)).tolist():
            x, y = float(lon[index]), float(lat[index])
            ids[index] = ids[index] or _new_id(database, x, y)
            database.execute("INSERT OR IGNORE INTO sightings VALUES (?, ?, ?)", (y, x, ids[index]))
    return ids


def _recognise(database: sqlite3.Connection, lon: Floats, lat: Floats) -> list[str]:
    """Pair points with known pools one to one, nearest pairs first. The rest get ''."""
    spans = [(axis.min() - _MARGIN_DEGREES, axis.max() + _MARGIN_DEGREES) for axis in (lon, lat)]
    known = database.execute(
        "SELECT lon, lat, pool_id FROM sightings WHERE lon BETWEEN ? AND ? AND lat BETWEEN ? AND ?",
        [*spans[0], *spans[1]],
    ).fetchall()
    if not known:
        return [""] * len(lon)
    known_lon, known_lat, known_ids = zip(*known, strict=True)
    names, owners = np.unique(known_ids, return_inverse=True)
    places_m = earth_centred_m(lon, lat), earth_centred_m(known_lon, known_lat)
    return np.append(names, "")[pair_nearest(*places_m, SAME_POOL_M, owners)].tolist()


def _new_id(database: sqlite3.Connection, lon: float, lat: float) -> str:
    cell = round(lon / _CELL_DEGREES), round(lat / _CELL_DEGREES)
    # The prefix keeps spreadsheets from reading an ID such as 1234e5678901 as a number.
    names = (f"p{fingerprint(cell, repeat)[:12]}" for repeat in count())
    query = "SELECT 1 FROM sightings WHERE pool_id = ?"
    return next(name for name in names if not database.execute(query, (name,)).fetchone())
