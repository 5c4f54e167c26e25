import itertools
import logging
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import geopandas as gpd
import pytest
import shapely

from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.open_data import credits_of, local_sources, overpass
from pool_assets.pipeline.stages import run_area
from pool_assets.project.errors import InputError, LimitError, ServiceError
from pool_assets.project.files import read_json
from pool_assets_tests.addresses.open_data.pbf import write_pbf
from pool_assets_tests.addresses.open_data.services import (
    DUPLICATE_PAGE,
    OSM_TIME,
    address_tags,
    asked_box,
    node,
    outline,
    overpass_over,
    overpass_reply,
    way,
)
from pool_assets_tests.pipeline.towns import delivered

BOUNDS = (-71.16, 42.34, -71.12, 42.35)
HOUSE = shapely.box(-71.1502, 42.345, -71.15, 42.3452)
BLOCK, COURTYARD = (shapely.Point(-71.13, 42.345).buffer(r, 1) for r in (4e-4, 2e-4))
HALVES = [shapely.LineString(BLOCK.exterior.coords[part]) for part in (slice(3), slice(2, None))]
MEMBERS = [*(("outer", half) for half in HALVES), ("inner", COURTYARD)]
ELEMENTS = [
    way(1, HOUSE, building="house", **address_tags("12")),
    node(1, HOUSE.centroid, entrance="main", **address_tags("12")),
    node(2, shapely.Point(-71.1185, 42.345), amenity="school", **address_tags("2")),
    way(
        2,
        shapely.LineString([(-71.16, 42.344), (-71.12, 42.344)]),
        highway="residential",
        name="Elm Street",
    ),
    way(3, shapely.LineString([(-71.16, 42.346), (-71.12, 42.346)]), highway="proposed"),
    {
        "type": "relation",
        "id": 1,
        "members": [{"type": "way", "role": role, "geometry": outline(s)} for role, s in MEMBERS],
        "tags": {"type": "multipolygon", "building": "apartments", **address_tags("30")},
    },
]
ANSWER = overpass_over(ELEMENTS)


def assert_whole(sources):
    layers = load_address_layers(**sources)
    homes = layers.addresses.set_index("number")
    assert homes["use"].to_dict() == {"2": "school", "30": "apartments", "12": "house"}
    assert set(homes["postcode"]) == {"02134"}
    assert homes.geometry["30"].within(BLOCK - COURTYARD)
    assert (
        shapely.hausdorff_distance(layers.buildings.geometry, [BLOCK - COURTYARD, HOUSE]) < 1e-7
    ).all()
    assert layers.streets[["name", "kind"]].values.tolist() == [["Elm Street", "residential"]]


def test_an_extract_is_fetched_in_cells_and_kept_with_its_licence(server, tmp_path):
    server.routes[".*"] = ANSWER
    sources = local_sources("addresses", "osm", BOUNDS, tmp_path / "area")
    assert_whole(sources)
    assert len(server.requests) == 2
    assert shapely.union_all(list(map(asked_box, server.requests))).contains(shapely.box(*BOUNDS))
    assert "ODbL" in next(tmp_path.rglob("LICENCE.txt")).read_text(encoding="utf-8")
    assert read_json(next(tmp_path.rglob("extract.json")))["edition"] == OSM_TIME
    assert "OpenStreetMap contributors" in credits_of(sources.values())[0]
    assert local_sources("addresses", "osm", BOUNDS, tmp_path / "area") == sources
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "remark",
    [
        'runtime error: Query timed out in "print" at line 1 after 121 seconds.',
        "runtime error: Query run out of memory using about 2048 MB of RAM.",
    ],
)
def test_a_reply_that_was_cut_short_is_asked_for_again_in_quarters(server, tmp_path, remark):
    partial = overpass_reply(ELEMENTS[:1], remark=remark)
    server.routes[".*"] = lambda r: partial if asked_box(r).area > 2e-4 else ANSWER(r)
    assert_whole(local_sources("addresses", "osm", BOUNDS, tmp_path / "area"))


def test_a_busy_server_is_waited_for_as_its_rules_ask(server, tmp_path, pauses, caplog):
    caplog.set_level(logging.INFO, "pool_assets")
    refusals = iter([(429, {}, b"rate_limited"), (504, {}, b"too busy"), (200, {}, DUPLICATE_PAGE)])
    server.routes[".*"] = lambda request: next(refusals, None) or ANSWER(request)
    assert_whole(local_sources("addresses", "osm", BOUNDS, tmp_path / "area"))

    assert pauses.count(45) == 3
    waiting = [message for message in caplog.messages if message.startswith("waiting 45 s")]
    assert [message.split()[-1] for message in waiting] == ["429", "504", "(duplicate_query)"]


def test_a_new_download_waits_after_one_that_was_refused(server, tmp_path, pauses):
    server.routes[".*"] = lambda _request: (403, {}, b"")
    with pytest.raises(ServiceError, match="HTTP 403"):
        local_sources("addresses", "osm", BOUNDS, tmp_path / "north")
    server.routes[".*"] = ANSWER
    local_sources("addresses", "osm", BOUNDS, tmp_path / "south")
    local_sources("addresses", "osm", BOUNDS, tmp_path / "east")
    assert len(pauses) == 1


