"""A layer of an ArcGIS FeatureServer or MapServer: the area's features, with every field."""

import hashlib
import io
import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyogrio
import shapely

from pool_assets.addresses.open_data.download import Download, Page, fetch_page
from pool_assets.http.arcgis import ServiceUrl, crs_of, read_answer
from pool_assets.http.client import Client, Policy
from pool_assets.http.replies import RequestError
from pool_assets.http.urls import fill_variables, parameters_of, public_url, with_parameters
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Bounds
from pool_assets.project.progress import progress_bar
from pool_assets.vectors.limits import check_kept
from pool_assets.vectors.names import listed
from pool_assets.vectors.roles import role_named

# A county's server is small, and its staff use it too.
POLICY = Policy(requests_per_second=5, connections=1, retries=5, timeout_s=120)
_MOST_ROWS_A_PAGE = 2000
# Servers refuse a URL of over 2,048 characters, and a token takes some hundreds.
_IDS_A_PAGE = 120
_DIMENSIONS = {"Point": 0, "Multipoint": 0, "Polyline": 1, "Polygon": 2}
# What a URL copied from a query page may hold that would change or thin the answer.
_OWN_PARAMETERS = (
    *("objectIds", "outFields", "outSR", "outStatistics", "orderByFields", "maxAllowableOffset"),
    *("resultOffset", "resultRecordCount", "geometryPrecision", "quantizationParameters"),
    *("returnCountOnly", "returnIdsOnly", "returnExtentOnly", "returnDistinctValues"),
)


def download(source: str, role: str, bounds: Bounds, unfinished: Path) -> Download:
    label = public_url(source)
    service = ServiceUrl.parse(with_parameters(fill_variables(source), {}, _OWN_PARAMETERS))
    if service is None or service.kind == "image":
        raise InputError(
            f"{label} is not an ArcGIS layer, whose URL ends like /FeatureServer/0 or "
            "/MapServer/3. Download any other file first."
        )
    try:
        path, about = _choose_layer(service, role, label)
        query = _Query(service, path, about, bounds, unfinished)
        frame = query.read(label)
    except RequestError as error:
        raise error.about(label) from None
    except AttributeError, KeyError, TypeError, ValueError:
        raise RequestError("the reply is not an ArcGIS layer").about(label) from None
    edition = hashlib.sha256(pd.util.hash_pandas_object(frame.to_wkb(), index=False).to_numpy())
    terms = f"From {label}. Its publisher's terms apply, and some forbid commercial mailing lists."
    return Download(
        {role: frame}, edition.hexdigest()[:16], about.get("copyrightText") or "", terms
    )


def _choose_layer(service: ServiceUrl, role: str, label: str) -> tuple[str, Page]:
    """The layer in the URL, else the only one whose name and shapes fit the role."""
    client, number = Client(POLICY), service.layer
    if number is None:
        offered = client.fetch(service.at(f="json"), read_answer)["layers"]
        layers = [layer for layer in offered if not layer.get("subLayerIds")]
        named = [layer for layer in layers if _fits(layer, role)]
        if len(chosen := layers if len(layers) == 1 else named) != 1:
            names = [f"{layer['id']} {layer['name']}" for layer in layers]
            raise InputError(
                f"It is not clear which layer of {label} to read for '{role}': it has "
                f"{listed(names)}. End the URL in the layer's number."
            )
        number = chosen[0]["id"]
    about = client.fetch(service.at(f"/{number}", f="json"), read_answer)
    if not about.get("geometryType"):
        raise InputError(
            f"{label} is a {about['type'].lower()}, with no shapes of its own. Give the URL of a "
            "feature layer."
        )
    return f"/{number}/query", about


def _fits(layer: Page, role: str) -> bool:
    dimension = _DIMENSIONS.get(layer.get("geometryType", "").removeprefix("esriGeometry"))
    wanted = role_named(role)
    return wanted.names(layer["name"]) and dimension in (None, *wanted.dimensions)


