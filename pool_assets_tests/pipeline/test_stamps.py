"""What was seen of an area's sources is trusted only while no file has been written."""

import os
import shutil

import pytest
import rasterio.shutil

from pool_assets.pipeline import stamps
from pool_assets.pipeline.stamps import SourceStamp
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training.store import use_model
from pool_assets_tests.pipeline.towns import add_town, copy_town

SEEN = {"imagery": {"imagery": "a signature"}}


@pytest.fixture
def files(tiny_town, tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "CLOCK_TICK_S", 0)
    town = copy_town(tiny_town, tmp_path / "town")
    (tmp_path / "flight/deep").mkdir(parents=True)
    shutil.copy(town.imagery, tmp_path / "flight/deep/a.tif")
    rasterio.shutil.copy(town.imagery, tmp_path / "index.vrt", driver="VRT")
    (tmp_path / "current.tif").symlink_to(town.imagery)
    (tmp_path / "lists.zip").write_text("a list")
    return town


def overwrite(path):
    """With the same size and the same time of modification."""
    before = path.stat()
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def relink(path):
    (path / "current.tif").unlink()
    (path / "current.tif").symlink_to(path / "flight/deep/a.tif")


@pytest.mark.parametrize(
    ("setting", "source", "change"),
    [
        ("addresses", "town/addresses.csv", lambda at: overwrite(at / "town/addresses.csv")),
        ("addresses", "town/addresses.csv", lambda at: (at / "town/addresses.csv").unlink()),
        ("streets", "lists.zip:a/b.shp", lambda at: overwrite(at / "lists.zip")),
        ("streets", "lists.zip:a", lambda at: (at / "lists.zip-wal").write_text("an edit")),
        ("streets", "flight:layer", lambda at: overwrite(at / "flight/deep/a.tif")),
        ("imagery", "flight", lambda at: (at / "flight/deep/b.tif").write_text("new")),
        ("imagery", "flight/*/*.tif", lambda at: (at / "flight/deep/A.TFW").write_text("1")),
        ("imagery", "index.vrt", lambda at: overwrite(at / "town/imagery.tif")),
        ("earlier", "index.vrt", lambda at: (at / "town/imagery.tif.ovr").write_text("1")),
        ("imagery", "current.tif", relink),
        ("imagery", "current.tif", lambda at: (at / "town/imagery.tfw").write_text("1")),
    ],
)
def test_any_change_to_a_source_is_noticed(project, files, tmp_path, setting, source, change):
    add_town(project, files, **{setting: str(tmp_path / source)})
    SourceStamp(project, "town").remember(SEEN)
    assert SourceStamp(project, "town").recall() == SEEN
    change(tmp_path)
    assert SourceStamp(project, "town").recall() == {}


def test_so_are_settings_verdicts_and_the_model_in_use(project, files):
    add_town(project, files)
    for change in (
        lambda: add_town(project, files, columns={"street": "STREET"}),
        lambda: VerdictStore(project.verdicts_file).record("first", [Mark(1, 2, "pool")]),
        lambda: use_model(project, "open"),
    ):
        SourceStamp(project, "town").remember(SEEN)
        assert SourceStamp(project, "town").recall() == SEEN
        change()
        assert SourceStamp(project, "town").recall() == {}


def test_servers_and_files_written_within_a_clock_tick_are_not_trusted(project, files, monkeypatch):
    add_town(project, files, addresses="http://127.0.0.1:9/FeatureServer/0")
    SourceStamp(project, "town").remember(SEEN)
    assert SourceStamp(project, "town").recall() == {}

    monkeypatch.setattr(stamps, "CLOCK_TICK_S", 3600)
    add_town(project, files)
    SourceStamp(project, "town").remember(SEEN)
    assert SourceStamp(project, "town").recall() == {}
