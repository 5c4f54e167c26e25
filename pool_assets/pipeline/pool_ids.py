"""Pool IDs that last.

An ID is made from the place where a pool was first seen, so a rebuilt project gives the same ones.
The project remembers each sighting, so the ID follows a point that a new model or new imagery
moves a little, and a pool in two areas has one ID.
"""

import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from pool_assets.project.errors import require_format
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import Floats, earth_centred_m

FORMAT_VERSION = 1
# The centres of two pools are further apart than this, even across a fence.
SAME_POOL_M = 3.0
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
    with closing(sqlite3.connect(register, timeout=600)) as database, database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        require_format(register, version, FORMAT_VERSION)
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
    ids = [""] * len(lon)
    spans = [(axis.min() - _MARGIN_DEGREES, axis.max() + _MARGIN_DEGREES) for axis in (lon, lat)]
    known = database.execute(
        "SELECT lon, lat, pool_id FROM sightings WHERE lon BETWEEN ? AND ? AND lat BETWEEN ? AND ?",
        [*spans[0], *spans[1]],
    ).fetchall()
    if not known:
        return ids
    known_lon, known_lat, known_ids = zip(*known, strict=True)
    pairs = KDTree(earth_centred_m(lon, lat)).sparse_distance_matrix(
        KDTree(earth_centred_m(known_lon, known_lat)), SAME_POOL_M, output_type="ndarray"
    )
    taken: set[str] = set()
    for point, sighting, _ in np.sort(pairs, order=["v", "j", "i"]).tolist():
        if not ids[point] and known_ids[sighting] not in taken:
            ids[point] = known_ids[sighting]
            taken.add(ids[point])
    return ids


def _new_id(database: sqlite3.Connection, lon: float, lat: float) -> str:
    cell = round(lon / _CELL_DEGREES), round(lat / _CELL_DEGREES)
    # The prefix keeps spreadsheets from reading an ID such as 1234e5678901 as a number.
    names = (f"p{fingerprint(cell, repeat)[:12]}" for repeat in count())
    query = "SELECT 1 FROM sightings WHERE pool_id = ?"
    return next(name for name in names if not database.execute(query, (name,)).fetchone())
