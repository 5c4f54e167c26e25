"""GeoTIFF tiles that are decoded without GDAL, on disk and on a server."""

import numpy as np
import pytest
import rasterio
from rasterio.windows import Window

from pool_assets.imagery import open_imagery
from pool_assets.imagery.remote.cog import CHUNK_BYTES
from pool_assets.imagery.tiff_blocks import TiffBlocks, block_range
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import save

UNCHECKED = ImagerySettings(check_colours=False)


def noise(bands, side_px):
    return np.random.default_rng(0).integers(9, 240, (bands, side_px, side_px), np.uint8)


@pytest.mark.parametrize("bands", [3, 4])
@pytest.mark.parametrize("predictor", [1, 2])
def test_any_window_of_deflate_tiles_is_exact(tmp_path, bands, predictor):
    values, form = noise(bands, 200), {"tiled": True, "blockxsize": 80, "blockysize": 80}
    path = save(tmp_path / "a.tif", values, compress="deflate", predictor=predictor, **form)
    with rasterio.open(path) as file:
        ends = np.sort(np.random.default_rng(1).integers(0, 200, (40, 2, 2)))
        for rows, cols in ends + np.arange(2):
            window = Window.from_slices(rows.tolist(), cols.tolist())
            read = TiffBlocks.of(file).read(file, window, lambda: path.open("rb"))
            assert np.array_equal(read, values[:3, *window.toslices()])


def test_a_deflate_tile_with_one_wrong_byte_is_unreadable(tmp_path):
    path = save(tmp_path / "a.tif", noise(3, 512), compress="deflate", tiled=True)
    with rasterio.open(path) as file:
        offset, size = block_range(file, Window(256, 256, 256, 256))
    content = bytearray(path.read_bytes())
    content[offset + size // 2] ^= 1
    path.write_bytes(content)
    raster = open_imagery(path, UNCHECKED).rasters[0]
    with raster.open() as reader:
        failed = reader.read(raster.window).failed

    assert failed[256:, 256:].all()
    assert failed.sum() == 256**2


def test_windows_fetched_ahead_take_one_request_and_no_other_ground(server, tmp_path):
    values = noise(3, 1536)
    path = save(tmp_path / "a.tif", values, compress="deflate", tiled=True)
    raster = open_imagery(servers.serve_file(server, path), UNCHECKED).rasters[0]
    windows = [Window(left, 1024, 512, 512) for left in (0, 512, 1024)]
    with raster.open() as reader:
        reader.read(Window(0, 0, 8, 8))
        server.requests.clear()
        reader.prefetch(windows)
        for window in windows:
            assert np.array_equal(reader.read(window).values, values[:, *window.toslices()])

    (request,) = server.requests
    first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
    assert last - first < path.stat().st_size / 3 + 2 * CHUNK_BYTES
