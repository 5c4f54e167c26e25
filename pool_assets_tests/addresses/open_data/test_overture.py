import numpy as np
import pytest
import shapely

from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.open_data import local_sources
from pool_assets.project.errors import InputError, ServiceError
from pool_assets.project.files import read_json
from pool_assets_tests.addresses.open_data.services import RELEASE, serve_overture
from pool_assets_tests.imagery.servers import json_reply

BOUNDS = (-71.14, 42.35, -71.13, 42.36)
HERE = shapely.Point(-71.135, 42.355)
ADDRESSES = "theme=addresses/type=address/part-"


def address(point, number="12"):
    return {
        "geometry": point,
        "number": number,
        "street": "Elm Street",
        "unit": None,
        "postcode": "02134",
        "postal_city": None,
        "address_levels": [{"value": "MA"}, {"value": "Boston"}],
        "sources": [{"property": "", "dataset": "NAD", "license": None}],
    }


def segment(subtype, kind, name):
    line = shapely.LineString([(-71.2, 42.354), (-71.1, 42.354)])
    names = {"primary": name, "rules": ["x"]} if name else None
    return {"geometry": line, "subtype": subtype, "class": kind, "names": names}


@pytest.fixture
def files():
    far = shapely.points(np.random.default_rng(0).uniform((-90, 30), (-80, 35), (8000, 2)))
    house = {"geometry": HERE.buffer(1e-4), "subtype": "residential", "class": None}
    return {
        f"{ADDRESSES}0": [address(HERE), *map(address, far)],
        f"{ADDRESSES}1": [address(shapely.Point(2, 48))],
        f"{ADDRESSES}2": [address(shapely.Point(-71.129, 42.355), "14")],
        "theme=buildings/type=building/part-0": [house],
        "theme=buildings/type=building_part/part-0": [house],
        "theme=transportation/type=segment/part-0": [
            segment("road", "residential", "Elm Street"),
            segment("road", "service", None),
            segment("rail", "standard_gauge", "Main Line"),
        ],
    }


def test_only_the_areas_part_of_the_latest_release_is_read(server, tmp_path, files):
    serve_overture(server, tmp_path, files)
    layers = load_address_layers(
        **local_sources("addresses", "overture", BOUNDS, tmp_path / "area")
    )
    homes = layers.addresses[["number", "unit", "city", "region", "postcode"]].values.tolist()
    assert homes == [[number, "", "Boston", "MA", "02134"] for number in ("12", "14")]
    assert layers.buildings["use"].tolist() == ["residential"]
    streets = layers.streets[["name", "kind"]].values.tolist()
    assert streets == [["Elm Street", "residential"], ["", "service"]]

    assert not any(f"{ADDRESSES}1" in request.path for request in server.requests)
    ranges = [r.headers["Range"][6:] for r in server.requests if f"{ADDRESSES}0" in r.path]
    fetched = sum(int(last) - int(first) for first, last in (r.split("-") for r in ranges))
    assert fetched < (tmp_path / "0.parquet").stat().st_size / 2
    licence = next(tmp_path.rglob("LICENCE.txt")).read_text(encoding="utf-8")
    assert "NAD (licence not stated): 2" in licence
    assert read_json(next(tmp_path.rglob("extract.json")))["edition"] == RELEASE


def test_ground_with_no_address_coverage_has_no_address_layer(server, tmp_path, files):
    del files[f"{ADDRESSES}0"], files[f"{ADDRESSES}2"]
    serve_overture(server, tmp_path, files)
    with pytest.raises(InputError, match="'overture' has no addresses"):
        local_sources("addresses", "overture", BOUNDS, tmp_path / "area")
    assert set(local_sources("buildings", "overture", BOUNDS, tmp_path / "area")) == {"buildings"}


@pytest.mark.parametrize(
    ("path", "reply", "cause"),
    [
        ("/catalog.json", (503, {}, b""), "HTTP 503"),
        ("/catalog.json", json_reply({}), "not laid out as expected"),
        (f"/{RELEASE}/collections.parquet", (200, {}, b"<html>"), "not laid out as expected"),
        (f"/release/{RELEASE}/{ADDRESSES}2.zstd.parquet", (404, {}, b""), "HTTP 404"),
    ],
)
def test_a_failure_is_named_and_leaves_no_extract(server, tmp_path, files, path, reply, cause):
    serve_overture(server, tmp_path, files | {f"{ADDRESSES}0": [address(HERE)]})
    server.routes[path] = lambda _request: reply
    with pytest.raises(ServiceError, match=cause):
        local_sources("addresses", "overture", BOUNDS, tmp_path / "area")
    assert not list(tmp_path.rglob("*.gpkg"))


def test_a_failure_in_the_middle_of_a_file_is_not_taken_for_no_data(server, tmp_path, files):
    serve_overture(server, tmp_path, files)
    path = f"/release/{RELEASE}/{ADDRESSES}0.zstd.parquet"
    whole = server.routes[path]
    server.routes[path] = lambda r: (403, {}, b"") if len(server.requests) > 4 else whole(r)
    with pytest.raises(ServiceError, match="HTTP 403"):
        local_sources("addresses", "overture", BOUNDS, tmp_path / "area")
