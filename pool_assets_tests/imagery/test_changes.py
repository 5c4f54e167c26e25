"""When imagery counts as changed, and which of its pixels are then read."""

import os
import shutil

import pytest

from pool_assets.imagery import open_imagery
from pool_assets.project import files
from pool_assets_tests.imagery.scenes import save


@pytest.fixture(params=[0, 2], ids=["settled", "just written"])
def signature(request, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "_CLOCK_TICK_S", request.param)
    return lambda path: open_imagery(path, cache_dir=tmp_path / "cache").signature


def test_the_same_bytes_with_new_times_are_no_change(tmp_path, signature):
    image = save(tmp_path / "a.tif")
    before = signature(image)
    image.chmod(0o600)
    assert signature(image) == before
    shutil.copy(image, tmp_path / "copy").replace(image)
    assert signature(image) == before


def test_one_edited_byte_is_a_change_though_size_and_time_are_kept(tmp_path, signature):
    image = save(tmp_path / "a.tif")
    before, status = signature(image), image.stat()
    content = bytearray(image.read_bytes())
    content[700_001] ^= 1
    image.write_bytes(content)
    os.utime(image, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert signature(image) != before


def test_an_untouched_file_is_hashed_once_across_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_TICK_S", 0)
    image = save(tmp_path / "a.tif")
    before = files.file_signature(image, tmp_path)
    files._remembered_signature.cache_clear()
    monkeypatch.delattr(files, "file_sha256")
    assert files.file_signature(image, tmp_path) == before
