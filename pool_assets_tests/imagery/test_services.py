import json
import logging
import os
import pickle
from datetime import timedelta

import numpy as np
import pytest
from affine import Affine

from pool_assets.http.client import Client, Policy
from pool_assets.imagery import open_imagery
from pool_assets.imagery.remote import planetary_computer
from pool_assets.imagery.remote.s3 import S3Object
from pool_assets.imagery.tile_index import tile_index
from pool_assets.imagery.tiles import plan_tiles
from pool_assets.project.errors import InputError, LimitError, ServiceError
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import (
    GRID,
    area,
    assert_pools_at,
    difference_from_suburb,
    find_pools,
    places,
    save,
    suburb,
)

BOUNDS = area(inset_px=10).bounds
QUICK = ImagerySettings(requests_per_second=5000)
SERVICES = {
    "cog": servers.serve_file,
    "xyz": servers.serve_xyz,
    "xyz with alpha": lambda *given: servers.serve_xyz(*given, suffix=".png"),
    "xyz at 512 px": lambda *given: servers.serve_xyz(*given, side_px=512),
    "wms 1.3": lambda *given: servers.serve_wms(*given, "1.3.0", "EPSG:3857"),
    "wms 1.3 in degrees": lambda *given: servers.serve_wms(*given, "1.3.0", "EPSG:4326"),
    "wms 1.1 in degrees": lambda *given: servers.serve_wms(*given, "1.1.1", "EPSG:4326"),
    "wms in feet": lambda *given: servers.serve_wms(*given, "1.3.0", "EPSG:2229"),
    "wmts rest": lambda *given: servers.serve_wmts(*given, is_restful=True, in_degrees=False),
    "wmts kvp": lambda *given: servers.serve_wmts(*given, is_restful=False, in_degrees=True),
    "stac": lambda server, path: servers.serve_stac(
        server, [servers.stac_item(path, servers.serve_file(server, path), "2024-05-01")]
    ),
}


def save_half(path, side):
    left = 0 if side == "west" else 320
    return save(
        path, suburb()[:, :, left : left + 320], transform=GRID @ Affine.translation(left, 0)
    )


@pytest.mark.parametrize("kind", SERVICES)
def test_a_service_gives_the_same_ground_and_pools_as_the_file(server, cog, kind):
    imagery = open_imagery(SERVICES[kind](server, cog), QUICK, bounds=BOUNDS)
    imagery = pickle.loads(pickle.dumps(imagery))
    found = find_pools(imagery, area(inset_px=10))

    assert 0.2 < imagery.pixel_size_m < 0.33
    assert difference_from_suburb(imagery) < 3
    assert_pools_at(found, places())
    assert found.coverage.covered_share > 0.999


def test_xyz_rows_may_count_from_the_south_or_be_a_quadkey(server, cog):
    def from_south(_, zoom, col, row):
        return servers.xyz_reply(cog, zoom, col, 2 ** int(zoom) - 1 - int(row))

    def by_quadkey(_, key):
        col, row = (int("".join(str(int(digit) >> bit & 1) for digit in key), 2) for bit in (0, 1))
        return servers.xyz_reply(cog, len(key), col, row)

    server.routes = {r"/tms/(\d+)/(\d+)/(\d+)": from_south, r"/bing/(\d+)": by_quadkey}
    for path in ("/tms/%7Bz%7D/%7Bx%7D/%7B-y%7D", "/bing/{quadkey}"):
        assert difference_from_suburb(open_imagery(server.url + path, QUICK, bounds=BOUNDS)) < 3


@pytest.mark.parametrize("past_the_last_level", ["404", "one picture"])
def test_xyz_falls_back_to_the_finest_level_that_the_server_has(server, cog, past_the_last_level):
    def tile(_, zoom, col, row):
        if int(zoom) <= 18:
            return servers.xyz_reply(cog, zoom, col, row)
        return (404, {}, b"") if past_the_last_level == "404" else servers.xyz_reply(cog, 1, 0, 0)

    server.routes[r"/(\d+)/(\d+)/(\d+)"] = tile
    imagery = open_imagery(server.url + "/{z}/{x}/{y}", QUICK, bounds=BOUNDS)

    assert imagery.describe()["level"] == "zoom 18"
    assert "no finer tiles" in imagery.notes[0]


