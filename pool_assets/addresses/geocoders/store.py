"""Answers already paid for, and when each request was made."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from pool_assets.addresses.geocoders.service import Place, Service
from pool_assets.project.ground import Floats, earth_centred_m
from pool_assets.project.sqlite import open_sqlite

FORMAT_VERSION = 1
DAY_S = 86_400
CAP_WINDOW_DAYS = 30
# A new model moves a pool's mark a little, and that is no reason to pay again.
SAME_QUESTION_M = 2.0
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS answers (
    server TEXT, lon REAL, lat REAL, asked_at REAL, expires_at REAL, places TEXT);
CREATE TABLE IF NOT EXISTS requests (server TEXT, sent_at REAL);
PRAGMA user_version = {FORMAT_VERSION};
"""


@dataclass(frozen=True)
class Answer:
    """No places is an answer too: the service knows no address there."""

    places: list[Place]
    expires_at: float


@contextmanager
def open_store(path: Path) -> Iterator[AnswerStore]:
    """Opening deletes what has expired."""
    with open_sqlite(path, FORMAT_VERSION) as connection:
        connection.executescript(_SCHEMA)
        now = time.time()
        connection.execute("DELETE FROM answers WHERE expires_at <= ?", [now])
        window_start = now - CAP_WINDOW_DAYS * DAY_S
        connection.execute("DELETE FROM requests WHERE sent_at <= ?", [window_start])
        yield AnswerStore(connection)


class AnswerStore:
    """Safe to share among threads. Each write is committed at once, so a kill loses none."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()

    def find(self, service: Service, points: Floats) -> list[Answer | None]:
        keep_s = service.keep_days * DAY_S
        rows = self._run(
            "SELECT lon, lat, places, min(expires_at, asked_at + ?) FROM answers "
            "WHERE server = ? AND asked_at + ? > ?",
            *(keep_s, service.server, keep_s, time.time()),
        )
        stored = np.array([row[:2] for row in rows]).reshape(-1, 2)
        tree = KDTree(earth_centred_m(*stored.T))
        nearest = tree.query(earth_centred_m(*points.T), distance_upper_bound=SAME_QUESTION_M)[1]
        return [
            Answer([Place(**place) for place in json.loads(rows[row][2])], rows[row][3])
            if row < len(rows)
            else None
            for row in nearest
        ]

    def keep(self, service: Service, lon: float, lat: float, places: list[Place]) -> None:
        now, text = time.time(), json.dumps([asdict(place) for place in places])
        row = (service.server, lon, lat, now, now + service.keep_days * DAY_S, text)
        self._run("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?)", *row)

    def note_request(self, service: Service) -> None:
        self._run("INSERT INTO requests VALUES (?, ?)", service.server, time.time())

    def recent_requests(self, service: Service) -> tuple[int, float]:
        """How many count against the cap, and when the last was sent."""
        query = "SELECT count(*), coalesce(max(sent_at), 0) FROM requests WHERE server = ?"
        return self._run(query, service.server)[0]

    def _run(self, statement: str, *values: object) -> list[tuple]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()
