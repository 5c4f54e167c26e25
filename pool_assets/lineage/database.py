"""Writes to, and reads from, a DuckDB file that another program may be holding.

Every record goes first to a spool folder, durably, and moves into the database whenever that is
free. Applying a record twice changes nothing, so a kill at any moment neither loses nor doubles it.
"""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from filelock import FileLock, Timeout

from pool_assets.project.errors import PoolAssetsError, require_format
from pool_assets.project.files import atomic_file, atomic_folder, read_versioned, write_json
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    import pandas as pd
    from duckdb import DuckDBPyConnection

SCHEMA_VERSION = 1
SPOOL_NAME = "lineage.spool"
TURN_WAIT_S = 10
_RECORD_RUN = """
    INSERT INTO runs (run_id, job, area, status, started_at, updated_at)
    VALUES ($run_id, $job, $area, $status, $started_at, $updated_at)
    ON CONFLICT DO UPDATE SET status = excluded.status, updated_at = excluded.updated_at
"""
_batching: list[Project] = []


def record(
    project: Project,
    tables: Mapping[str, list[dict[str, Any]]],
    delivered_rows: pd.DataFrame | None = None,
) -> None:
    """Keep rows for the named tables, in the database now if it is free and later if not."""
    name = f"{time.time_ns():020d}-{uuid4().hex[:8]}"
    with atomic_folder(project.root / SPOOL_NAME / name) as entry:
        if delivered_rows is not None:
            delivered_rows.to_parquet(entry / "rows.parquet", index=False)
        write_json(entry / "record.json", {"format_version": SCHEMA_VERSION, "tables": tables})
    if project not in _batching:
        flush(project)


@contextmanager
def batch(project: Project) -> Iterator[None]:
    """Leave records in the spool until the end, as opening the database is most of their cost."""
    _batching.append(project)
    try:
        yield
    finally:
        _batching.remove(project)
        flush(project)


def flush(project: Project) -> int:
    """Move waiting records into the database if it is free. Returns how many still wait."""
    if _waiting(project):
        import duckdb

        with suppress(Timeout, duckdb.Error), _turn(project):
            _drain(project)
    return len(_waiting(project))


@contextmanager
def reading(project: Project) -> Iterator[DuckDBPyConnection]:
    """A connection that sees every record: to a private copy if the database is busy."""
    import duckdb

    path = project.lineage_file
    flush(project)
    if not path.exists():
        raise PoolAssetsError(f"{project.root} has no lineage yet. Run: pool-assets run")
    with ExitStack() as stack:
        try:
            stack.enter_context(_turn(project))
            connection = _connect_to_read(project, stack)
        except (Timeout, duckdb.Error) as error:
            raise PoolAssetsError(
                f"{path} cannot be read. If another program is writing to it, close that and try "
                f"again. If it is damaged, restore it or move it away. The cause: {error}"
            ) from None
        yield connection


def _connect_to_read(project: Project, stack: ExitStack) -> DuckDBPyConnection:
    import duckdb

    path = project.lineage_file
    if not _waiting(project):
        with suppress(duckdb.OperationalError):
            return stack.enter_context(_connect(path, read_only=True))
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    for file in (path, path.with_name(f"{path.name}.wal")):
        if file.exists():
            shutil.copy(file, folder)
    connection = stack.enter_context(_connect(folder / path.name))
    _apply(connection, _waiting(project))
    return connection


def _turn(project: Project) -> FileLock:
    """Our own processes take turns, so that only outside programs make a record wait."""
    folder = project.root / SPOOL_NAME
    folder.mkdir(exist_ok=True)
    return FileLock(folder / ".lock", timeout=TURN_WAIT_S)


def _waiting(project: Project) -> list[Path]:
    return sorted((project.root / SPOOL_NAME).glob("[0-9]*"))


def _drain(project: Project) -> None:
    entries = _waiting(project)
    if not entries:
        return
    if not project.lineage_file.exists():
        # A kill while DuckDB writes a new file's header would leave one that never opens.
        with atomic_file(project.lineage_file) as scratch, _connect(scratch):
            pass
    with _connect(project.lineage_file) as connection:
        _apply(connection, entries)
    for entry in entries:
        (entry / "record.json").unlink(missing_ok=True)
        shutil.rmtree(entry)


@contextmanager
def _connect(path: Path, *, read_only: bool = False) -> Iterator[DuckDBPyConnection]:
    import duckdb

    with duckdb.connect(path, read_only=read_only) as connection:
        tables = connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()
        if ("schema_version",) in tables:
            [(version,)] = connection.execute("SELECT version FROM schema_version").fetchall()
            require_format(path, version, SCHEMA_VERSION)
        else:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            connection.execute(
                f"BEGIN; {schema} INSERT INTO schema_version VALUES ({SCHEMA_VERSION}); COMMIT"
            )
        yield connection


def _apply(connection: DuckDBPyConnection, entries: list[Path]) -> None:
    # Each statement costs milliseconds, so a table's rows go in together.
    batches: defaultdict[tuple[str, tuple[str, ...]], list[Any]] = defaultdict(list)
    connection.begin()
    for entry in entries:
        if not (entry / "record.json").exists():  # applied already, and killed while removing it
            continue
        tables = read_versioned(entry / "record.json", SCHEMA_VERSION)["tables"]
        for run in tables.pop("runs", []):
            connection.execute(_RECORD_RUN, run)
        for table, rows in tables.items():
            for row in rows:
                batches[table, tuple(row)].append(row)
        for delivery in tables.get("deliveries", []):
            _replace_rows(connection, delivery["area"], delivery["delivery"], entry)
    for (table, columns), rows in batches.items():
        values = ", ".join([f"({', '.join('?' * len(columns))})"] * len(rows))
        connection.execute(
            f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES {values}",
            [value for row in rows for value in row.values()],
        )
    connection.commit()


def _replace_rows(connection: DuckDBPyConnection, area: str, delivery: str, entry: Path) -> None:
    import pyarrow.parquet as pq

    # Read here, since DuckDB would take a '[' or '*' in the project's path for a pattern.
    connection.register("spooled", pq.read_table(entry / "rows.parquet"))
    key = [area, delivery]
    connection.execute("DELETE FROM delivered_rows WHERE area = ? AND delivery = ?", key)
    connection.execute(
        "INSERT INTO delivered_rows BY NAME SELECT ? AS area, ? AS delivery, * FROM spooled", key
    )
    connection.unregister("spooled")
