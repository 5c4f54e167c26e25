"""Loopback stand-ins for ArcGIS image and map services, written from the REST API's reference."""

import rasterio
from rasterio.warp import transform_bounds

from pool_assets_tests.imagery.servers import HALF_WORLD_M, json_reply, picture_reply

# Each CRS's reference, ArcGIS's default corner for its cache, and the pixel of level 0.
SCHEMES = {
    3857: ({"wkid": 102100, "latestWkid": 3857}, (-HALF_WORLD_M, HALF_WORLD_M), 156543.033928),
    2229: ({"wkid": 102645, "latestWkid": 2229}, (-117608900, 38151000), 0.9 * 2**19),
    4326: ({"wkid": 4326}, (-400, 400), 2.4e-6 * 2**19),
}


def esri_error(code, message):
    return json_reply({"error": {"code": code, "message": message, "details": []}})


def serve_arcgis(server, path, kind, epsg=3857, *, last_level=None, **stated):
    """With `last_level`, it has a cache, which lists more levels than it holds."""
    reference, (left, top), coarsest = SCHEMES[epsg]
    with rasterio.open(path) as file:
        box = transform_bounds(file.crs, epsg, *file.bounds)
    extent = dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    about = {"spatialReference": reference, "fullExtent": {**extent, "spatialReference": reference}}
    if kind == "MapServer":
        about["layers"] = [{"id": 0, "name": "Roads"}, {"id": 4, "name": "Ortho 2026"}]
    else:
        about |= {"pixelSizeX": coarsest / 2**21, "bandCount": 3, "pixelType": "U8"}
    if last_level:
        lods = [
            {"level": n, "resolution": coarsest / 2**n, "scale": 2 ** (29 - n)} for n in range(24)
        ]
        tiles = {"rows": 256, "cols": 256, "format": "JPEG", "origin": {"x": left, "y": top}}
        about |= {"tileInfo": {**tiles, "lods": lods}, "maxScale": 2 ** (29 - last_level)}

    def describe(request):
        is_json = request.query.get("f") == "json"
        return json_reply(about | stated) if is_json else (200, {}, b"<html>")

    def export(request):
        asked = request.query
        if asked["f"] != "image" or int(asked["imageSR"]) not in reference.values():
            return esri_error(400, "Unable to complete operation.")
        bounds = list(map(float, asked["bbox"].split(",")))
        is_inside = (
            box[0] < bounds[0] and bounds[2] < box[2] and box[1] < bounds[1] and bounds[3] < box[3]
        )
        suffix = ".png" if asked["format"] == "jpgpng" and not is_inside else ".jpg"
        return picture_reply(path, f"EPSG:{epsg}", bounds, int(asked["size"].split(",")[0]), suffix)

    def tile(_, level, row, col):
        if int(level) > last_level:
            return 404, {}, b""
        span = 256 * coarsest / 2 ** int(level)
        west, north = left + int(col) * span, top - int(row) * span
        return picture_reply(path, f"EPSG:{epsg}", (west, north - span, west + span, north))

    root = f"/arcgis/rest/services/Ortho/{kind}"
    server.routes |= {
        root: describe,
        f"{root}/{'export' if kind == 'MapServer' else 'exportImage'}": export,
        rf"{root}/(?:WMTS/)?tile/(?:.*/default028mm/)?(\d+)/(\d+)/(\d+)(?:\.png)?": tile,
    }
    return server.url + root


def serve_arcgis_wmts(server, path, epsg, metres_per_unit):
    """The cache's own levels, with scales by ArcGIS's arithmetic, beside a set that stops at 18."""
    url = serve_arcgis(server, path, "MapServer", epsg, last_level=21)

    def matrix_set(name, code, unit_m, levels):
        _, corner, coarsest = SCHEMES[code]
        corner = " ".join(map(str, corner[::-1] if code == 4326 else corner))
        matrices = "".join(
            f"""<TileMatrix><ows:Identifier>{n}</ows:Identifier><TopLeftCorner>{corner}</TopLeftCorner>
            <ScaleDenominator>{coarsest / 2**n * unit_m / 0.00028}</ScaleDenominator>
            <TileWidth>256</TileWidth><TileHeight>256</TileHeight>
            <MatrixWidth>{2 ** (n + 2)}</MatrixWidth><MatrixHeight>{2 ** (n + 2)}</MatrixHeight>
            </TileMatrix>"""
            for n in range(levels)
        )
        return f"""<TileMatrixSet><ows:Identifier>{name}</ows:Identifier>{matrices}
          <ows:SupportedCRS>urn:ogc:def:crs:EPSG::{code}</ows:SupportedCRS></TileMatrixSet>"""

    template = "WMTS/tile/1.0.0/Ortho/{Style}/{TileMatrixSet}/{TileMatrix}/{TileRow}/{TileCol}"
    capabilities = f"""<Capabilities xmlns="http://www.opengis.net/wmts/1.0" version="1.0.0"
      xmlns:ows="http://www.opengis.net/ows/1.1"><Contents>
      <Layer><ows:Identifier>Ortho</ows:Identifier>
        <ResourceURL format="image/jpgpng" resourceType="tile" template="{url}/{template}"/>
        <TileMatrixSetLink><TileMatrixSet>GoogleMapsCompatible</TileMatrixSet></TileMatrixSetLink>
        <TileMatrixSetLink><TileMatrixSet>default028mm</TileMatrixSet></TileMatrixSetLink></Layer>
      {matrix_set("default028mm", epsg, metres_per_unit, 22)}
      {matrix_set("GoogleMapsCompatible", 3857, 1, 19)}</Contents></Capabilities>"""
    server.routes[".*/WMTSCapabilities.xml"] = lambda _: (200, {}, capabilities.encode())
    return f"{url}/WMTS/1.0.0/WMTSCapabilities.xml"
