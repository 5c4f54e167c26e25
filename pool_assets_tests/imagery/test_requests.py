"""How servers are treated: pace, retries, the cache, and what is kept of a URL."""

import gc
import json
import logging
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rasterio.windows import Window

from pool_assets.http import cache
from pool_assets.http.urls import public_url
from pool_assets.imagery import open_imagery
from pool_assets.imagery.tile_index import tile_index
from pool_assets.imagery.tiles import plan_tiles
from pool_assets.project.errors import InputError, ServiceError
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import area, difference_from_suburb, save, save_vrt, suburb

BOUNDS = area(inset_px=10).bounds
QUICK = ImagerySettings(requests_per_second=5000, check_colours=False)
both_kinds = pytest.mark.parametrize("serve", [servers.serve_file, servers.serve_xyz])


def read_all(imagery):
    raster = imagery.rasters[0]
    with raster.open() as reader:
        return reader.read(raster.window)


@both_kinds
def test_bursts_of_errors_are_retried(server, cog, serve):
    url, answer, refused = serve(server, cog), server.answer, {}

    def twice_busy(request):
        key = request.path, request.headers.get("Range")
        refused[key] = refused.get(key, 0) + 1
        busy = {1: (503, {}, b""), 2: (429, {"Retry-After": "0"}, b"")}
        return busy.get(refused[key]) or answer(request)

    server.answer = twice_busy
    assert difference_from_suburb(open_imagery(url, QUICK, bounds=BOUNDS)) < 3


@both_kinds
def test_requests_run_side_by_side_up_to_the_limit(server, tmp_path, serve, monkeypatch):
    monkeypatch.setattr("pool_assets.imagery.remote.cog._CHUNKS_A_REQUEST", 2)
    noise = np.random.default_rng(0).integers(9, 240, (3, 1024, 1024), np.uint8)
    url = serve(server, save(tmp_path / "noise.tif", noise, tiled=True))
    imagery = open_imagery(url, QUICK.model_copy(update={"connections": 3}), bounds=BOUNDS)
    answer, in_flight, counts, is_full = server.answer, [], [], threading.Event()

    def held_until_three_wait(request):
        in_flight.append(request)
        counts.append(len(in_flight))
        if len(in_flight) == 3:
            is_full.set()
        is_full.wait(20)
        reply = answer(request)
        in_flight.pop()
        return reply

    server.answer = held_until_three_wait
    assert read_all(imagery).failed is None
    assert max(counts) == 3


def test_the_pace_holds_across_threads(server, cog):
    url = servers.serve_xyz(server, cog)
    started = time.monotonic()
    read_all(open_imagery(url, ImagerySettings(requests_per_second=40), bounds=BOUNDS))

    # A slow machine can only make this truer.
    assert len(server.requests) - 1 <= 40 * (time.monotonic() - started)


@both_kinds
def test_a_later_process_reads_from_the_cache(server, cog, serve, tmp_path):
    url = serve(server, cog)
    first = read_all(open_imagery(url, QUICK, bounds=BOUNDS, cache_dir=tmp_path / "cache"))
    cache._recent.clear()
    imagery = open_imagery(url, QUICK, bounds=BOUNDS, cache_dir=tmp_path / "cache")
    server.requests.clear()

    assert np.array_equal(read_all(imagery).values, first.values)
    assert not server.requests


@both_kinds
def test_the_signature_follows_the_imagery_and_not_the_token(server, cog, serve, tmp_path):
    def opened(query, reading=QUICK):
        url = f"{serve(server, cog)}?{query}"
        return open_imagery(url, reading, bounds=BOUNDS, cache_dir=tmp_path / "cache")

    before = opened("token=a")
    old_pixels = read_all(before).values
    assert opened("token=b").signature == before.signature
    assert opened("token=a&year=2020").signature != before.signature
    assert (
        opened("token=a", QUICK.model_copy(update={"edition": "2"})).signature != before.signature
    )

    save(cog, suburb()[:, ::-1])
    after = opened("token=a")
    assert after.signature != before.signature
    assert not np.array_equal(read_all(after).values, old_pixels)


def test_a_file_replaced_in_mid_read_is_unreadable_rather_than_mixed(server, tmp_path):
    path = save(tmp_path / "a.tif", tiled=True)
    imagery = open_imagery(servers.serve_file(server, path), QUICK)
    save(path, suburb()[:, ::-1], tiled=True)

    assert "changed on the server" in read_all(imagery).error


