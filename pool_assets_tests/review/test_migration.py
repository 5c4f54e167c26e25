import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from pool_assets.review.entries import Mark
from pool_assets.review.schema import FORMAT_VERSION

STORED = Path(__file__).parents[1] / "stored" / "project-0.1.0.tar.xz"


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}
        return database.execute("PRAGMA user_version").fetchone()[0], rows


def test_the_first_releases_verdicts_keep_every_row_and_take_corrections(project, store):
    with tarfile.open(STORED) as archive:
        archive.extractall(project.root, filter="data")
    version, before = contents(store.path)
    assert version == 1 and store.pool_verdicts()["type"].tolist() == ["", ""]
    version, after = contents(store.path)
    assert version == FORMAT_VERSION
    for table, rows in before.items():
        assert [new[: len(old)] for old, new in zip(rows, after[table], strict=True)] == rows
    store.record("ana", [Mark(5, 52, "pool", type="spa")])
    assert store.pool_verdicts()["type"].tolist() == ["", "", "spa"]
