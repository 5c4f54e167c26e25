"""Keeping Dagster's SQLite files open through a run.

Dagster makes a new SQLAlchemy engine for each of a run's hundreds of queries, which takes
most of its time. It looks `create_engine` up when it first opens an instance, so this module is
imported before that. If it is not, runs are only slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import sqlalchemy

_create_engine = sqlalchemy.create_engine
_kept: ContextVar[dict[str, Any] | None] = ContextVar("engines", default=None)


def _shared_engine(url: Any, **options: Any) -> Any:
    if (engines := _kept.get()) is None or not str(url).startswith("sqlite"):
        return _create_engine(url, **options)
    if url not in engines:
        engines[url] = _create_engine(url, **options | {"poolclass": sqlalchemy.QueuePool})
        engines[url].dispose = lambda: None
    return engines[url]


sqlalchemy.create_engine = _shared_engine


@contextmanager
def keeping_connections() -> Iterator[None]:
    token = _kept.set(engines := dict[str, Any]())
    try:
        yield
    finally:
        _kept.reset(token)
        for engine in engines.values():
            engine.pool.dispose()
