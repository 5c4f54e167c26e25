"""What the UI shows of a result: its figures, files, pictures, columns and first rows."""

import base64
from pathlib import Path
from typing import Any

import dagster as dg

from pool_assets.project.artefacts import Artefact

PREVIEW_ROWS = 5
# Google's terms limit how long its addresses are kept, and Dagster's history is for ever.
_NEVER_SHOWN = "google"


def result_metadata(result: Artefact, folder: Path, table: str) -> dict[str, Any]:
    metadata = {
        **{key: value for key, value in result.metadata.items() if key != "gates"},
        "seconds": result.seconds,
        "reused": result.reused,
        "folder": folder,
        **{page.stem: page for page in folder.glob("*.html")},
    }
    name, _, layer = table.partition(":")
    if (path := folder / (name if layer else f"{name}.parquet")).exists():
        metadata |= _table_metadata(path, layer)
    # A trained cycle's labels share their folder with its checkpoint, whose pictures these are.
    for picture in folder.glob("*.jpg") if result.asset != "labels" else ():
        encoded = base64.b64encode(picture.read_bytes()).decode()
        metadata[picture.stem] = dg.MetadataValue.md(f"![](data:image/jpeg;base64,{encoded})")
    return metadata


def _table_metadata(path: Path, layer: str) -> dict[str, Any]:
    import pyogrio
    import shapely
    from pyarrow import dataset

    if layer:
        count = pyogrio.read_info(path, layer)["features"]
        head = pyogrio.read_arrow(path, layer, read_geometry=False, max_features=PREVIEW_ROWS)[1]
    else:
        count, head = dataset.dataset(path).count_rows(), dataset.dataset(path).head(PREVIEW_ROWS)

    def cell(value: Any) -> str:
        if isinstance(value, bytes):
            return shapely.to_wkt(shapely.from_wkb(value), rounding_precision=6)[:60]
        return f"{value:.9g}" if isinstance(value, float) else "" if value is None else str(value)

    types = {field.name: str(field.type).removeprefix("large_") for field in head.schema}
    columns = [dg.TableColumn(n, t.replace("binary", "geometry")) for n, t in types.items()]
    rows = [
        dg.TableRecord({name: cell(value) for name, value in row.items()})
        for row in head.to_pylist()
        if row.get("address_source") != _NEVER_SHOWN
    ]
    return {
        "dagster/row_count": count,
        "dagster/column_schema": dg.TableSchema(columns),
        **({"first_rows": dg.MetadataValue.table(rows)} if rows else {}),
    }
