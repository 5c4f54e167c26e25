"""When imagery counts as changed, and which of its pixels are then read."""

import os
import shutil
import time

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.enums import Resampling

from pool_assets.imagery import open_imagery
from pool_assets.project import files
from pool_assets.project.ground import WGS84, transformer
from pool_assets_tests.imagery.scenes import (
    GRID,
    POOLS_PX,
    UTM,
    assert_pools_at,
    difference_from_suburb,
    find_pools,
    places,
    save,
    suburb,
)


@pytest.fixture(params=[0, 2], ids=["settled", "just written"])
def signature(request, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "CLOCK_TICK_S", request.param)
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
    monkeypatch.setattr(files, "CLOCK_TICK_S", 0)
    image = save(tmp_path / "a.tif")
    before = files.file_signature(image, tmp_path)
    files._remembered_signature.cache_clear()
    monkeypatch.delattr(files, "file_sha256")
    assert files.file_signature(image, tmp_path) == before


def put_overviews_beside(image):
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(image, "r+") as file:
        file.build_overviews([2, 4, 8], Resampling.average)


def fine(values):
    return {"values": values.repeat(2, 1).repeat(2, 2), "transform": GRID @ Affine.scale(0.5)}


@pytest.mark.parametrize("through_vrt", [False, True])
@pytest.mark.parametrize("old", ["without one pool", "another flight, its times lost in a copy"])
def test_overviews_left_from_a_replaced_image_are_not_read(tmp_path, old, through_vrt):
    before = suburb().copy()
    before[:, 390:450, 420:480] = 90
    image = save(tmp_path / "a.tif", **fine(before if "pool" in old else before[:, ::-1]))
    new = save(tmp_path / "new" / "a.tif", **fine(suburb()))
    put_overviews_beside(image)
    time.sleep(0.02)
    shutil.copy2(new, image)
    if "copy" in old:
        image.with_suffix(".tif.ovr").touch()
    if through_vrt:
        rasterio.shutil.copy(image, image := tmp_path / "a.vrt", driver="VRT")

    imagery = open_imagery(image)
    assert difference_from_suburb(imagery) < 1
    red, _, blue = imagery.crops(*places([(450, 420)]), size_px=4, pixel_m=0.3).mean(axis=(0, 1, 2))
    assert blue > red + 30


def test_overviews_inside_an_image_that_was_written_over_are_not_read(tmp_path):
    image = save(tmp_path / "a.tif", **fine(suburb()[:, ::-1]), tiled=True)
    with rasterio.open(image, "r+") as file:
        file.build_overviews([2, 4], Resampling.average)
        file.write(fine(suburb())["values"])

    assert difference_from_suburb(open_imagery(image)) < 1


def test_overviews_beside_their_own_image_are_used_and_new_times_change_no_grid(tmp_path):
    image = save(tmp_path / "a.tif", **fine(suburb()))
    put_overviews_beside(image)
    before = open_imagery(image, cache_dir=tmp_path).rasters[0].at_resolution(0.3)
    assert before.source.location.overview_level is None
    image.touch()
    after = open_imagery(image, cache_dir=tmp_path).rasters[0].at_resolution(0.3)
    assert (after.signature, after.width) == (before.signature, 640)


@pytest.mark.parametrize(
    ("name", "driver", "crs", "bend_px"),
    [("a.tif", "GTiff", UTM, 0), ("a.png", "PNG", "EPSG:4326", 0), ("a.tif", "GTiff", UTM, 30)],
)
def test_control_points_alone_place_an_image(tmp_path, name, driver, crs, bend_px):
    def on_ground(cols, rows):
        bent = np.column_stack([cols + bend_px * (rows / 320 - 1) ** 2, rows])
        return places(bent)

    cols, rows = np.mgrid[0:641:160, 0:641:160].reshape(2, -1)
    x, y = transformer(WGS84, crs).transform(*on_ground(cols, rows))
    points = [GroundControlPoint(*map(float, each)) for each in zip(rows, cols, x, y, strict=True)]
    image = save(tmp_path / name, driver=driver, crs=crs, transform=None, gcps=points)

    assert_pools_at(find_pools(open_imagery(image)), on_ground(*POOLS_PX.T))
