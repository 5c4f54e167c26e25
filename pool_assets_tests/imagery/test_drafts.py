"""A tile service is scanned from a coarser zoom, with fine tiles only where that is in doubt."""

import numpy as np
import pytest

from pool_assets.demo.drawing import draw_scene
from pool_assets.http import cache
from pool_assets.imagery import open_imagery
from pool_assets.imagery.remote import pyramid
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import (
    SIDE_PX,
    area,
    assert_pools_at,
    find_pools,
    places,
    save,
    suburb,
)

AREA = area(inset_px=10)
QUICK = ImagerySettings(requests_per_second=5000, retries=0)


@pytest.fixture
def url(server, cog, monkeypatch):
    monkeypatch.setattr(pyramid, "_LEAST_DRAFTED_TILES", 0)
    return servers.serve_xyz(server, cog)


@pytest.fixture
def all_in_doubt(monkeypatch):
    monkeypatch.setattr("pool_assets.detector.drafts._DOUBTFUL_SCORES", (0.2, 1))


def answer_zoom(server, zoom, reply):
    answer = server.answer
    server.answer = lambda asked: (reply if f"/xyz/{zoom}/" in asked.path else answer)(asked)


def test_a_draft_finds_the_same_pools_with_few_fine_tiles(server, url):
    imagery = open_imagery(url, QUICK, bounds=AREA.bounds)
    raster = imagery.rasters[0]
    server.requests.clear()
    found = find_pools(imagery, AREA)

    assert_pools_at(found, places())
    assert found.coverage.covered_share > 0.999
    imagery.crops(*places(), 128, 0.3, draft=True)
    paths = [request.path for request in server.requests]
    assert len(set(paths)) == len(paths)
    assert sum("/19/" in path for path in paths) <= raster.width * raster.height / 256**2 / 2


def test_a_draft_with_nothing_in_doubt_is_screened_once(url, monkeypatch):
    monkeypatch.setattr("pool_assets.detector.drafts._DOUBTFUL_SCORES", (2, 2))
    monkeypatch.delattr("pool_assets.detector.shard_scan._Scanner._screen")

    assert_pools_at(find_pools(open_imagery(url, QUICK, bounds=AREA.bounds), AREA), places())


def test_a_draft_tells_two_pools_across_a_lot_line_from_one(server, url, tmp_path):
    pairs = [(x + dx, y + dy) for x, y in ((120, 130), (430, 380)) for dx, dy in ((0, 0), (0, 22))]
    path = save(tmp_path / "pairs.tif", draw_scene(SIDE_PX, SIDE_PX, pairs).transpose(2, 0, 1))
    imagery = open_imagery(servers.serve_xyz(server, path), QUICK, bounds=AREA.bounds)

    assert imagery.rasters[0].draft
    assert_pools_at(find_pools(imagery, AREA), places(pairs))


def test_no_draft_is_used_of_another_flight_a_missing_zoom_or_a_set_zoom(server, url, tmp_path):
    def draft(reading=QUICK, edition=""):
        reading = reading.model_copy(update={"edition": edition})
        return open_imagery(url, reading, bounds=AREA.bounds).rasters[0].draft

    assert draft()
    assert not draft(QUICK.model_copy(update={"zoom": 19}))
    # The same houses, 2.4 m off.
    other = save(tmp_path / "other.tif", np.roll(suburb(), 8, axis=2))
    answer_zoom(server, 18, lambda asked: servers.xyz_reply(other, *asked.path.split("/")[2:]))
    assert not draft(edition="other")
    answer_zoom(server, 18, lambda _: (404, {}, b""))
    assert not draft(edition="missing")


@pytest.mark.parametrize("lost_zoom", [18, 19])
def test_a_lost_draft_is_read_in_full_and_a_lost_fine_tile_is_reported(
    server, url, all_in_doubt, lost_zoom
):
    imagery = open_imagery(url, QUICK, bounds=AREA.bounds)
    cache._recent.clear()
    answer_zoom(server, lost_zoom, lambda _: (404, {}, b""))
    found = find_pools(imagery, AREA)

    assert found.coverage.unreadable.is_empty == (lost_zoom == 18)
    assert len(found.pools) == (len(places()[0]) if lost_zoom == 18 else 0)


def test_a_fine_tile_that_says_no_imagery_erases_no_pool(server, url, all_in_doubt):
    imagery = open_imagery(url, QUICK, bounds=AREA.bounds)
    cache._recent.clear()
    answer_zoom(server, 19, lambda _: servers.jpeg_reply(np.full((256, 256, 3), 204, np.uint8)))

    assert_pools_at(find_pools(imagery, AREA), places())


@pytest.mark.parametrize(("largest_px", "asked_px"), [(4096, "1024"), (600, "512")])
def test_a_wms_draws_large_pictures_within_its_limit(server, cog, largest_px, asked_px):
    url = servers.serve_wms(server, cog, "1.3.0", "EPSG:3857", largest_px=largest_px)
    open_imagery(url, QUICK, bounds=AREA.bounds)

    assert server.requests[-1].query["WIDTH"] == asked_px
