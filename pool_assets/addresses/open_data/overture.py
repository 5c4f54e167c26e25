"""Overture Maps: the release's index names the files, and only row groups in the area are read."""

import os
from collections import Counter

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from pool_assets.addresses.columns.names import recognise
from pool_assets.addresses.columns.parts import address_parts
from pool_assets.addresses.open_data.download import Download
from pool_assets.http.client import Client, Policy
from pool_assets.http.remote_file import RemoteFile, Seekable
from pool_assets.http.replies import RequestError
from pool_assets.project.errors import ServiceError
from pool_assets.project.ground import WGS84, Bounds
from pool_assets.project.progress import progress_bar
from pool_assets.vectors.features import box_filter
from pool_assets.vectors.limits import check_kept

URL_VARIABLE = "POOL_ASSETS_OVERTURE_URL"
PUBLIC_URL = "https://stac.overturemaps.org"
_CLIENT = Client(Policy(requests_per_second=50, connections=4, retries=6, timeout_s=60))
_TYPES = {"addresses": "address", "buildings": "building", "streets": "segment"}
_COLUMNS = {
    "addresses": "number street unit postcode postal_city address_levels sources",
    "buildings": "class subtype",
    "streets": "names.primary class subtype",
}
_CREDIT = (
    "Overture Maps Foundation, overturemaps.org. Buildings and streets: © OpenStreetMap "
    "contributors and others, under the ODbL. Each address keeps the licence of its source."
)
_TERMS = (
    "https://docs.overturemaps.org/attribution/\n\n"
    "Look up each address source below on that page before you mail anything. The US National "
    "Address Database (NAD) is not meant for mailing lists, and some states forbid that use.\n\n"
    "Address sources in this extract:\n"
)


def download(bounds: Bounds) -> Download:
    root = (os.environ.get(URL_VARIABLE) or PUBLIC_URL).rstrip("/")
    try:
        release = _CLIENT.request(f"{root}/catalog.json").json()["latest"]
        listing = _CLIENT.request(f"{root}/{release}/collections.parquet").content
        index = pq.read_table(pa.BufferReader(listing), columns=["assets", "bbox"])
        tables = {role: _read_type(index, role, bounds) for role in _TYPES}
        layers = {role: _layer(role, table) for role, table in tables.items() if table}
    except RequestError as error:
        raise ServiceError(f"Overture could not be downloaded: {error}. Try again later.") from None
    except (KeyError, OSError, pa.ArrowException) as error:
        raise ServiceError(
            f"Overture's catalogue or files are not laid out as expected ({str(error)[:200]}). "
            "Download GeoParquet with Overture's own tool, and give those files."
        ) from None
    sources = Counter(layers["addresses"]["source"] if "addresses" in layers else ())
    listed = "\n".join(f"  {source}: {count:,}" for source, count in sources.most_common())
    return Download(layers, release, _CREDIT, _TERMS + listed)


def _read_type(index: pa.Table, role: str, bounds: Bounds) -> pa.Table | None:
    urls = pc.struct_field(index["assets"], ["aws", "href"])
    files = index.append_column("url", urls).filter(
        pc.match_substring(urls, f"/type={_TYPES[role]}/")
    )
    if not len(files):
        raise KeyError(f"the index lists no {_TYPES[role]} files")
    tables, rows = [], 0
    for url in files.filter(box_filter(bounds))["url"].to_pylist():
        remote = RemoteFile.at(url, _CLIENT)
        content = pa.PythonFile(Seekable(remote.size, remote.read_range), "r")
        whole = ds.ParquetFileFormat().make_fragment(content)
        groups = [group.id for group in whole.subset(box_filter(bounds)).row_groups]
        file = pq.ParquetFile(content, metadata=whole.metadata, pre_buffer=True)
        columns = ["id", "geometry", "bbox", *_COLUMNS[role].split()]
        for group in progress_bar(groups, f"Overture {role}", unit="part"):
            table = file.read_row_group(group, columns, use_threads=False)
            tables.append(table.filter(box_filter(bounds)))
            rows += len(tables[-1])
            check_kept(f"Overture's {role} layer", rows)
    return pa.concat_tables(tables, promote_options="permissive") if rows else None


def _layer(role: str, table: pa.Table) -> gpd.GeoDataFrame:
    if role == "streets":
        table = table.filter(pc.field("subtype") == "road")
    frame = table.drop_columns("bbox").flatten().to_pandas()
    shapes = gpd.GeoSeries.from_wkb(frame.pop("geometry"), crs=WGS84)
    if role == "addresses":
        parts = address_parts(frame, recognise(list(frame.columns), role, {}))
        origins = pd.Series(map(_origin, table["sources"].to_pylist()), dtype="str")
        frame = parts.assign(id=frame["id"], source=origins)
    return gpd.GeoDataFrame(frame.rename(columns={"names.primary": "name"}), geometry=shapes)


def _origin(sources: list[dict] | None) -> str:
    first = sources[0] if sources else {}
    return f"{first.get('dataset') or 'unknown'} ({first.get('license') or 'licence not stated'})"
