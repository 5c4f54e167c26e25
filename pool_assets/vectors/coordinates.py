"""Where the rows of a table are: longitude and latitude, projected x and y, WKT or WKB."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from pool_assets.project.errors import InputError
from pool_assets.project.ground import Floats
from pool_assets.vectors.names import find_column, listed

# Degrees come first: the French BAN has both, and its x and y are projected.
_DEGREES = (
    ("lon", "longitude", "lng", "long", "longitud", "londd", "longdd", "lonwgs84"),
    ("lat", "latitude", "latitud", "latdd", "latwgs84"),
)
_PLANE = (
    ("x", "pointx", "xcoord", "xcoordinate", "coordx", "easting"),
    ("y", "pointy", "ycoord", "ycoordinate", "coordy", "northing"),
)
_SHAPES = ("wkt", "geometry", "geom", "thegeom", "wktgeom", "wkbgeometry", "shape")
POSITION_NAMES = (*_DEGREES[0], *_DEGREES[1], *_PLANE[0], *_PLANE[1], *_SHAPES)
POSITION_SETTINGS = ("lon", "lat", "geometry", "crs")

_DECIMAL = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:([.,' ])\d{3})(?:\1\d{3})*(?!\1)[.,]\d+")
_ANGLE = re.compile(
    r"([NSEW-]?) ?([\d.]+) ?°? ?(?:([\d.]+) ?['′’] ?)?(?:([\d.]+) ?(?:[\"″”]|''|′′) ?)?([NSEW]?)"
)


class NoPositionsError(InputError):
    """A table says nothing of where its rows are."""

    def __init__(self, label: str, header: Sequence[str]) -> None:
        super().__init__(label, header)
        self.label, self.header = label, header

    def __str__(self) -> str:
        return (
            f"{self.label} has no coordinates: its columns are {listed(self.header)}. Head two of "
            "them lon and lat, or map them in the area's settings: "
            'columns = { lon = "...", lat = "..." }.'
        )


def position_columns(
    header: Sequence[str], columns: Mapping[str, str], label: str
) -> tuple[tuple[str, ...], bool]:
    """The x and y columns or the one column of shapes, and whether they are named as degrees."""
    given = {k: find_column(header, [columns[k]]) for k in POSITION_SETTINGS if k in columns}
    if shapes := given.get("geometry"):
        return (shapes,), False
    for x_names, y_names in (_DEGREES, _PLANE):
        x = given.get("lon") or find_column(header, x_names)
        y = given.get("lat") or find_column(header, y_names)
        if x and y:
            return (x, y), x == find_column(header, _DEGREES[0])
    if shapes := find_column(header, _SHAPES):
        return (shapes,), False
    raise NoPositionsError(label, header)


def parse_numbers(column: pa.ChunkedArray) -> Floats:
    """Numbers however they are spelled, with NaN for the rest."""
    try:
        return np.array(pc.cast(column, pa.float64()).to_numpy(), float)
    except pa.ArrowInvalid:
        text = pc.replace_substring(pc.utf8_trim(column, " \t\xa0'"), ",", ".", max_replacements=1)
    plain = pc.fill_null(pc.match_substring_regex(text, _DECIMAL), False)
    numbers = np.array(pc.cast(pc.if_else(plain, text, None), pa.float64()).to_numpy(), float)
    odd = np.flatnonzero(~plain.to_numpy())
    numbers[odd] = [_odd_number(value or "") for value in column.take(odd).to_pylist()]
    return numbers


def _odd_number(text: str) -> float:
    """Thousands separators, typographic minus signs, and degrees, minutes and seconds."""
    text = " ".join(
        unicodedata.normalize("NFKC", text.replace("º", "°"))
        .upper()
        .replace("−", "-")
        .replace("–", "-")
        .split()
    )
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    if not (angle := _ANGLE.fullmatch(text.replace(",", "."))):
        return np.nan
    before, *parts, after = angle.groups()
    try:
        degrees = sum(float(part or 0) / 60**power for power, part in enumerate(parts))
    except ValueError:
        return np.nan
    return -degrees if {before, after} & {"-", "S", "W"} else degrees


def parse_shapes(column: pa.ChunkedArray) -> NDArray[np.object_]:
    """Geometries from WKB, hexadecimal WKB or WKT, with None for the rest."""
    values = column.to_numpy()
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return shapely.from_wkb(values, on_invalid="fix")
    shapes = shapely.from_wkt(values, on_invalid="fix")
    hexadecimal = pc.fill_null(pc.starts_with(column, "0"), False).to_numpy()
    shapes[hexadecimal] = shapely.from_wkb(values[hexadecimal], on_invalid="fix")
    return shapes
