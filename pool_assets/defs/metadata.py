"""What the UI shows of a result."""

import base64
from pathlib import Path
from typing import Any

import dagster as dg

from pool_assets.pipeline.graph import Facts
from pool_assets.project.artefacts import Artefact

_PREVIEW_ROWS = 5
# Google's terms limit how long its addresses are kept, and Dagster's history is for ever.
_NEVER_SHOWN = "google"


def result_metadata(result: Artefact, folder: Path, table: str) -> Facts:
    """Its figures, with the pages, pictures and table that `folder` holds."""
    metadata = {key: value for key, value in result.metadata.items() if key != "gates"}
    metadata |= {"seconds": result.seconds, "reused": result.reused, "folder": folder}
    metadata |= {page.stem: page for page in folder.glob("*.html")}
    # A trained cycle's labels share their folder with its checkpoint, whose pictures these are.
    for picture in folder.glob("*.jpg") if result.asset != "labels" else ():
        encoded = base64.b64encode(picture.read_bytes()).decode()
        metadata[picture.stem] = dg.MetadataValue.md(f"![](data:image/jpeg;base64,{encoded})")
    return metadata | table_metadata(folder, table)


def table_metadata(folder: Path, table: str) -> Facts:
    """The row count, columns and first rows of a stage's `table`, if it wrote one."""
    import pyogrio
    from pyarrow import parquet

    name, _, layer = table.partition(":")
    if not (path := folder / (name if layer else f"{name}.parquet")).exists():
        return {}
    if layer:
        count = pyogrio.read_info(path, layer)["features"]
        head = pyogrio.read_arrow(path, layer, read_geometry=False, max_features=_PREVIEW_ROWS)[1]
    else:
        with parquet.ParquetFile(path) as file:
            count = file.metadata.num_rows
            head = next(file.iter_batches(_PREVIEW_ROWS), file.schema_arrow.empty_table())
    types = {
        column.name: str(column.type).removeprefix("large_").replace("binary", "geometry")
        for column in head.schema
    }
    rows = [
        dg.TableRecord({name: _cell(value) for name, value in row.items()})
        for row in head.to_pylist()
        if row.get("address_source") != _NEVER_SHOWN
    ]
    return {
        "dagster/row_count": count,
        "dagster/column_schema": dg.TableSchema.from_name_type_dict(types),
        **({"first_rows": dg.MetadataValue.table(rows)} if rows else {}),
    }


def _cell(value: Any) -> str:
    import shapely

    if isinstance(value, bytes):
        return shapely.to_wkt(shapely.from_wkb(value), rounding_precision=6)[:60]
    return f"{value:.9g}" if isinstance(value, float) else "" if value is None else str(value)