def test_a_tile_service_needs_an_area_of_a_sensible_size(server, cog):
    url = servers.serve_xyz(server, cog)
    with pytest.raises(InputError, match="--bbox"):
        open_imagery(url)
    with pytest.raises(LimitError, match="max_service_tiles"):
        open_imagery(url, bounds=(-124, 32, -114, 42))
    with pytest.raises(InputError, match="longitude first"):
        open_imagery(url, bounds=(34.0, -117.2, 34.1, -117.1))
    assert not server.requests


def test_a_service_with_several_layers_lists_them(server, cog):
    url = servers.serve_wms(server, cog, "1.3.0", "EPSG:3857", layers=("ortho_2024", "roads"))
    with pytest.raises(InputError, match="ortho_2024, roads"):
        open_imagery(url, bounds=BOUNDS)

    open_imagery(f"{url}&layers=ortho_2024&request=GetMap&bbox=0,0,1,1", QUICK, bounds=BOUNDS)
    assert server.requests[-1].query["LAYERS"] == "ortho_2024"
    open_imagery(f"{url}&LAYERS=ortho_2024,roads", QUICK, bounds=BOUNDS)
    assert server.requests[-1].query["LAYERS"] == "ortho_2024,roads"
    with pytest.raises(InputError, match="no layer 'rails'"):
        open_imagery(f"{url}&LAYERS=ortho_2024,rails", QUICK, bounds=BOUNDS)


@pytest.mark.parametrize("path", ["/a.tif", "/wms", "/wmts", "/search", "/{z}/{x}/{y}"])
def test_a_login_page_is_refused_by_name(server, path):
    server.routes[".*"] = lambda _: (200, {"Content-Type": "text/html"}, b"<html>Sign in</html>")
    with pytest.raises(ServiceError, match=f"{server.url}.* cannot be read"):
        open_imagery(server.url + path, QUICK, bounds=BOUNDS)


def test_stac_takes_the_newest_items_and_fills_in_with_older_ones(server, cog, tmp_path):
    flights = {
        "2019-06-01": save(tmp_path / "oldest.tif"),
        "2024-06-01": save_half(tmp_path / "new.tif", "west"),
        "2021-06-01": cog,
    }
    items = [servers.stac_item(p, servers.serve_file(server, p), day) for day, p in flights.items()]
    imagery = open_imagery(servers.serve_stac(server, items), QUICK, bounds=BOUNDS)

    assert [raster.date for raster in imagery.rasters] == ["2024-06-01", "2021-06-01"]
    assert_pools_at(find_pools(imagery), places())


def test_stac_band_names_give_the_band_order(server, tmp_path):
    path = save(tmp_path / "bgr.tif", suburb()[::-1])
    item = servers.stac_item(path, f"files/{path.name}", "2024-06-01")
    item["assets"]["image"]["eo:bands"] = [{"common_name": n} for n in ("blue", "green", "red")]
    servers.serve_file(server, path)
    server.routes["/item.json"] = lambda _: servers.json_reply(item)

    assert difference_from_suburb(open_imagery(f"{server.url}/item.json", QUICK)) == 0


@pytest.fixture
def naip(server, monkeypatch):
    monkeypatch.setenv(planetary_computer.URL_VARIABLE, server.url)
    planetary_computer._tokens.clear()
    return lambda **reading: open_imagery("naip", QUICK.model_copy(update=reading), bounds=BOUNDS)


def test_naip_is_the_latest_year_that_covers_the_box(server, naip, cog, tmp_path):
    flights = [
        ("2018-07-01", cog),
        ("2020-05-01", save_half(tmp_path / "2020w.tif", "west")),
        ("2020-05-09", save_half(tmp_path / "2020e.tif", "east")),
        ("2022-05-01", save_half(tmp_path / "2022w.tif", "west")),
    ]
    issued = servers.serve_naip(server, flights)
    imagery = naip()

    assert {raster.date for raster in imagery.rasters} == {"2020-05-01", "2020-05-09"}
    assert_pools_at(find_pools(imagery), places())
    assert len(issued) == 1
    assert naip(year=2018).date == "2018-07-01"
    with pytest.raises(InputError, match="It has 2018, 2020, 2022"):
        naip(year=2019)