class _Query:
    """Gathers the features in a box. They stay in the layer's own CRS, so no datum is lost."""

    def __init__(
        self, service: ServiceUrl, path: str, about: Page, bounds: Bounds, unfinished: Path
    ) -> None:
        self._about, self._unfinished = about, unfinished
        self._url = service.at(
            path,
            where=parameters_of(service.at()).get("where") or "1=1",
            geometry=",".join(f"{side:.6f}" for side in bounds),
            geometryType="esriGeometryEnvelope",
            inSR=4326,
            spatialRel="esriSpatialRelIntersects",
            f="json",
        )
        self._id = about.get("objectIdField") or next(
            (field["name"] for field in about["fields"] if field["type"] == "esriFieldTypeOID"), ""
        )
        self._reference = (about.get("extent") or {}).get("spatialReference", {})
        self._ids: set[int] = set()
        self._size_bytes = 0
        self._tables: list[pa.Table] = []
        self._shapes: list[shapely.Geometry] = []

    def read(self, label: str) -> gpd.GeoDataFrame:
        """Page by offset where the server can. What that misses is asked for by object ID."""
        count = self._ask(returnCountOnly="true")["count"]
        check_kept(label, count)
        size = min(self._about.get("maxRecordCount") or 500, _MOST_ROWS_A_PAGE)
        if (self._about.get("advancedQueryCapabilities") or {}).get("supportsPagination"):
            order = {"resultRecordCount": size, "orderByFields": self._id}
            self._take(label, [{"resultOffset": n, **order} for n in range(0, count, size)])
        if len(self._ids) != count:
            answer, step = self._ask(returnIdsOnly="true"), min(size, _IDS_A_PAGE)
            wanted, taken = set(answer["objectIds"] or ()), -1
            # A server may send fewer than were asked for, whatever limit it states.
            while (absent := sorted(wanted - self._ids)) and taken < (taken := len(self._ids)):
                groups = (absent[start : start + step] for start in range(0, len(absent), step))
                self._take(label, [{"objectIds": ",".join(map(str, ids))} for ids in groups])
            if absent or answer.get("exceededTransferLimit"):
                shutil.rmtree(self._unfinished, ignore_errors=True)
                raise RequestError(f"it sent {len(self._ids):,} of the area's {count:,} features")
        if not self._ids:
            return gpd.GeoDataFrame(geometry=[])
        table = pa.concat_tables(self._tables, promote_options="permissive")
        rows = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        frame = gpd.GeoDataFrame(rows, geometry=self._shapes, crs=crs_of(self._reference))
        return _as_shown(frame.sort_values(self._id), self._about["fields"])

    def _ask(self, **parameters: str) -> Page:
        return Client(POLICY).fetch(with_parameters(self._url, parameters), read_answer)

    def _take(self, label: str, selections: list[Page]) -> None:
        for selection in progress_bar(selections, self._about["name"], unit="page"):
            asked = {"outFields": "*", "returnGeometry": "true", **selection}
            url = with_parameters(self._url, {name: str(value) for name, value in asked.items()})
            page = fetch_page(url, read_answer, POLICY, self._unfinished)
            by_id = {feature["attributes"][self._id]: feature for feature in page["features"]}
            if new := [feature for number, feature in by_id.items() if number not in self._ids]:
                self._ids.update(by_id)
                self._reference = page.get("spatialReference") or self._reference
                self._tables.append(pa.Table.from_pylist([row["attributes"] for row in new]))
                self._shapes.extend(_shapes_of(new, self._about["geometryType"]))
                self._size_bytes += self._tables[-1].nbytes
                check_kept(label, len(self._ids), self._size_bytes)


def _shapes_of(features: list[Page], kind: str) -> Iterable[shapely.Geometry]:
    """GDAL sorts Esri's rings into shells and holes."""
    bare: list[Page] = [
        {"attributes": {}, "geometry": feature.get("geometry")} for feature in features
    ]
    content = json.dumps({"geometryType": kind, "fields": [], "features": bare}).encode()
    return shapely.from_wkb(pyogrio.raw.read(io.BytesIO(content))[2], on_invalid="fix")


def _as_shown(frame: gpd.GeoDataFrame, fields: list[Page]) -> gpd.GeoDataFrame:
    """Coded values in words, and names without the `GIS.PARCELS.` that a join puts in front."""
    for field in fields:
        if field["name"] in frame and (coded := (field.get("domain") or {}).get("codedValues")):
            # A description that only glosses its code, as in `92373 - Redlands`, is not the value.
            words = {
                str(entry["code"]): entry["name"]
                for entry in coded
                if not re.match(rf"{re.escape(str(entry['code']))}\b", entry["name"])
            }
            frame[field["name"]] = frame[field["name"]].astype("string").replace(words)
    short = pd.Series({name: name.rpartition(".")[2] for name in frame.columns})
    return frame.rename(columns=short[~short.str.lower().duplicated(keep=False)].to_dict())
