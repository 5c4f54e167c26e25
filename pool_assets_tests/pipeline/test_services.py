"""Whole runs on services, each played by a loopback server."""

import geopandas as gpd
import pytest

from pool_assets.addresses.geocoders.google import KEY_VARIABLE
from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.open_data import overpass
from pool_assets.pipeline.cleaning import clean
from pool_assets.pipeline.stages import out_of_date, run_area, study_area
from pool_assets.project.errors import GateError
from pool_assets_tests.addresses.geocoders.services import KEY, Gazetteer, google_status
from pool_assets_tests.addresses.open_data.arcgis import FeatureLayer, serve_features
from pool_assets_tests.addresses.open_data.services import address_tags, node, overpass_over
from pool_assets_tests.imagery.arcgis import serve_arcgis
from pool_assets_tests.imagery.servers import Server, serve_naip, serve_xyz
from pool_assets_tests.pipeline.towns import add_town, delivered


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def block(town):
    """A box of about 200 m inside the town, and the pools in it."""
    pools = gpd.read_file(town.truth).representative_point()
    lon, lat = pools.x.mean(), pools.y.mean()
    return (lon - 1e-3, lat - 1e-3, lon + 1e-3, lat + 1e-3), pools


def files_holding(project, secret):
    files = (path for path in project.root.rglob("*") if path.is_file())
    return [path.name for path in files if secret.encode() in path.read_bytes()]


def test_a_box_and_open_data_are_enough(server, cli, project, town, block, monkeypatch):
    bbox, pools = block
    serve_naip(server, [("2026-06-01", town.imagery)])
    server.routes["/overpass"] = overpass_over(
        [node(n, pool, **address_tags(str(n + 1))) for n, pool in enumerate(pools.translate(1e-4))]
    )
    monkeypatch.setenv("POOL_ASSETS_NAIP_URL", server.url)
    monkeypatch.setenv(overpass.URL_VARIABLE, f"{server.url}/overpass")
    sources = ("--imagery", "naip", "--addresses", "osm")

    added = cli("area", "add", "town", "--bbox", ",".join(map(str, bbox)), *sources)
    assert added.exit_code == 0, added.output
    run_area(project, "town")
    assert delivered(project) + delivered(project, table="needs_review.csv")
    assert out_of_date(project, "town") == ""
    assert files_holding(project, "SECRET") == []


def test_a_countys_arcgis_services_are_enough(server, cli, project, town, block, tmp_path):
    lots = gpd.read_file(town.parcels).to_crs(4326)
    homes = load_address_layers(addresses=town.addresses).addresses[
        ["number", "street", "geometry"]
    ]
    layers = (
        FeatureLayer(*given, true_limit=500, stated_limit=500)
        for given in (("Addresses", homes), ("Parcels", lots))
    )
    land = serve_features(server, *layers, token="SECRET")
    sources = ("--addresses", f"{land}/0?token=SECRET", "--parcels", f"{land}?token=SECRET")
    imagery, bbox = serve_arcgis(server, town.imagery, "ImageServer"), ",".join(map(str, block[0]))

    added = cli("area", "add", "town", "--bbox", bbox, "--imagery", imagery, *sources)
    assert added.exit_code == 0, added.output
    run_area(project, "town")
    truth = gpd.read_file(town.truth)
    found = {(row["number"], row["street"]) for row in delivered(project)}
    assert found and found <= set(zip(truth["number"], truth["street"], strict=True))
    assert out_of_date(project, "town") == ""
    assert "SECRET" not in added.output
    assert files_holding(project, "SECRET") == ["pool_assets.toml"]

    cli("link", town.truth, *sources, "-o", tmp_path / "links.gpkg")
    assert (gpd.read_file(tmp_path / "links.gpkg")["link_status"] == "linked").mean() > 0.8


def test_ground_that_a_server_failed_to_give_is_asked_for_again(
    server, project, town, block, monkeypatch
):
    # One process leaves a failing host alone for a while. Real reruns are new processes.
    monkeypatch.setattr("pool_assets.http.client._STOP_S", 0)
    url = serve_xyz(server, town.imagery)
    [(route, working)] = server.routes.items()
    add_town(project, town, imagery=f"{url}?token=SECRET", bbox=block[0], reading={"retries": 0})
    # Opening the area looks at a few tiles. From then on the server gives only those.
    study_area(project, "town")
    seen = {request.path for request in server.requests}
    server.routes[route] = lambda request, *tile: (
        working(request, *tile) if request.path in seen else (500, {}, b"")
    )
    with pytest.raises(GateError, match="could not be read"):
        run_area(project, "town")

    server.routes[route] = working
    run_area(project, "town")
    assert delivered(project)
    assert out_of_date(project, "town") == ""
    assert files_holding(project, "SECRET") == ["pool_assets.toml"]

    clean(project)
    assert list(project.cache.glob("imagery*/*"))
    assert clean(project, downloads=True).freed_bytes > 0
    assert not list(project.cache.glob("imagery*/*"))


def test_a_spent_quota_fails_the_run_and_the_key_is_in_no_file(
    server, cli, project, town, block, monkeypatch
):
    bbox, pools = block
    google = Gazetteer(pools.get_coordinates().to_numpy()).google
    server.routes[".*"] = lambda request: (
        google(request) if len(server.requests) <= 3 else google_status("OVER_DAILY_LIMIT")
    )
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    add_town(project, town, bbox=bbox, addresses=None, parcels=None)
    with project.settings_file.open("a") as file:
        file.write(f'[geocoder]\nprovider="google"\nmax_requests=99\ngoogle_url="{server.url}"\n')

    stopped = cli("run")
    assert stopped.exit_code == 1
    assert "pending" in stopped.output
    assert KEY not in stopped.output
    assert not project.deliveries.exists()

    server.routes[".*"] = google
    assert run_area(project, "town").metadata["pools"] > 3
    assert files_holding(project, KEY) == []
