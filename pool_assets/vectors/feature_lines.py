"""GeoJSON with one feature a line, as OpenAddresses ships it.

GDAL takes some such files for a single feature, and has to parse a whole state to find a town.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from pool_assets.project.errors import InputError
from pool_assets.vectors import limits
from pool_assets.vectors.coordinates import parse_numbers
from pool_assets.vectors.encoding import text_lines
from pool_assets.vectors.sources import Part
from pool_assets.vectors.streams import OUTSIDE, Request, Stream

_BLOCK_LINES = 2_048
_NUMBER = r'\s*"?(?P<{}>[-+.\deE]+)"?\s*'
_POINT = (
    r'"geometry"\s*:\s*\{[^{}]*"coordinates"\s*:\s*\['
    f"{_NUMBER.format('x')},{_NUMBER.format('y')}"
)
_POINT_WKB = np.dtype([("order", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])
_PADDING = " \t\r\n\x1e"
_GEOMETRY = "geometry"


def is_line_delimited(part: Part) -> bool:
    with part.open() as file:
        first = file.read(limits.MEGABYTE).removeprefix(b"\xef\xbb\xbf").strip(_PADDING.encode())
    try:
        line, _next, *_ = first.splitlines()
        return json.loads(line).get("type") == "Feature"
    except (AttributeError, RecursionError, ValueError):
        return False


@contextmanager
def open_feature_lines(part: Part, request: Request) -> Iterator[Stream]:
    """The header grows as features with new properties are met."""
    header: list[str] = []
    with part.open() as file:
        batches = _batches(text_lines(file, "utf_8", part.label), header, part.label, request)
        first = next(batches)
        yield Stream(header, chain([first], batches), _GEOMETRY)


def _batches(
    remaining: Iterator[str], header: list[str], label: str, request: Request
) -> Iterator[pa.Table]:
    selected: list[str] = []
    while block := list(islice(remaining, _BLOCK_LINES)):
        lines = pc.utf8_trim(pa.chunked_array([block], pa.large_string()), _PADDING)
        lines = lines.filter(pc.not_equal(lines, ""))
        found = pc.extract_regex(lines, _POINT)
        x, y = (parse_numbers(pc.struct_field(found, axis)) for axis in "xy")
        if request.bounds and header:
            west, south, east, north = request.bounds
            away = ((x < west) | (x > east) | (y < south) | (y > north)) & (abs(x) <= 180)
            request.left_out[OUTSIDE] += int(away.sum())
            lines, x, y = lines.filter(~away), x[~away], y[~away]
        texts = lines.to_pylist()
        rows = _properties(texts, label)
        names = dict.fromkeys(chain.from_iterable(rows))
        if new := [name for name in names if name != _GEOMETRY and name not in header]:
            header += new
            limits.check_columns(label, len(header))
            selected = request.select(header)
        columns = {name: _text_column([row.get(name) for row in rows]) for name in selected}
        yield pa.table(columns | {_GEOMETRY: _wkb(texts, x, y)})


def _properties(lines: list[str], label: str) -> list[dict[str, Any]]:
    """Numbers stay text, so that a postcode or a long parcel key is kept as it was written."""
    try:
        features = json.loads(f"[{','.join(lines)}]", parse_int=str, parse_float=str)
        rows = [feature.get("properties") or {} for feature in features]
        if len(rows) == len(lines) and set(map(type, rows)) <= {dict}:
            return rows
    except (AttributeError, RecursionError, ValueError):
        if len(lines) > 1:
            return [row for line in lines for row in _properties([line], label)]
    raise InputError(
        f"{label} is damaged or cut short: a line that starts {lines[0][:80]!r} is not one "
        "GeoJSON feature. Export or download it again."
    )


def _text_column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except pa.ArrowTypeError:
        plain = (str, type(None))
        return pa.array([v if isinstance(v, plain) else json.dumps(v) for v in values], pa.string())


def _wkb(lines: list[str], x: np.ndarray, y: np.ndarray) -> pa.Array:
    points = np.ones(len(x), _POINT_WKB)
    points["x"], points["y"] = x, y
    shapes = points.view(f"V{_POINT_WKB.itemsize}").tolist()
    for row in np.flatnonzero(np.isnan(x + y)):
        shapes[row] = shapely.to_wkb(shapely.from_geojson(lines[row], on_invalid="ignore"))
    return pa.array(shapes, pa.binary())
