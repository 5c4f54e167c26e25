"""Loopback stand-ins for Overpass and Overture, laid out as their documentation says."""

import re

import geopandas as gpd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from pool_assets_tests.imagery.servers import file_reply, json_reply

RELEASE = "2026-11-18.0"
OSM_TIME = "2026-12-01T10:00:00Z"
DUPLICATE_PAGE = (
    b"<html><p><strong>Error</strong>: runtime error: open64: 0 Success /osm3s_osm_base "
    b"Dispatcher_Client::request_read_and_idx::duplicate_query </p></html>"
)


def outline(shape):
    return [{"lat": y, "lon": x} for x, y in shapely.get_coordinates(shape).tolist()]


def node(number, point, **tags):
    return {"type": "node", "id": number, **outline(point)[0], "tags": tags}


def way(number, shape, **tags):
    return {"type": "way", "id": number, "geometry": outline(shape), "tags": tags}


def address_tags(number, street="Elm Street"):
    return {"addr:housenumber": number, "addr:street": street, "addr:postcode": "02134"}


def asked_box(request):
    found = re.search(r"^\[out:json\].*\[bbox:(.*?)\];.*out geom", request.query["data"])
    south, west, north, east = map(float, found[1].split(","))
    return shapely.box(west, south, east, north)


def overpass_reply(elements, **more):
    header = {"version": 0.6, "osm3s": {"timestamp_osm_base": OSM_TIME}}
    return json_reply({**header, "elements": elements, **more})


def overpass_over(elements):
    def extent(element):
        parts = element.get("members", [element])
        points = [point for part in parts for point in part.get("geometry", [part])]
        return shapely.multipoints([(point["lon"], point["lat"]) for point in points]).envelope

    def answer(request):
        box = asked_box(request)
        return overpass_reply([element for element in elements if box.intersects(extent(element))])

    return answer


def serve_overture(server, folder, files):
    """`files` maps a name such as `theme=buildings/type=building/part-0` to its features."""
    index = []
    for number, (name, features) in enumerate(files.items()):
        frame, path = gpd.GeoDataFrame(features, crs=4326), folder / f"{number}.parquet"
        frame["id"] = frame.index.astype("str")
        frame.to_parquet(path, write_covering_bbox=True, row_group_size=1000, compression="zstd")
        address = f"/release/{RELEASE}/{name}.zstd.parquet"
        server.routes[address] = lambda request, path=path: file_reply(request, path)
        box = dict(zip(("xmin", "ymin", "xmax", "ymax"), frame.total_bounds, strict=True))
        assets = {"aws": {"href": server.url + address}}
        index.append({"type": "Feature", "collection": None, "bbox": box, "assets": assets})
    pq.write_table(pa.Table.from_pylist(index), folder / "index.parquet")
    listing = (folder / "index.parquet").read_bytes()
    server.routes[f"/{RELEASE}/collections.parquet"] = lambda _request: (200, {}, listing)
    server.routes["/catalog.json"] = lambda _request: json_reply({"latest": RELEASE, "links": []})
