"""Loopback stand-ins for imagery services, written from their specifications.

They draw with GDAL's warper and share no code with the readers that they test.
"""

import hashlib
import json
import math
import re
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote_plus, unquote, urlencode, urlsplit

import cv2
import numpy as np
import rasterio
import shapely
from cachetools import cached
from rasterio.enums import Resampling
from rasterio.transform import from_bounds
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_geom

HALF_WORLD_M = math.pi * 6378137


@dataclass(frozen=True)
class Request:
    path: str
    query: dict
    headers: dict


class Server:
    """Routes are regular expressions; a handler gives (status, headers, body)."""

    def __init__(self):
        self.routes, self.requests = {}, []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                url = urlsplit(self.path)
                query = dict(parse_qsl(url.query, keep_blank_values=True))
                request = Request(unquote(url.path), query, dict(self.headers))
                outer.requests.append(request)
                status, headers, body = outer.answer(request)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

            def handle_error(self, request, client_address):
                """A client that refuses a reply hangs up on it."""

        self._listener = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._listener.server_port}"

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()

    def answer(self, request):
        for pattern, handler in self.routes.items():
            if found := re.fullmatch(pattern, request.path):
                return handler(request, *found.groups())
        return 404, {}, b""


def json_reply(content):
    return 200, {"Content-Type": "application/json"}, json.dumps(content).encode()


def file_reply(request, path):
    status = path.stat()
    start, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
    with path.open("rb") as file:
        file.seek(start)
        body = file.read(last + 1 - start)
    headers = {
        "Content-Range": f"bytes {start}-{start + len(body) - 1}/{status.st_size}",
        "ETag": f'"{hashlib.md5(f"{status.st_mtime_ns}".encode()).hexdigest()}"',
    }
    return 206, headers, body


def jpeg_reply(picture):
    return 200, {"Content-Type": "image/jpeg"}, cv2.imencode(".jpg", picture)[1].tobytes()


@cached({}, key=lambda path: (path, path.stat().st_mtime_ns))
def _content_of(path):
    return hashlib.sha256(path.read_bytes()).digest()


def picture_reply(path, crs, bounds, side_px=256, suffix=".jpg"):
    return _drawn(path, crs, tuple(bounds), side_px, suffix)


# Many tests serve copies of one scene, and drawing it is most of their time.
@cached({}, key=lambda path, *view: (_content_of(path), *view))
def _drawn(path, crs, bounds, side_px, suffix):
    grid = {
        "transform": from_bounds(*bounds, side_px, side_px),
        "width": side_px,
        "height": side_px,
    }
    with (
        rasterio.open(path) as file,
        WarpedVRT(file, crs=crs, resampling=Resampling.bilinear, add_alpha=True, **grid) as view,
    ):
        bands = view.read([3, 2, 1, 4] if suffix == ".png" else [3, 2, 1])
    body = cv2.imencode(suffix, np.dstack(bands))[1].tobytes()
    return 200, {"Content-Type": "image/png" if suffix == ".png" else "image/jpeg"}, body


def xyz_reply(path, zoom, col, row, **options):
    span = 2 * HALF_WORLD_M / 2 ** int(zoom)
    west, north = int(col) * span - HALF_WORLD_M, HALF_WORLD_M - int(row) * span
    return picture_reply(path, "EPSG:3857", (west, north - span, west + span, north), **options)


def serve_file(server, path):
    server.routes[f"/files/{re.escape(path.name)}"] = lambda request: file_reply(request, path)
    return f"{server.url}/files/{path.name}"


def serve_xyz(server, path, **options):
    server.routes[r"/xyz/(\d+)/(\d+)/(\d+)"] = lambda _, *tile: xyz_reply(path, *tile, **options)
    return f"{server.url}/xyz/{{z}}/{{x}}/{{y}}"


def fail_a_third(server, reply):
    answer = server.answer

    def patchy(request):
        col, row = map(int, request.path.split("/")[-2:])
        return reply if (col + row) % 3 == 0 else answer(request)

    server.answer = patchy


def stac_item(path, href, day, collection="ortho", **properties):
    with rasterio.open(path) as file:
        geometry = transform_geom(file.crs, "EPSG:4326", shapely.box(*file.bounds))
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": path.stem,
        "collection": collection,
        "geometry": geometry,
        "properties": {"datetime": f"{day}T16:00:00Z", **properties},
        "links": [],
        "assets": {
            "thumbnail": {"href": f"{href}.jpg", "type": "image/jpeg", "roles": ["thumbnail"]},
            "image": {"href": href, "type": "image/tiff; application=geotiff", "roles": ["data"]},
        },
    }


