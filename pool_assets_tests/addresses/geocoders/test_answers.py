from dataclasses import replace

import pytest

from pool_assets.addresses.layers import AddressLayers, load_address_layers
from pool_assets_tests.addresses.geocoders.services import (
    GOOGLE_PATH,
    Gazetteer,
    google_result,
    google_status,
    nominatim_result,
)
from pool_assets_tests.addresses.geocoders.streets import boxes, degrees, geocode
from pool_assets_tests.imagery.servers import json_reply

# The pool is 18 m from its own house (number 1) and 9 m from the rear neighbour's (number 2).
POOL, OWN, REAR = (0, 18), (0, 0), (0, 27)
HOUSES = boxes((-6, -5, 6, 5), (-6, 24, 6, 34))
LOTS = boxes((-10, -12, 10, 22), (-10, 22, 10, 45), parcel_key=["A", "B"])


def serve(server, places_m):
    gazetteer = Gazetteer(degrees(places_m))
    server.routes |= {GOOGLE_PATH: gazetteer.google, "/reverse": gazetteer.nominatim}


def local_addresses(tmp_path, *rows):
    lines = ["{},{},{},Elm St".format(*degrees(place)[0], number) for place, number in rows]
    (tmp_path / "own.csv").write_text("\n".join(["lon,lat,number,street", *lines]))
    return load_address_layers(addresses=tmp_path / "own.csv")


@pytest.mark.parametrize("provider", ["google", "nominatim"])
def test_asks_about_the_house_rather_than_the_pool(project, server, provider):
    serve(server, [OWN, REAR])
    layers = AddressLayers(parcels=LOTS, buildings=HOUSES)
    (link,) = geocode(project, server.url, [POOL], layers, provider=provider).itertuples()
    parts = (link.number, link.street, link.city, link.region, link.postcode)
    assert parts == ("1", "Elm Street", "Allston", "MA", "02134")
    assert (link.link_status, link.link_method) == ("linked", "geocoded_house")
    assert link.address_source == provider
    assert link.link_distance_m == pytest.approx(18, abs=0.2)


def test_nominatim_is_asked_for_buildings_and_not_for_shops(project, server):
    serve(server, [OWN])
    geocode(project, f"{server.url}/reverse?key=abc", [POOL], provider="nominatim")
    (request,) = server.requests
    assert request.query.items() >= {"zoom": "18", "layer": "address", "key": "abc"}.items()
    assert request.headers["User-Agent"].startswith("pool-assets/")


@pytest.mark.parametrize(("country", "city"), [("au", "Epping"), ("us", "Sydney")])
def test_nominatims_suburb_is_the_postal_town_in_australia_only(project, server, country, city):
    reply = nominatim_result(*degrees(OWN)[0])
    reply["address"] |= {"suburb": "Epping", "city": "Sydney", "country_code": country}
    server.routes["/reverse"] = lambda _request: json_reply(reply)
    assert geocode(project, server.url, [POOL], provider="nominatim")["city"].tolist() == [city]


def test_the_neighbours_address_for_a_house_that_has_none_is_doubtful(project, server):
    serve(server, [REAR])
    links = geocode(project, server.url, [POOL], AddressLayers(parcels=LOTS, buildings=HOUSES))
    assert links["link_status"].tolist() == ["doubtful"]
    assert "another house" in links["review_reason"][0]


def test_two_pools_of_one_house_cost_one_request(project, server):
    serve(server, [OWN, REAR])
    layers = AddressLayers(parcels=LOTS, buildings=HOUSES)
    links = geocode(project, server.url, [POOL, (6, 12)], layers)
    assert len(server.requests) == 1
    assert links["address_id"].nunique() == 1


@pytest.mark.parametrize(
    ("results", "status"),
    [
        ([], "no_address"),
        ([((0, 5), {"number": None, "street": None})], "no_address"),
        ([((0, 5), {"number": None, "location_type": "GEOMETRIC_CENTER"})], "no_address"),
        ([((0, 5), {"location_type": "APPROXIMATE"})], "no_address"),
        ([((0, 90), {})], "no_address"),
        ([((0, 5), {"location_type": "RANGE_INTERPOLATED"})], "doubtful"),
        ([((0, 12), {}), ((0, -14), {"number": "14"})], "doubtful"),
        (
            [((0, 3), {"number": "9", "location_type": "RANGE_INTERPOLATED"}), ((0, 9), {})],
            "linked",
        ),
    ],
)
def test_only_a_near_rooftop_number_from_google_is_delivered(project, server, results, status):
    found = [google_result(*degrees(place)[0], **changes) for place, changes in results]
    reply = google_status("OK" if found else "ZERO_RESULTS", results=found)
    server.routes[GOOGLE_PATH] = lambda _request: reply
    links = geocode(project, server.url, [(0, 0)])
    assert links["link_status"].tolist() == [status]
    assert links["number"].tolist() == ["" if status == "no_address" else "12"]


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"error": "Unable to geocode"}, "no_address"),
        (nominatim_result(*degrees((0, 5))[0], None, category="highway"), "no_address"),
        (nominatim_result(*degrees((0, 400))[0]), "no_address"),
        (nominatim_result(*degrees((0, 5))[0], category="place"), "doubtful"),
        (nominatim_result(*degrees((0, 5))[0], category="place", osm_type="node"), "linked"),
    ],
)
def test_only_a_near_mapped_number_from_nominatim_is_delivered(project, server, reply, status):
    server.routes["/reverse"] = lambda _request: json_reply(reply)
    links = geocode(project, server.url, [(0, 0)], provider="nominatim")
    assert links["link_status"].tolist() == [status]


def test_gaps_are_filled_and_local_links_left_alone(project, server, tmp_path):
    serve(server, [(0, 0), (900, 0)])
    layers = local_addresses(tmp_path, ((0, 0), "77"))
    links = geocode(project, server.url, [(0, 8), (900, 8)], layers)
    assert links["number"].tolist() == ["77", "2"]
    assert links["address_source"].tolist() == ["own.csv", "google"]
    assert len(server.requests) == 1

    links = geocode(project, server.url, [(0, 8), (900, 8)], layers, ask_about="all")
    assert links["number"].tolist() == ["1", "2"]


def test_a_gap_is_not_filled_with_an_address_that_linking_turned_down(project, server, tmp_path):
    serve(server, [(0, 20)])
    layers = replace(local_addresses(tmp_path, ((0, 40), "1")), parcels=LOTS)
    links = geocode(project, server.url, [POOL], layers)
    assert links["link_status"].tolist() == ["doubtful"]
    assert "address files" in links["review_reason"][0]


def test_a_reviewers_choice_stands(project, server):
    serve(server, [(0, 0), (900, 0)])
    pools = [(0, 8), (0, -20), (900, 8)]
    first = geocode(project, server.url, pools)
    assert first["link_status"].tolist() == ["linked", "doubtful", "linked"]
    links = geocode(project, server.url, pools, choices={"p1": first["address_id"][1], "p2": ""})
    assert links["link_status"].tolist() == ["linked", "linked", "no_address"]
    assert links["link_method"].tolist() == ["geocoded_pool", "reviewer", "reviewer"]


@pytest.mark.parametrize("provider", ["google", "nominatim"])
def test_no_pools_means_no_geocoder_calls(project, server, provider):
    assert geocode(project, server.url, [], provider=provider, max_requests=None).empty
    assert server.requests == []
    assert not project.root.exists()


def test_the_default_calls_nothing(project, server):
    links = geocode(project, server.url, [POOL], provider="local")
    assert links["link_status"].tolist() == ["no_address"]
    assert server.requests == []
