"""A loopback stand-in for an ArcGIS feature service, written from the REST API's reference."""

import json
from dataclasses import dataclass, field
from urllib.parse import urlencode

import geopandas as gpd
import shapely

from pool_assets_tests.imagery.arcgis import esri_error
from pool_assets_tests.imagery.servers import json_reply

ROOT = "/arcgis/rest/services/Land/FeatureServer"
STATE_PLANE = {"wkid": 102645, "latestWkid": 2229}


def esri_shape(shape):
    if shape.geom_type == "Point":
        return {"x": shape.x, "y": shape.y}
    # Shells run clockwise and holes the other way, all in one list.
    polygons = shapely.get_parts(shapely.orient_polygons(shape, exterior_cw=True))
    return {"rings": [list(ring.coords) for ring in shapely.get_rings(polygons)]}


@dataclass
class FeatureLayer:
    """`true_limit` may be below the stated one. A layer with no pagination refuses an offset."""

    name: str
    frame: gpd.GeoDataFrame
    has_pagination: bool = True
    stated_limit: int = 40
    true_limit: int = 40
    domains: dict = field(default_factory=dict)

    @property
    def kind(self):
        is_points = self.frame.geom_type.iloc[0] == "Point"
        return "esriGeometryPoint" if is_points else "esriGeometryPolygon"

    def describe(self):
        fields = [{"name": "OBJECTID", "type": "esriFieldTypeOID"}]
        for name in self.frame.columns.drop("geometry"):
            coded = [{"code": c, "name": n} for c, n in self.domains.get(name, {}).items()]
            domain = {"type": "codedValue", "codedValues": coded} if coded else None
            fields.append({"name": name, "type": "esriFieldTypeString", "domain": domain})
        return {
            "name": self.name,
            "type": "Feature Layer",
            "geometryType": self.kind,
            "copyrightText": "Example County GIS",
            "extent": {"spatialReference": STATE_PLANE},
            "fields": fields,
            "maxRecordCount": self.stated_limit,
            "advancedQueryCapabilities": {"supportsPagination": self.has_pagination},
        }

    def query(self, asked):
        if len(urlencode(asked)) > 2048:
            return 404, {}, b""
        box = shapely.box(*map(float, asked["geometry"].split(",")))
        rows = self.frame.assign(OBJECTID=self.frame.index * 3 + 1_000_000)
        rows = rows[rows.to_crs(int(asked.get("inSR", 2229))).intersects(box)].to_crs(2229)
        if asked["where"] != "1=1":
            rows = rows.query(asked["where"].replace("=", "=="))
        if "objectIds" in asked:
            rows = rows[rows["OBJECTID"].isin(map(int, asked["objectIds"].split(",")))]
        if asked.get("returnCountOnly") == "true":
            return json_reply({"count": len(rows)})
        if asked.get("returnIdsOnly") == "true":
            ids = rows["OBJECTID"].tolist()[::-1] or None
            return json_reply({"objectIdFieldName": "OBJECTID", "objectIds": ids})
        if "resultOffset" in asked and not self.has_pagination:
            return esri_error(400, "Pagination is not supported.")
        rows = rows if "orderByFields" in asked else rows.sample(frac=1, random_state=len(rows))
        rest = rows[int(asked.get("resultOffset", 0)) :]
        page = rest[: min(int(asked.get("resultRecordCount", 10**6)), self.true_limit)]
        records = json.loads(page.drop(columns="geometry").to_json(orient="records"))
        features = [
            {"attributes": record, "geometry": esri_shape(shape)}
            for record, shape in zip(records, page.geometry, strict=True)
        ]
        more = {"exceededTransferLimit": True} if len(page) < len(rest) else {}
        header = {"geometryType": self.kind, "spatialReference": STATE_PLANE}
        return json_reply({**header, "features": features, **more})


def serve_features(server, *layers, token=None):
    def answer(request, number, is_query):
        if request.query.get("f") != "json":
            return 200, {"Content-Type": "text/html"}, b"<html>ArcGIS REST Services Directory"
        if token and request.query.get("token") != token:
            return esri_error(499, "Token Required")
        if number is None:
            listed = [
                {"id": n, "name": layer.name, "geometryType": layer.kind}
                for n, layer in enumerate(layers)
            ]
            return json_reply({"layers": listed})
        if int(number) >= len(layers):
            return esri_error(400, "Invalid URL")
        layer = layers[int(number)]
        return layer.query(request.query) if is_query else json_reply(layer.describe())

    server.routes[rf"{ROOT}(?:/(\d+))?(/query)?"] = answer
    return server.url + ROOT