def serve_stac(server, items, root="/stac/v1"):
    """Item search, which gives one item a page whatever the limit."""

    def search(request):
        box = shapely.box(*map(float, request.query["bbox"].split(",")))
        found = [
            item
            for item in items
            if item["collection"] in request.query.get("collections", item["collection"]).split(",")
            and shapely.geometry.shape(item["geometry"]).intersects(box)
        ]
        page = int(request.query.get("token", 0))
        following = f"{server.url}{root}/search?{urlencode(request.query | {'token': page + 1})}"
        links = [{"rel": "next", "href": following}] if page + 1 < len(found) else []
        features = found[page : page + 1]
        return json_reply({"type": "FeatureCollection", "features": features, "links": links})

    server.routes[f"{root}/search"] = search
    return f"stac+{server.url}{root}"


def serve_naip(server, paths_by_day, token_life=timedelta(hours=1)):
    """The Planetary Computer, whose files need the latest token. Returns the tokens issued."""
    issued, items = [], []

    def token(_):
        issued.append(f"se=later&sig=SECRET{len(issued)}")
        expiry = (datetime.now(UTC) + token_life).strftime("%Y-%m-%dT%H:%M:%SZ")
        return json_reply({"msft:expiry": expiry, "token": issued[-1]})

    def blob(request, name):
        if urlencode(request.query) not in issued:
            return 409, {}, b"PublicAccessNotPermitted"
        return file_reply(request, next(path for _, path in paths_by_day if path.name == name))

    for day, path in paths_by_day:
        href = f"{server.url}/blobs/{path.name}"
        items.append(stac_item(path, href, day, "naip", **{"naip:year": day[:4]}))
    serve_stac(server, items)
    server.routes |= {"/sas/v1/token/naip": token, "/blobs/(.+)": blob}
    return issued


def serve_wms(server, path, version, crs, layers=("ortho",), largest_px=4096):
    is_old = version == "1.1.1"
    tag = "SRS" if is_old else "CRS"
    root = "WMT_MS_Capabilities" if is_old else "WMS_Capabilities"
    namespace = "" if is_old else 'xmlns="http://www.opengis.net/wms"'
    link = f'<OnlineResource xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="{server.url}"/>'
    flags = 'queryable="true" opaque="true"'
    listed = "".join(f"<Layer {flags}><Name>{n}</Name><Title>{n}</Title></Layer>" for n in layers)
    capabilities = f"""<{root} version="{version}" {namespace}>
      <Service><Name>WMS</Name><Title>Test</Title>{link}
        <MaxWidth>{largest_px}</MaxWidth><MaxHeight>{largest_px}</MaxHeight></Service>
      <Capability><Request><GetMap><Format>image/png</Format><Format>image/jpeg</Format>
        <DCPType><HTTP><Get>{link}</Get></HTTP></DCPType></GetMap></Request>
        <Layer><Title>All</Title><{tag}>{crs}</{tag}>{listed}</Layer>
      </Capability></{root}>"""

    def wms(request):
        query = {name.upper(): value for name, value in request.query.items()}
        if query["REQUEST"] == "GetCapabilities":
            return 200, {"Content-Type": "text/xml"}, capabilities.encode()
        asked = query["VERSION"], query[tag], query["STYLES"]
        if asked != (version, crs, "") or int(query["WIDTH"]) > largest_px:
            return 200, {"Content-Type": "text/xml"}, b"<ServiceExceptionReport/>"
        box = [float(number) for number in query["BBOX"].split(",")]
        if crs == "EPSG:4326" and not is_old:
            box = [box[1], box[0], box[3], box[2]]
        return picture_reply(path, crs, box, int(query["WIDTH"]))

    server.routes["/ows"] = wms
    return f"{server.url}/ows?SERVICE=WMS"