@both_kinds
def test_a_server_that_goes_down_is_given_up_on_and_not_cached(server, tmp_path, serve):
    imagery = open_imagery(
        serve(server, save(tmp_path / "a.tif", tiled=True)), QUICK, bounds=BOUNDS
    )
    answer, server.answer = server.answer, lambda _: (404, {}, b"")
    raster = imagery.rasters[0]
    with raster.open() as reader:
        assert "HTTP 404" in reader.read(raster.window).error
        server.answer = answer
        assert reader.read(raster.window).failed is None


def test_a_dead_server_is_not_asked_for_every_tile(server, cog):
    west, south, east, north = BOUNDS
    wide = (west - 0.003, south - 0.003, east + 0.003, north + 0.003)
    imagery = open_imagery(servers.serve_xyz(server, cog), QUICK, bounds=wide)
    server.answer = lambda _: (503, {}, b"")
    server.requests.clear()
    cache._recent.clear()
    pixels = read_all(imagery)

    assert pixels.failed.all()
    assert len(server.requests) < pixels.failed.size / 256**2


@both_kinds
def test_tokens_reach_the_server_and_nothing_else(server, cog, serve, caplog, monkeypatch, capfd):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("TILE_KEY", "SECRET-b")
    url = serve(server, cog).replace("//", "//me:SECRET-a@") + "?key=${TILE_KEY}&other=SECRET-c"
    imagery = open_imagery(url, QUICK, bounds=BOUNDS)
    assert server.requests[-1].query == {"key": "SECRET-b", "other": "SECRET-c"}
    assert "Authorization" in server.requests[-1].headers

    server.answer = lambda request: (403, {}, str(request).encode())
    with pytest.raises(ServiceError, match="Check the token") as refusal:
        open_imagery(url, QUICK, bounds=BOUNDS)
    tiles = plan_tiles(imagery, None, pixel_m=0.3)
    shown = [
        read_all(imagery).error,
        json.dumps(imagery.describe()),
        tile_index(tiles).to_wkt().to_csv(),
        repr([imagery, imagery.rasters, tiles, imagery.rasters[0].source]),
        "".join(traceback.format_exception(refusal.value)),
        caplog.text,
        *capfd.readouterr(),
    ]
    assert "HTTP 403" in shown[0]
    assert "SECRET" not in "".join(shown)


def test_a_refused_connection_names_the_host_and_not_the_token():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/a.tif"
        source = f"{url}?sig=SECRET"
        with pytest.raises(ServiceError, match=f"{url} .* connection failed") as refusal:
            open_imagery(source, ImagerySettings(retries=0))

    error = refusal.value
    while error:
        assert "SECRET" not in str(error)
        error = error.__context__


def test_gdals_own_words_on_a_vrts_remote_member_hold_no_token(tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        member = f"/vsicurl/http://127.0.0.1:{unheard.getsockname()[1]}/a.tif?sig=SECRET"
        pixels = read_all(open_imagery(save_vrt(tmp_path / "a.vrt", {(0, 0): member}, 64, 64)))

    assert not pixels.valid.any()
    assert "SECRET" not in pixels.error + caplog.text + "".join(capfd.readouterr())


def test_an_unset_variable_is_named(server):
    with pytest.raises(InputError, match="NO_SUCH_KEY"):
        open_imagery(server.url + "/a.tif?key=${NO_SUCH_KEY}")


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("https://h/v1/9f8e7d6c5b4a39281706/{z}/{x}/{y}.jpg", "https://h/v1/…/{z}/{x}/{y}.jpg"),
        ("https://h/123e4567-e89b-12d3-a456-426614174000/wms", "https://h/…/wms"),
        ("wms+https://u:p@h/ows?apikey=k&LAYERS=ortho", "wms+https://h/ows?LAYERS=ortho"),
        ("https://h/ca_060cm_2022/m_3411755_ne_11_060_20220502.tif", None),
        ("/data/what?.tif", None),
    ],
)
def test_public_url(source, shown):
    assert public_url(source) == (shown or source)


def test_remote_readers_may_be_used_closed_or_dropped_on_any_thread(server, cog):
    raster = open_imagery(servers.serve_file(server, cog), QUICK).rasters[0]

    def read_and_keep(offset):
        reader = raster.open()
        values = reader.read(Window(offset, offset, 64, 64)).values
        assert np.array_equal(values, suburb()[:, offset : offset + 64, offset : offset + 64])
        return reader

    with ThreadPoolExecutor(6) as pool:
        readers = list(pool.map(read_and_keep, range(0, 560, 14)))
    for reader in readers[::2]:
        assert reader.read(Window(0, 0, 8, 8)).valid is None
        reader.close()
    del readers, reader
    gc.collect()