def test_naip_across_a_state_line_takes_each_sides_latest_year(server, naip, cog, tmp_path):
    west, east = save_half(tmp_path / "w.tif", "west"), save_half(tmp_path / "e.tif", "east")
    servers.serve_naip(server, [("2012-07-01", cog), ("2022-05-01", west), ("2023-05-01", east)])

    assert naip().notes[0] == "Flown in 2022 and 2023."


def test_naip_urls_are_kept_unsigned_and_signed_anew_when_the_token_expires(server, naip, cog):
    issued = servers.serve_naip(server, [("2022-05-01", cog)], token_life=timedelta(seconds=30))
    imagery = naip()
    index = tile_index(plan_tiles(imagery, None, pixel_m=0.3))

    assert difference_from_suburb(imagery) == 0
    assert len(issued) > 1
    assert b"SECRET" not in pickle.dumps(imagery)
    assert "SECRET" not in json.dumps(imagery.describe()) + index.to_wkt().to_csv()
    assert naip().signature == imagery.signature


def test_naip_outside_its_coverage_is_refused(server, naip):
    servers.serve_naip(server, [])
    with pytest.raises(InputError, match="NAIP has no imagery of this area"):
        naip()


@pytest.fixture
def aws(server, monkeypatch, tmp_path):
    """Sends S3 requests to the loopback server, and hides any real credentials."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))


@pytest.mark.parametrize("is_private", [False, True])
def test_s3_objects_prefixes_and_globs(server, aws, cog, tmp_path, monkeypatch, is_private, caplog):
    caplog.set_level(logging.DEBUG)
    halves = {f"2024/{s} half.tif": save_half(tmp_path / f"{s}.tif", s) for s in ("west", "east")}
    servers.serve_bucket(server, {"whole.tif": cog, **halves}, is_private=is_private)
    if is_private:
        with pytest.raises(InputError, match="not public"):
            open_imagery("s3://aerial/whole.tif", QUICK)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        monkeypatch.setenv("AWS_SESSION_TOKEN", "SECRET")

    for key, count in (("whole.tif", 1), ("2024", 2), ("2024/*half.tif", 2)):
        imagery = open_imagery(f"s3://aerial/{key}", QUICK)
        assert (len(imagery.rasters), difference_from_suburb(imagery)) == (count, 0)
    assert not any("x-amz-request-payer" in map(str.lower, r.headers) for r in server.requests)
    assert "SECRET" not in caplog.text


@pytest.mark.parametrize(
    ("bucket", "url"),
    [
        ("aerial", "https://aerial.s3.af-south-1.amazonaws.com/a%20b.tif"),
        ("gis.example.org", "https://s3.af-south-1.amazonaws.com/gis.example.org/a%20b.tif"),
    ],
)
def test_amazons_urls_name_the_region_and_keep_dots_out_of_the_host(aws, monkeypatch, bucket, url):
    # Only the URL is made: nothing is sent.
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert S3Object(bucket, "a b.tif", None, "af-south-1").signed(Client(Policy(1, 1, 0, 1))) == url


def test_a_missing_bucket_is_named(server, aws):
    server.routes[".*"] = lambda _: (404, {}, b"<Error><Code>NoSuchBucket</Code></Error>")
    with pytest.raises(ServiceError, match=r"s3://aerial/2024 cannot be read.*NoSuchBucket"):
        open_imagery("s3://aerial/2024", QUICK)


def test_a_remote_file_in_16_bits_is_scaled(server, tmp_path):
    path = save(tmp_path / "deep.tif", suburb().astype(np.uint16) * 16, driver="COG")

    assert difference_from_suburb(open_imagery(servers.serve_file(server, path), QUICK)) < 1
