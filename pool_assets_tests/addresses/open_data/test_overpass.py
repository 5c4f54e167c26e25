import itertools

import geopandas as gpd
import pytest
import shapely

from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.open_data import credits_of, fetch_extracts, overpass
from pool_assets.pipeline.stages import run_area
from pool_assets.project.errors import InputError, LimitError, ServiceError
from pool_assets.project.files import read_json
from pool_assets_tests.addresses.open_data.services import (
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
    assert shapely.equals(layers.buildings.geometry, [BLOCK - COURTYARD, HOUSE]).all()
    assert layers.streets[["name", "kind"]].values.tolist() == [["Elm Street", "residential"]]


def test_an_extract_is_fetched_in_cells_and_kept_with_its_licence(server, tmp_path):
    server.routes[".*"] = ANSWER
    sources = fetch_extracts("osm", BOUNDS, tmp_path / "osm")
    assert_whole(sources)
    assert len(server.requests) == 2
    assert shapely.union_all(list(map(asked_box, server.requests))).contains(shapely.box(*BOUNDS))
    assert "ODbL" in (tmp_path / "osm" / "LICENCE.txt").read_text(encoding="utf-8")
    assert read_json(tmp_path / "osm" / "extract.json")["edition"] == OSM_TIME
    assert "OpenStreetMap contributors" in credits_of(sources.values())[0]
    assert fetch_extracts("osm", BOUNDS, tmp_path / "osm") == sources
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
    assert_whole(fetch_extracts("osm", BOUNDS, tmp_path / "osm"))


def test_a_busy_server_is_waited_for(server, tmp_path):
    refusals = iter([(429, {}, b"rate_limited"), (504, {}, b"too busy")])
    server.routes[".*"] = lambda request: next(refusals, None) or ANSWER(request)
    assert_whole(fetch_extracts("osm", BOUNDS, tmp_path / "osm"))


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
        fetch_extracts("osm", BOUNDS, tmp_path / "osm")
    assert not (tmp_path / "osm").exists()
    assert_whole(fetch_extracts("osm", BOUNDS, tmp_path / "osm"))
    assert len(server.requests) == 3


def test_empty_ground_and_too_much_ground_are_refused(server, tmp_path, monkeypatch):
    server.routes[".*"] = ANSWER
    with pytest.raises(InputError, match="no address, building or street"):
        fetch_extracts("osm", (2, 48, 2.01, 48.01), tmp_path / "osm")
    monkeypatch.setattr(overpass, "PUBLIC_URL", f"{server.url}/api/interpreter")
    with pytest.raises(LimitError, match="overture"):
        fetch_extracts("osm", (2, 48, 3, 49), tmp_path / "osm")
    assert len(server.requests) == 1


def test_an_area_is_delivered_from_openstreetmap_alone(server, town, project, cli):
    own = load_address_layers(addresses=town.addresses, buildings=town.buildings)
    server.routes[".*"] = overpass_over(
        [
            node(a.Index, a.geometry, **address_tags(a.number, a.street))
            for a in own.addresses.itertuples()
        ]
        + [way(b.Index, b.geometry, building="yes") for b in own.buildings.itertuples()]
    )
    added = cli("area", "add", "town", "--imagery", town.imagery, "--addresses", "osm")
    assert "osm.gpkg:buildings" in added.output

    run_area(project, "town")
    homes = {(row["number"], row["street"]) for row in delivered(project)}
    truth = gpd.read_file(town.truth)
    assert len(homes & set(zip(truth["number"], truth["street"], strict=True))) > len(truth) / 2
    assert len(server.requests) == 1
    assert b"OpenStreetMap" in (project.deliveries / "town/latest/manifest.json").read_bytes()
