"""Cloud, snow and placeholders are not searched ground, and plain ground is."""

import cv2
import numpy as np
import pytest
import shapely

from pool_assets.imagery import open_imagery
from pool_assets.imagery.collars import may_hold_fill
from pool_assets.imagery.windows import split
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import (
    GRID,
    POOLS_PX,
    area,
    assert_pools_at,
    find_pools,
    places,
    save,
    suburb,
)
from pool_assets_tests.imagery.weather import blob, block, paint, placeholder

SHAPE = (960, 960)
MIDDLE = (480, 480)
COARSE = GRID @ GRID.scale(2)
WHITE = (238, 239, 241)
HIDING = {
    "a soft cloud": (lambda: blob(SHAPE, MIDDLE, 200, 60), WHITE, 1, 8),
    "a small, sharp cloud": (lambda: blob(SHAPE, MIDDLE, 110, 4), WHITE, 2, 5),
    "a burnt-out cloud": (lambda: blob(SHAPE, MIDDLE, 330, 80), (262, 262, 262), 1, 6),
    "snow with the ground showing": (
        lambda: 0.85 * blob(SHAPE, (0, 0), 700, 9),
        (236, 242, 252),
        5,
        3,
    ),
    "a white band": (lambda: block(SHAPE, (60, 480), (120, 960)), WHITE, 3, 0),
    "a white square too large for a roof": (lambda: block(SHAPE, MIDDLE, (600, 600)), WHITE, 3, 0),
    "a flat grey patch": (lambda: block(SHAPE, MIDDLE, (250, 250), 10), (128, 128, 128), 0, 0),
}
PLAIN = {
    "a warehouse": (lambda: block(SHAPE, MIDDLE, (600, 280)), (245, 245, 245), 1, 0),
    "a turned warehouse": (lambda: block(SHAPE, MIDDLE, (300, 180), 33), WHITE, 2, 0),
    "a tank": (lambda: blob(SHAPE, MIDDLE, 50, 1), WHITE, 2, 0),
    "a car park": (lambda: block(SHAPE, MIDDLE, (600, 600)), (120, 120, 122), 2, 2),
    "concrete": (lambda: blob(SHAPE, MIDDLE, 400, 9), (198, 198, 196), 3, 3),
    "sand": (lambda: blob(SHAPE, MIDDLE, 400, 60), (232, 218, 190), 2, 4),
    "a salt flat": (lambda: blob(SHAPE, MIDDLE, 400, 60), (238, 234, 225), 2, 4),
    "calm water": (lambda: blob(SHAPE, MIDDLE, 400, 9), (38, 56, 66), 0, 0),
    "a field": (lambda: block(SHAPE, MIDDLE, (600, 600)), (110, 130, 80), 1, 0),
}


def hidden_by(tmp_path, cover, *looks):
    """What a reader hides of a scene of 0.6 m pixels, read in tiles whose corners meet inside."""
    values = paint(np.tile(suburb()[:, ::2, ::2], (1, 3, 3)), cover, *looks)
    raster = open_imagery(save(tmp_path / "a.tif", values, transform=COARSE)).rasters[0]
    hidden = np.zeros(SHAPE, bool)
    with raster.open() as reader:
        for window in split(raster.window, (512, 512)):
            pixels = reader.read(window)
            assert np.array_equal(pixels.values, values[:, *window.toslices()])
            if pixels.valid is not None:
                hidden[window.toslices()] = ~pixels.valid
                # The GPU's decoder leaves such a tile to the reader.
                assert may_hold_fill(pixels.values[:, ::16, ::16], (), 0.36, (False,) * 4)
    return hidden


@pytest.mark.parametrize("name", HIDING)
def test_what_hides_the_ground_is_a_gap(tmp_path, name):
    shape, *looks = HIDING[name]
    hidden = hidden_by(tmp_path, cover := shape(), *looks)
    assert hidden[cover > 0.8].mean() > 0.9
    assert hidden[cover == 0].mean() < 0.06


@pytest.mark.parametrize("name", PLAIN)
def test_plain_ground_is_no_gap(tmp_path, name):
    shape, *looks = PLAIN[name]
    assert not hidden_by(tmp_path, shape(), *looks).any()


def test_ground_under_cloud_is_not_covered_but_a_pool_in_a_gap_is_found(tmp_path):
    cover = blob((640, 640), (640, 560), 360, 30)
    cover[395:445, 425:475] = 0
    cloudy = paint(suburb(), cover, WHITE)
    found = find_pools(open_imagery(save(tmp_path / "a.tif", cloudy)))

    assert_pools_at(found, places(POOLS_PX))
    assert found.coverage.covered_share == pytest.approx(1 - cover.mean(), abs=0.04)
    assert shapely.intersects_xy(found.coverage.no_data, *places([(600, 600)])).all()


def test_a_servers_no_imagery_tile_is_not_covered(server, cog):
    url, boundary = servers.serve_xyz(server, cog), area(inset_px=10)
    picture = cv2.imencode(".jpg", placeholder())[1].tobytes()
    whole = server.answer
    shares = []
    for reply in ((200, {"Content-Type": "image/jpeg"}, picture), (404, {}, b"")):
        server.answer = whole
        servers.fail_a_third(server, reply)
        imagery = open_imagery(f"{url}?status={reply[0]}", bounds=boundary.bounds)
        shares.append(find_pools(imagery, boundary).coverage.covered_share)

    assert shares[0] == pytest.approx(shares[1], abs=0.02)
    assert shares[0] < 0.8
