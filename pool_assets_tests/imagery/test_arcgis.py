import pickle

import pytest

from pool_assets.imagery import open_imagery
from pool_assets.project.errors import InputError, ServiceError
from pool_assets_tests.imagery.arcgis import esri_error, serve_arcgis, serve_arcgis_wmts
from pool_assets_tests.imagery.scenes import area, difference_from_suburb
from pool_assets_tests.imagery.test_services import BOUNDS, QUICK


def assert_is_the_suburb(imagery):
    assert 0.2 < imagery.pixel_size_m < 0.33
    assert difference_from_suburb(pickle.loads(pickle.dumps(imagery))) < 3


@pytest.mark.parametrize(
    ("kind", "epsg", "last_level", "operation"),
    [
        ("ImageServer", 3857, None, "/exportImage"),
        ("ImageServer", 4326, None, "/exportImage"),
        ("ImageServer", 2229, 17, "/exportImage"),
        ("ImageServer", 3857, 20, "/tile/19/"),
        ("MapServer", 2229, None, "/export"),
        ("MapServer", 2229, 21, "/tile/19/"),
    ],
)
def test_a_service_is_read_from_its_cache_if_that_is_fine_enough(
    server, cog, kind, epsg, last_level, operation
):
    url = serve_arcgis(server, cog, kind, epsg, last_level=last_level)
    assert_is_the_suburb(open_imagery(url, QUICK, bounds=BOUNDS))
    assert all(operation in request.path for request in server.requests[1:])


def test_a_service_needs_no_area_and_a_copied_request_keeps_only_its_choices(server, cog):
    url = serve_arcgis(server, cog, "ImageServer", last_level=20)
    copied = "f=html&BBOX=0,0,1,1&size={width},{height}&mosaicRule=%7B%7D&token=SECRET"
    imagery = open_imagery(f"{url}/exportImage?{copied}", QUICK)

    assert_is_the_suburb(imagery)
    assert imagery.footprint.contains(area(inset_px=10))
    assert {"mosaicRule": "{}", "token": "SECRET"}.items() <= server.requests[-1].query.items()
    assert "SECRET" not in repr([imagery.describe(), imagery.rasters[0].source])


def test_bands_and_layers_are_asked_for_by_number(server, cog):
    url = serve_arcgis(server, cog, "ImageServer", bandNames=["Blue", "Green", "Red", "NIR"])
    open_imagery(url, QUICK, bounds=BOUNDS)
    assert server.requests[-1].query["bandIds"] == "2,1,0"

    url = serve_arcgis(server, cog, "MapServer")
    for source, layer in ((f"{url}/4", None), (url, "Ortho 2026")):
        open_imagery(source, QUICK.model_copy(update={"layer": layer}), bounds=BOUNDS)
        assert server.requests[-1].query["layers"] == "show:4"
    with pytest.raises(InputError, match="Roads, Ortho 2026"):
        open_imagery(f"{url}/9", QUICK, bounds=BOUNDS)


def test_a_service_that_is_coarse_elsewhere_or_locked_is_refused(server, cog):
    url = serve_arcgis(server, cog, "ImageServer", pixelSizeX=10)
    with pytest.raises(InputError, match="too coarse"):
        open_imagery(url, QUICK, bounds=BOUNDS)
    with pytest.raises(InputError, match="lies outside"):
        open_imagery(url, QUICK, bounds=(2, 48, 2.1, 48.1))
    server.answer = lambda _: esri_error(499, "Token Required")
    with pytest.raises(ServiceError, match=r"Token Required.*Check the token"):
        open_imagery(url, QUICK, bounds=BOUNDS)


def test_an_error_in_place_of_a_picture_is_retried(server, cog):
    url, answer = serve_arcgis(server, cog, "ImageServer"), server.answer
    busy = esri_error(500, "Wait time of the request to the service has expired.")
    server.answer = lambda r: busy if server.requests.count(r) == 1 else answer(r)
    assert_is_the_suburb(open_imagery(url, QUICK, bounds=BOUNDS))


@pytest.mark.parametrize(
    ("epsg", "metres_per_unit", "is_described"),
    [(3857, 1 + 2e-6, False), (4326, 111194.87428468118, False), (2229, 0.3048, True)],
)
def test_wmts_takes_the_finer_set_at_its_true_scale(
    server, cog, epsg, metres_per_unit, is_described
):
    url = serve_arcgis_wmts(server, cog, epsg, metres_per_unit)
    if not is_described:
        del server.routes["/arcgis/rest/services/Ortho/MapServer"]
    assert_is_the_suburb(open_imagery(url, QUICK, bounds=BOUNDS))


def test_recorded_arcgis_capabilities_give_level_19_or_a_refusal(server, cog, real_data):
    def open_recorded(name):
        url = serve_arcgis(server, cog, "MapServer", last_level=21)
        recorded = "https://services.arcgisonline.com/arcgis/rest/services/Demographics/USA_Population_Density/MapServer"
        xml = (real_data / "services" / name).read_text().replace(recorded, url)
        server.routes[".*/WMTS"] = lambda _: (200, {}, xml.encode())
        return open_imagery(f"{url}/WMTS", QUICK, bounds=BOUNDS)

    assert_is_the_suburb(open_recorded("arcgis_extended_to_level_21.xml"))
    with pytest.raises(ServiceError, match="HTTP 404"):
        open_recorded("arcgis_real.xml")


def test_a_recorded_wms_with_true_and_false_for_flags_is_read(server, real_data):
    xml = (real_data / "services/wms_opaque_true.xml").read_bytes()
    server.routes["/wms"] = lambda _: (200, {}, xml)
    with pytest.raises(InputError, match="SCAN_F_GEOL250"):
        open_imagery(f"{server.url}/wms", QUICK, bounds=BOUNDS)