def test_an_area_waits_while_another_process_downloads(server, tmp_path, caplog):
    caplog.set_level(logging.INFO, "pool_assets")
    is_asked, may_answer = threading.Event(), threading.Event()

    def held(request):
        is_asked.set()
        may_answer.wait(60)
        return ANSWER(request)

    server.routes[".*"] = held
    arguments = "addresses", "osm", (-71.151, 42.344, -71.149, 42.346)
    script = (
        "import pathlib, sys; from pool_assets.addresses.open_data import local_sources;"
        f"local_sources(*{arguments}, pathlib.Path(sys.argv[1]))"
    )
    command = [sys.executable, "-c", script, tmp_path / "north"]
    with subprocess.Popen(command) as other, ThreadPoolExecutor() as pool:
        assert is_asked.wait(60)
        ours = pool.submit(local_sources, *arguments, tmp_path / "south")
        while "waiting for another download" not in caplog.text and len(server.requests) == 1:
            time.sleep(0.01)
        asked_meanwhile = len(server.requests)
        may_answer.set()
    assert (asked_meanwhile, other.returncode, len(server.requests)) == (1, 0, 2)
    assert "addresses" in ours.result()


@pytest.mark.parametrize(("lon", "lat", "city"), [(151, -33.8, "Epping"), (-71, 42, "Sydney")])
def test_the_suburb_is_the_postal_town_in_australia_only(server, tmp_path, lon, lat, city):
    tags = {"addr:city": "Sydney", "addr:suburb": "Epping", **address_tags("3")}
    server.routes[".*"] = overpass_over([node(1, shapely.Point(lon, lat), **tags)])
    sources = local_sources("addresses", "osm", (lon, lat, lon + 1e-3, lat + 1e-3), tmp_path / "a")
    assert load_address_layers(**sources).addresses["city"].tolist() == [city]


def test_a_house_with_only_a_name_has_an_address(server, tmp_path):
    tags = {"addr:housename": "Rose Cottage", "addr:street": "Mill Lane"}
    server.routes[".*"] = overpass_over([way(1, HOUSE, building="house", **tags)])
    homes = load_address_layers(
        **local_sources("addresses", "osm", BOUNDS, tmp_path / "a")
    ).addresses
    assert homes[["number", "street"]].values.tolist() == [["Rose Cottage", "Mill Lane"]]


def test_a_downloaded_file_gives_what_overpass_does_for_the_area_alone(server, tmp_path):
    elsewhere = node(9, shapely.Point(-70, 42), **address_tags("99"))
    path = write_pbf(tmp_path / "State.OSM.PBF", [*ELEMENTS, elsewhere])
    sources = local_sources("addresses", str(path), BOUNDS, tmp_path / "area")

    assert_whole(sources)
    assert "OpenStreetMap contributors" in credits_of(sources.values())[0]
    streets = local_sources("streets", f"{path}:streets", BOUNDS, tmp_path / "area")
    assert streets == {"streets": sources["streets"]}
    assert not server.requests

    write_pbf(path, ELEMENTS[:1])
    assert set(local_sources("addresses", str(path), BOUNDS, tmp_path / "area")) == {
        "addresses",
        "buildings",
    }


@pytest.mark.parametrize("kept_bytes", [0, 30, -2, -40])
def test_a_downloaded_file_that_is_cut_short_is_refused(tmp_path, kept_bytes):
    path = write_pbf(tmp_path / "state.osm.pbf", ELEMENTS)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r"state\.osm\.pbf is damaged, cut short"):
        local_sources("addresses", str(path), BOUNDS, tmp_path / "area")


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ((400, {}, b"parse error"), "HTTP 400"),
        ((200, {}, b"<html>Dispatcher_Client</html>"), "not a JSON object"),
        (overpass_reply([], remark="runtime error: open64: No such file"), "open64"),
    ],
)
def test_a_failed_download_leaves_no_extract_and_resumes(server, tmp_path, failure, cause):
    turns = itertools.count()
    server.routes[".*"] = lambda request: failure if next(turns) == 1 else ANSWER(request)
    with pytest.raises(ServiceError, match=cause):
        local_sources("addresses", "osm", BOUNDS, tmp_path / "area")
    assert not list(tmp_path.rglob("*.gpkg"))
    assert_whole(local_sources("addresses", "osm", BOUNDS, tmp_path / "area"))
    assert len(server.requests) == 3


def test_empty_ground_and_too_much_ground_are_refused(server, tmp_path, monkeypatch):
    server.routes[".*"] = ANSWER
    with pytest.raises(InputError, match="nothing in this area"):
        local_sources("addresses", "osm", (2, 48, 2.01, 48.01), tmp_path / "area")
    monkeypatch.setattr(overpass, "PUBLIC_URL", f"{server.url}/api/interpreter")
    with pytest.raises(LimitError, match="overture"):
        local_sources("addresses", "osm", (2, 48, 3, 49), tmp_path / "area")
    assert len(server.requests) == 1


def test_an_area_is_delivered_from_openstreetmap_alone(server, small_town, project, cli):
    own = load_address_layers(addresses=small_town.addresses, buildings=small_town.buildings)
    server.routes[".*"] = overpass_over(
        [
            node(a.Index, a.geometry, **address_tags(a.number, a.street))
            for a in own.addresses.itertuples()
        ]
        + [way(b.Index, b.geometry, building="yes") for b in own.buildings.itertuples()]
    )
    added = cli("area", "add", "town", "--imagery", small_town.imagery, "--addresses", "osm")
    assert "osm.gpkg:buildings" in added.output

    run_area(project, "town")
    homes = {(row["number"], row["street"]) for row in delivered(project)}
    truth = gpd.read_file(small_town.truth)
    assert len(homes & set(zip(truth["number"], truth["street"], strict=True))) > len(truth) / 2
    assert len(server.requests) == 1
    assert b"OpenStreetMap" in (project.deliveries / "town/latest/manifest.json").read_bytes()
