"""Pool IDs that last.

An ID is made from the place where a pool was first seen, so a rebuilt project gives the same ones.
The project remembers each sighting, so the ID follows a point that a new model or new imagery
moves, and a pool in two areas has one ID.
"""

import sqlite3
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from pool_assets.project.files import fingerprint
from pool_assets.project.ground import SAME_POOL_M, Floats
from pool_assets.project.pairing import pair_nearest
from pool_assets.project.sqlite import migrate, open_sqlite
from pool_assets.seasons.alignment import Alignment, pair_across
from pool_assets.seasons.places import in_metres, places, places_of

# About 4 m, so that the centimetres by which processors differ seldom change an ID.
_CELL_DEGREES = 4e-5
_MARGIN_DEGREES = 1e-3
_MIGRATIONS = (
    (
        """CREATE TABLE sightings (
            lat REAL, lon REAL, pool_id TEXT, PRIMARY KEY (lat, lon, pool_id)
        ) WITHOUT ROWID""",
        "CREATE INDEX sightings_by_id ON sightings (pool_id)",
    ),
    (
        "ALTER TABLE sightings ADD COLUMN imagery TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE sightings ADD COLUMN run INTEGER NOT NULL DEFAULT 0",
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)


def assign_pool_ids(register: Path, lon: Floats, lat: Floats, imagery: str = "") -> list[str]:
    """One distinct ID for each point, remembered in the SQLite file `register`.

    `imagery` is the identity of the flight on which the points lie.
    """
    if not len(lon):
        return []
    with open_sqlite(register, FORMAT_VERSION, timeout_s=600) as database, database:
        database.execute("BEGIN IMMEDIATE")
        migrate(database, _MIGRATIONS)
        known = _sightings_near(database, lon, lat)
        ids = _recognise(known, places(lon, lat), imagery)
        run = int(known["run"].to_numpy().max(initial=0)) + 1
        # By place, so that the order of the points has no say in who gets a contested ID.
        for index in np.lexsort((lon, lat)).tolist():
            x, y = float(lon[index]), float(lat[index])
            ids[index] = ids[index] or _new_id(database, x, y)
            sighting = y, x, ids[index], imagery, run
            database.execute("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, ?)", sighting)
    return ids


def _sightings_near(database: sqlite3.Connection, lon: Floats, lat: Floats) -> pd.DataFrame:
    spans = [(axis.min() - _MARGIN_DEGREES, axis.max() + _MARGIN_DEGREES) for axis in (lon, lat)]
    query = "SELECT * FROM sightings WHERE lon BETWEEN ? AND ? AND lat BETWEEN ? AND ?"
    return pd.read_sql_query(query, database, params=[*spans[0], *spans[1]])


def _recognise(known: pd.DataFrame, points: Floats, imagery: str) -> list[str]:
    """Pair points with known pools one to one, a flight at a time. The rest get ''."""
    ids = np.full(len(points), "", object)
    is_own = (known["imagery"] == imagery) & bool(imagery)
    # The points' own flight, then the others from the last seen. Each lies at its own offset.
    in_turn = known.assign(is_own=is_own).sort_values(["is_own", "run"], ascending=False)
    for _, seen in in_turn.groupby("imagery", sort=False):
        free, waiting = seen[~seen["pool_id"].isin(ids)], np.flatnonzero(ids == "")
        if free.empty or not len(waiting):
            continue
        owners, names = pd.factorize(free["pool_id"])
        there = places_of(free)
        if free["is_own"].any():
            found = pair_nearest(in_metres(points[waiting]), in_metres(there), SAME_POOL_M, owners)
        else:
            alignment = Alignment.between(points, places_of(seen.drop_duplicates("pool_id")))
            found = pair_across(points[waiting], there, alignment, owners=owners)
        ids[waiting] = np.append(names.to_numpy(object), "")[found]
    return ids.tolist()


def _new_id(database: sqlite3.Connection, lon: float, lat: float) -> str:
    cell = round(lon / _CELL_DEGREES), round(lat / _CELL_DEGREES)
    # The prefix keeps spreadsheets from reading an ID such as 1234e5678901 as a number.
    names = (f"p{fingerprint(cell, repeat)[:12]}" for repeat in count())
    query = "SELECT 1 FROM sightings WHERE pool_id = ?"
    return next(name for name in names if not database.execute(query, (name,)).fetchone())