def serve_wmts(server, path, *, is_restful, in_degrees):
    """Web Mercator, or the two-tile-wide grid in EPSG:4326 whose corner is latitude first."""
    code, corner = (
        ("4326", "90 -180") if in_degrees else ("3857", f"{-HALF_WORLD_M} {HALF_WORLD_M}")
    )
    matrices = "".join(
        f"""<TileMatrix><ows:Identifier>grid:{zoom}</ows:Identifier>
        <ScaleDenominator>{559082264.0287178 / 2 ** (zoom + in_degrees)}</ScaleDenominator>
        <TopLeftCorner>{corner}</TopLeftCorner><TileWidth>256</TileWidth><TileHeight>256</TileHeight>
        <MatrixWidth>{2 ** (zoom + in_degrees)}</MatrixWidth><MatrixHeight>{2**zoom}</MatrixHeight>
        </TileMatrix>"""
        for zoom in range(22)
    )
    template = (
        f"{server.url}/rest/{{Style}}/{{TileMatrixSet}}/{{TileMatrix}}/{{TileRow}}/{{TileCol}}"
    )
    resource = f'<ResourceURL format="image/jpeg" resourceType="tile" template="{template}"/>'
    capabilities = f"""<Capabilities xmlns="http://www.opengis.net/wmts/1.0" version="1.0.0"
      xmlns:ows="http://www.opengis.net/ows/1.1"><Contents>
      <Layer><ows:Identifier>ortho</ows:Identifier>
        <Style isDefault="true"><ows:Identifier>plain</ows:Identifier></Style>
        <Format>image/jpeg</Format>{resource * is_restful}
        <TileMatrixSetLink><TileMatrixSet>grid</TileMatrixSet></TileMatrixSetLink></Layer>
      <TileMatrixSet><ows:Identifier>grid</ows:Identifier>
        <ows:SupportedCRS>urn:ogc:def:crs:EPSG:6.18.3:{code}</ows:SupportedCRS>{matrices}
      </TileMatrixSet></Contents></Capabilities>"""

    def tile(_, zoom, row, col):
        if not in_degrees:
            return xyz_reply(path, zoom, col, row)
        span = 180 / 2 ** int(zoom)
        west, north = int(col) * span - 180, 90 - int(row) * span
        return picture_reply(path, "EPSG:4326", (west, north - span, west + span, north))

    def by_parameters(request):
        query = request.query
        if query.get("REQUEST") != "GetTile":
            return 200, {"Content-Type": "text/xml"}, capabilities.encode()
        named = [query[name] for name in ("SERVICE", "VERSION", "LAYER", "STYLE", "TILEMATRIXSET")]
        if named != ["WMTS", "1.0.0", "ortho", "plain", "grid"] or "FORMAT" not in query:
            return 400, {}, b"<ExceptionReport/>"
        zoom = query["TILEMATRIX"].removeprefix("grid:")
        return tile(request, zoom, query["TILEROW"], query["TILECOL"])

    entry = "/1.0.0/WMTSCapabilities.xml" if is_restful else "/wmts"
    server.routes |= {entry: by_parameters, r"/rest/plain/grid/grid:(\d+)/(\d+)/(\d+)": tile}
    return f"{server.url}{entry}"


def serve_bucket(server, paths_by_key, *, is_private):
    """S3 with path-style URLs, one key a page. Only the bucket itself tells its region."""
    region = {"x-amz-bucket-region": "eu-west-3"}

    def bucket(request, key):
        signature = request.query.get("X-Amz-Credential") or request.headers.get("Authorization")
        if is_private and not signature:
            return 403, {} if key else region, b"<Error><Code>AccessDenied</Code></Error>"
        if signature and "/eu-west-3/s3/" not in signature:
            return 400, {}, b"<Error><Code>AuthorizationQueryParametersError</Code></Error>"
        if key:
            return file_reply(request, paths_by_key[key]) if key in paths_by_key else (404, {}, b"")
        keys = [key for key in sorted(paths_by_key) if key.startswith(request.query["prefix"])]
        page = int(request.query.get("continuation-token", 0))
        listed = "".join(
            f"<Contents><Key>{quote_plus(k)}</Key></Contents>" for k in keys[page:][:1]
        )
        listed += "<EncodingType>url</EncodingType>"
        if page + 1 < len(keys):
            listed += "<IsTruncated>true</IsTruncated>"
            listed += f"<NextContinuationToken>{page + 1}</NextContinuationToken>"
        namespace = "http://s3.amazonaws.com/doc/2006-03-01/"
        return (
            200,
            region,
            f'<ListBucketResult xmlns="{namespace}">{listed}</ListBucketResult>'.encode(),
        )

    server.routes["/aerial/?(.*)"] = bucket
