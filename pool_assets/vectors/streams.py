"""Any part of any file as a stream of Arrow tables, so that memory does not grow with the file."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from pool_assets.project.ground import Bounds
from pool_assets.vectors.names import find_columns

BATCH_ROWS = 65_536
OUTSIDE = "outside the area"


@dataclass(frozen=True)
class Request:
    """What the caller is after. A format may use it to skip work, and may give more."""

    names: Collection[str] = ()
    only_named: bool = False
    bounds: Bounds | None = None
    left_out: Counter[str] = field(default_factory=Counter)

    def select(self, header: Sequence[str]) -> list[str]:
        named = find_columns(header, self.names) if self.only_named else header
        return [column for column in header if column in named]


@dataclass(frozen=True)
class Stream:
    """`geometry_column` holds WKB. `total_rows` is known only where rows may go unread."""

    header: list[str]
    batches: Iterator[pa.Table]
    geometry_column: str | None = None
    crs: Any = None
    total_rows: int | None = None
    order_column: str | None = None
