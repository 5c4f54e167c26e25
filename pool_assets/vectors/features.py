"""GeoParquet, and the formats that GDAL reads."""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import geopandas as gpd
import pyarrow as pa
import pyarrow.compute as pc
import pyogrio

from pool_assets.project.errors import InputError
from pool_assets.project.ground import WGS84, Bounds, transformer
from pool_assets.vectors import limits
from pool_assets.vectors.encoding import text_encoding
from pool_assets.vectors.sources import JSON, Part
from pool_assets.vectors.streams import BATCH_ROWS, Request, Stream

_INDEXED = (".gpkg", ".shp", ".fgb", ".gdb")
# A small file is read whole, so that every row left out gets its true reason.
_INDEX_FROM_ROWS = 50_000
_LAST_STRAIGHT_TYPE = 7


@contextmanager
def open_gdal(part: Part, request: Request) -> Iterator[Stream]:
    options: dict[str, Any] = (
        {"DATE_AS_STRING": "YES"} if part.suffix in (".geojson", ".json") else {}
    )
    total_rows, header = None, None
    if part.suffix == ".shp" and not part.member:
        _check_whole_shapefile(part.path)
    if part.suffix in _INDEXED:
        info = pyogrio.read_info(part.gdal_path, layer=part.layer)
        if part.suffix == ".shp" and info["encoding"] != "UTF-8":
            options["encoding"] = _table_encoding(part)
            info = pyogrio.read_info(part.gdal_path, encoding=options["encoding"])
        total_rows, header = info["features"], list(info["fields"])
        options["columns"] = request.select(header)
        options["return_fids"] = True
        if request.bounds and info["crs"] and total_rows > _INDEX_FROM_ROWS:
            options["bbox"] = _bounds_in(info["crs"], request.bounds)
    with pyogrio.open_arrow(
        part.gdal_path, layer=part.layer, batch_size=BATCH_ROWS, use_pyarrow=True, **options
    ) as (meta, reader):
        header = header or list(meta["fields"])
        limits.check_columns(part.label, len(header))
        geometry = (meta["geometry_name"] or "wkb_geometry") if meta["geometry_type"] else None
        order = reader.schema.names[0] if "return_fids" in options else None
        kept = [*request.select(header), *filter(None, [geometry, order])]
        batches = (_checked_text(pa.table(batch).select(kept), part) for batch in reader)
        if geometry and order and part.suffix != ".shp":
            batches = (_straightened(batch, geometry, order, part) for batch in batches)
        # GDAL calls any GeoJSON without a CRS WGS 84, whatever its numbers are.
        crs = None if part.suffix in JSON and meta["crs"] == WGS84 else meta["crs"]
        yield Stream(header, batches, geometry, crs, total_rows, order)


def _table_encoding(shapefile: Part) -> str:
    """For a Shapefile whose `.cpg` is missing, or says something that GDAL does not know."""
    table = shapefile.side_file(".dbf")
    if table is None:
        return "UTF-8"
    with table.open() as file:
        header_bytes = int.from_bytes(file.read(10)[8:], "little")
        file.read(max(header_bytes - 10, 0))
        return "CP1252" if text_encoding(file) == "cp1252" else "UTF-8"


def _check_whole_shapefile(path: Path) -> None:
    """GDAL gives the rows that are left of a part that was cut short, and no error."""
    for file in filter(Path.exists, (path, path.with_suffix(".dbf"))):
        with file.open("rb") as opened:
            start = opened.read(28).ljust(28)
        rows, header_bytes, row_bytes = struct.unpack_from("<IHH", start, 4)
        stated = 2 * int.from_bytes(start[24:]) if file == path else header_bytes + rows * row_bytes
        if file.stat().st_size < stated:
            raise EOFError(f"{file.name} should have {stated:,} bytes")


def _checked_text(batch: pa.Table, part: Part) -> pa.Table:
    # A GeoJSON property that is sometimes a number and sometimes text is typed as JSON.
    plain = [
        (field.name, getattr(field.type, "storage_type", field.type)) for field in batch.schema
    ]
    batch = batch.cast(pa.schema(plain))
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError(
            f"{part.label} holds text that is not UTF-8. Export it again with that encoding."
        ) from None
    return batch


def _straightened(batch: pa.Table, geometry: str, row_id: str, part: Part) -> pa.Table:
    """County parcels often have true arcs, which only GDAL's row reader turns into segments."""
    starts = pc.binary_slice(batch[geometry], 0, 5)
    curved_starts = [
        start
        for start in pc.unique(starts).drop_null().to_pylist()
        if int.from_bytes(start[1:], "little" if start[0] else "big") % 1000 > _LAST_STRAIGHT_TYPE
    ]
    if not curved_starts:
        return batch
    curved = pc.is_in(starts, pa.array(curved_starts)).combine_chunks()
    ids = batch[row_id].filter(curved).to_numpy()
    straight = pyogrio.raw.read(part.gdal_path, part.layer, columns=[], fids=ids)[2]
    shapes = pc.replace_with_mask(batch[geometry], curved, pa.array(straight, pa.binary()))
    return batch.drop_columns(geometry).append_column(geometry, shapes)


@contextmanager
def open_parquet(part: Part, request: Request) -> Iterator[Stream]:
    import pyarrow.dataset

    if part.member:
        raise InputError(f"{part.label} is Parquet inside an archive. Unpack it first.")
    dataset = pyarrow.dataset.dataset(part.path, format="parquet")
    names = dataset.schema.names
    limits.check_columns(part.label, len(names))
    geo = json.loads((dataset.schema.metadata or {}).get(b"geo", "{}"))
    geometry = geo.get("primary_column")
    described = geo.get("columns", {}).get(geometry, {})
    crs = json.dumps(crs) if isinstance(crs := described.get("crs"), dict) else crs
    has_boxes = "bbox" in names and pa.types.is_struct(dataset.schema.field("bbox").type)
    header = [name for name in names if name != geometry and not (has_boxes and name == "bbox")]
    batches = dataset.to_batches(
        columns=[*request.select(header), *filter(None, [geometry])],
        filter=box_filter(_bounds_in(crs, request.bounds))
        if has_boxes and request.bounds
        else None,
        batch_size=BATCH_ROWS,
        batch_readahead=1,
        fragment_readahead=1,
        use_threads=False,
    )
    encoding = described.get("encoding", "WKB")
    tables = (_with_wkb(pa.table(batch), geometry, encoding) for batch in batches)
    yield Stream(header, tables, geometry, crs, dataset.count_rows())


def box_filter(bounds: Bounds) -> pc.Expression:
    """Rows whose GeoParquet `bbox` meets the bounds. Row groups elsewhere are never read."""
    west, south, east, north = bounds
    return (
        (pc.field("bbox", "xmin") <= east)
        & (pc.field("bbox", "xmax") >= west)
        & (pc.field("bbox", "ymin") <= north)
        & (pc.field("bbox", "ymax") >= south)
    )


def _with_wkb(batch: pa.Table, geometry: str, encoding: str) -> pa.Table:
    if encoding == "WKB" or not len(batch):
        return batch
    tag = {"ARROW:extension:name": f"geoarrow.{encoding}"}
    schema = pa.schema([batch.field(geometry).with_metadata(tag)])
    shapes = gpd.GeoDataFrame.from_arrow(pa.table([batch[geometry]], schema=schema)).geometry
    return batch.drop_columns(geometry).append_column(geometry, pa.array(shapes.to_wkb()))


def _bounds_in(crs: Any, bounds: Bounds) -> Bounds:
    return transformer(WGS84, crs or WGS84).transform_bounds(*bounds, densify_pts=21)
