import os
import time

import geopandas as gpd
import numpy as np
import pytest
import shapely

from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.open_data import credits_of, local_sources, needs_download
from pool_assets.project.errors import InputError, LimitError, ServiceError
from pool_assets.vectors.read import read_layer, source_signature
from pool_assets_tests.addresses.open_data.arcgis import FeatureLayer, serve_features
from pool_assets_tests.imagery.arcgis import esri_error

BOUNDS = (-117.2, 34.05, -117.19, 34.06)
NEAR = 100
LON = np.append(np.linspace(-117.2, -117.19, NEAR), np.linspace(-117.1, -117, 30))
HOMES = gpd.GeoDataFrame(
    {"Add_Number": range(1, 131), "StNam_Full": "Elm Street", "Unit": None, "Zip_Code": "92373"},
    geometry=shapely.points(LON, 34.055),
    crs=4326,
)
LOT = shapely.box(-117.196, 34.054, -117.195, 34.055) - shapely.Point(-117.1955, 34.0545).buffer(
    1e-4
)
LOTS = gpd.GeoDataFrame(
    {"GIS.LOTS.APN": ["0171-053-12"]},
    geometry=[LOT | shapely.box(-117.194, 34.054, -117.193, 34.055)],
    crs=4326,
)


@pytest.fixture
def extract(tmp_path):
    return lambda url, role="addresses": local_sources(role, url, BOUNDS, tmp_path / "area")


def numbers(sources):
    return sorted(map(int, load_address_layers(**sources).addresses["number"]))


@pytest.mark.parametrize("has_pagination", [True, False])
@pytest.mark.parametrize("true_limit", [40, 25])
def test_every_feature_of_the_area_is_read_once(server, extract, has_pagination, true_limit):
    layer = FeatureLayer("Points", HOMES, has_pagination, true_limit=true_limit)
    sources = extract(serve_features(server, layer) + "/0")

    assert numbers(sources) == list(range(1, NEAR + 1))
    found = read_layer(sources["addresses"], role="addresses").frame
    assert shapely.distance(found.geometry.array, HOMES.geometry.array[:NEAR]).max() < 1e-7
    assert credits_of(sources.values()) == ["Example County GIS"]


def test_a_service_gives_each_role_its_layer_with_holes_and_parts(server, extract):
    layers = FeatureLayer("Site Addresses", HOMES), FeatureLayer("Tax Parcels", LOTS)
    url = serve_features(server, *layers)
    parcels = load_address_layers(**extract(url), **extract(url, "parcels")).parcels

    assert parcels["parcel_key"].tolist() == ["0171-053-12"]
    assert parcels.geometry[0].symmetric_difference(LOTS.geometry[0]).area < LOT.area * 1e-4
    with pytest.raises(InputError, match=r"Site Addresses.*Tax Parcels.*layer's number"):
        extract(url, "buildings")


def test_coded_values_are_read_as_their_words(server, extract):
    homes = HOMES.assign(Post_City=7)
    domains = {"Post_City": {7: "Redlands"}, "Zip_Code": {"92373": "92373 - Redlands"}}
    sources = extract(serve_features(server, FeatureLayer("Points", homes, domains=domains)))
    first = load_address_layers(**sources).addresses.iloc[0]
    assert (first["city"], first["postcode"]) == ("Redlands", "92373")


def test_a_copied_query_keeps_its_filter_and_not_its_page(server, extract):
    url = serve_features(server, FeatureLayer("Points", HOMES))
    query = "where=Add_Number<4&outFields=Unit&resultRecordCount=1&returnIdsOnly=true&f=geojson"
    assert numbers(extract(f"{url}/0/query?{query}")) == [1, 2, 3]


def test_a_token_reaches_the_server_and_no_file(server, extract, tmp_path, monkeypatch):
    url = serve_features(server, FeatureLayer("Points", HOMES), token="SECRET") + "/0"
    with pytest.raises(ServiceError, match=r"Token Required.*Check the token"):
        extract(url)
    monkeypatch.setenv("GIS_TOKEN", "SECRET")
    assert extract(url + "?token=${GIS_TOKEN}") == extract(url + "?token=SECRET")
    assert not any(b"SECRET" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_an_error_sent_as_success_is_retried_or_named_and_the_download_resumes(server, extract):
    url, answer = serve_features(server, FeatureLayer("Points", HOMES)) + "/0", server.answer
    errors = [esri_error(400, "Unable to complete operation."), esri_error(504, "Timed out")]
    server.answer = lambda r: (
        errors.pop() if errors and r.query.get("resultOffset") == "40" else answer(r)
    )
    with pytest.raises(ServiceError, match="Unable to complete operation"):
        extract(url)

    assert len(numbers(extract(url))) == NEAR
    offsets = [r.query["resultOffset"] for r in server.requests if "resultOffset" in r.query]
    assert offsets == ["0", "40", "40", "40", "80"]


def test_a_server_that_withholds_features_is_refused(server, extract):
    with pytest.raises(ServiceError, match="sent 0 of the area's 100 features"):
        extract(serve_features(server, FeatureLayer("Points", HOMES, true_limit=0)))


def test_what_is_not_a_layer_of_this_area_is_refused(server, extract, monkeypatch):
    url = serve_features(server, FeatureLayer("Far", HOMES[NEAR:]), FeatureLayer("All", HOMES))
    with pytest.raises(InputError, match="nothing in this area"):
        extract(f"{url}/0")
    with pytest.raises(ServiceError, match="Invalid URL"):
        extract(f"{url}/7")
    with pytest.raises(InputError, match="not an ArcGIS layer"):
        extract(f"{server.url}/addresses.csv")
    monkeypatch.setattr("pool_assets.vectors.limits.MAX_KEPT_ROWS", 50)
    with pytest.raises(LimitError):
        extract(f"{url}/1")
    assert not any("outFields" in request.query for request in server.requests)


def test_a_week_old_extract_follows_the_service_and_outlasts_it(server, extract, tmp_path, caplog):
    layer = FeatureLayer("Points", HOMES)
    url = serve_features(server, layer) + "/0"

    def a_week_later():
        os.utime(next(tmp_path.rglob("extract.json")), (0, time.time() - 7.1 * 86_400))
        assert needs_download("addresses", url, BOUNDS, tmp_path / "area")
        return extract(url)

    signature, asked = source_signature(extract(url)["addresses"]), len(server.requests)
    extract(url)
    assert len(server.requests) == asked
    assert not needs_download("addresses", url, BOUNDS, tmp_path / "area")
    assert source_signature(a_week_later()["addresses"]) == signature

    layer.frame = HOMES[:3]
    assert numbers(a_week_later()) == [1, 2, 3]
    server.routes.clear()
    assert numbers(a_week_later()) == [1, 2, 3]
    assert "HTTP 404" in caplog.text
