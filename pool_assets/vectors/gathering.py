"""From a stream's batches to one frame, held to the limits."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pool_assets.project.ground import WGS84
from pool_assets.project.progress import progress_bar
from pool_assets.vectors import limits
from pool_assets.vectors.coordinates import parse_numbers
from pool_assets.vectors.names import find_columns
from pool_assets.vectors.placing import Placer
from pool_assets.vectors.streams import OUTSIDE, Stream

Narrow = Callable[[gpd.GeoDataFrame, list[str]], Collection[str]]
_NARROW_FROM_BYTES = 64 * limits.MEGABYTE
_MEASUREMENTS = ("score", "size_m", "area_m2", "population")


@dataclass(frozen=True)
class Layer:
    """Rows in input order. `source` is a label without folders; `header` is every column."""

    frame: gpd.GeoDataFrame
    left_out: dict[str, int]
    repaired: int
    source: str
    header: list[str] = field(default_factory=list)


class Kept:
    """Batches gathered so far, held to the limits."""

    def __init__(self, label: str) -> None:
        self.label, self.rows, self.size_bytes = label, 0, 0
        self.batches: list[pa.Table] = []
        self._wanted: Collection[str | None] | None = None

    def keep_only(self, names: Collection[str | None]) -> None:
        earlier, self.batches, self.rows, self.size_bytes = self.batches, [], 0, 0
        self._wanted = names
        for batch in earlier:
            self.add(batch)

    def add(self, batch: pa.Table) -> None:
        if self._wanted is not None:
            batch = batch.select([name for name in batch.column_names if name in self._wanted])
        self.rows += len(batch)
        self.size_bytes += batch.nbytes
        limits.check_kept(self.label, self.rows, self.size_bytes)
        if len(batch) or not self.batches:
            self.batches.append(batch)

    def table(self, names: list[str]) -> pa.Table:
        if not self.batches:
            return pa.table({name: pa.array([], pa.string()) for name in names})
        filled = [batch for batch in self.batches if len(batch)] or self.batches
        return pa.concat_tables(filled, promote_options="permissive")


def gather(stream: Stream, placer: Placer, sample: bool, narrow: Narrow | None) -> Layer:
    if placer.within is None and not sample:
        limits.check_kept(placer.label, stream.total_rows or 0)
    kept, rows_read = Kept(placer.label), 0
    for batch in with_progress(stream, placer.label):
        rows_read += len(batch)
        kept.add(batch.filter(placer.place(batch)))
        if sample and kept.rows:
            break
        if narrow and kept.size_bytes > _NARROW_FROM_BYTES:
            frame = _with_shapes(kept.table(stream.header), placer.shapes(), stream, placer)
            kept.keep_only({*narrow(frame, stream.header), stream.order_column})
            narrow = None
    left_out = placer.left_out
    if placer.within is not None:
        left_out += Counter({OUTSIDE: (stream.total_rows or rows_read) - rows_read})
    placer.check_mostly_possible(kept.rows)
    table, shapes = kept.table(stream.header), placer.shapes()
    if stream.order_column and len(table):
        # A spatial index gives rows in its own order.
        order = pc.sort_indices(table[stream.order_column]).to_numpy()
        table, shapes = table.take(order), shapes[order]
    frame = _with_shapes(table, shapes, stream, placer)
    return Layer(frame, dict(+left_out), placer.repaired, placer.label, stream.header)


def _with_shapes(
    table: pa.Table, shapes: np.ndarray, stream: Stream, placer: Placer
) -> gpd.GeoDataFrame:
    spent = {stream.order_column, "geometry", placer.shape_column}
    table = table.select([name for name in table.column_names if name not in spent])
    frame = to_frame(table).reindex(pd.RangeIndex(len(shapes)))
    for name in find_columns(table.column_names, _MEASUREMENTS):
        if pa.types.is_string(table[name].type):
            frame[name] = parse_numbers(table[name])
    return gpd.GeoDataFrame(frame, geometry=gpd.array.GeometryArray(shapes, crs=WGS84))


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Missing text becomes "", and long whole numbers with gaps stay whole."""
    columns = [
        pc.fill_null(column, "") if column.type in (pa.string(), pa.large_string()) else column
        for column in table.columns
    ]
    table = pa.table(columns, names=table.column_names)
    has_gaps = any(column.null_count and column.type == pa.int64() for column in columns)
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get if has_gaps else None)


def with_progress(stream: Stream, label: str) -> Iterator[pa.Table]:
    with progress_bar(None, f"Reading {label}", unit=" rows") as bar:
        for batch in stream.batches:
            bar.update(len(batch))
            yield batch
