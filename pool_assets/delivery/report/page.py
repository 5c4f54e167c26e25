"""Fills the report's template."""

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pool_assets.delivery.columns import PARTS
from pool_assets.delivery.report.pictures import SHEET_COLUMNS, View, cut_pictures, draw_overviews

_FOLDER = Path(__file__).parent
_SCRIPTS = ("data.js", "streets.js", "map.js", "list.js", "main.js")
_HOME_COLUMNS = ["pool_count", "pool_homes_nearby", "missing_parts", "change"]
_POOL_COLUMNS = [
    *PARTS, "destination", "pool_id", "household_id", "lon", "lat", "link_confidence",
    "review_reason", "runner_up_address", "property_type", "area_m2", "confirmed",
]  # fmt: skip
_OUTLINE_DEG = 1e-5


def write_report(
    path: Path,
    tables: Mapping[str, pd.DataFrame],
    shapes: Mapping[str, gpd.GeoDataFrame],
    views: Sequence[View],
    streets: gpd.GeoDataFrame | None,
    manifest: Mapping[str, Any],
) -> None:
    pools = _pools_with_homes(tables["pools"], tables["homes"])
    pictures = cut_pictures(tables["pools"], views)
    coverage = shapes["coverage"]
    data = {
        "pools": {name: _packed(pools[name]) for name in pools} | {"slot": pictures.slots.tolist()},
        "pictures": {"side": pictures.side_px, "pixelM": pictures.pixel_m, "across": SHEET_COLUMNS},
        "overviews": draw_overviews(views),
        "bounds": shapes["boundary"].total_bounds.tolist(),
        "boundary": _rings(shapes["boundary"]),
        "notCovered": _rings(coverage[coverage["state"] != "covered"]),
        "addressGaps": _rings(shapes["address_gaps"]),
        "streets": [] if streets is None else _street_lines(streets, shapes["boundary"]),
        "nearbyM": manifest["nearby_m"],
        "compared": manifest["previous"] is not None,
    }
    script = "\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    page = _template().generate(
        **manifest,
        data=data,
        sheets=pictures.sheets,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(page)


@cache
def _template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"count": "{:,}".format, "percent": _percent, "km2": _km2}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates.get_template("report.html")


def _pools_with_homes(pools: pd.DataFrame, homes: pd.DataFrame) -> pd.DataFrame:
    """A household's own columns go on its surest pool, and are empty on its others."""
    own = homes.set_index("pool_id")[_HOME_COLUMNS]
    return pools.filter(_POOL_COLUMNS).join(own, on="pool_id").round({"lon": 6, "lat": 6})


def _packed(column: pd.Series) -> Any:
    """A list, or for a column with many repeats its values and their positions."""
    codes, values = pd.factorize(column)
    if len(values) * 2 > len(column) and (codes >= 0).all():
        return column.tolist()
    return {"values": values.tolist(), "codes": codes.tolist()}


def _rings(polygons: gpd.GeoDataFrame) -> list[list[float]]:
    parts = shapely.get_parts(shapely.simplify(polygons.geometry.to_numpy(), _OUTLINE_DEG))
    rings = shapely.get_rings(shapely.orient_polygons(parts))
    return [np.round(shapely.get_coordinates(ring), 6).ravel().tolist() for ring in rings]


def _street_lines(streets: gpd.GeoDataFrame, boundary: gpd.GeoDataFrame) -> list[list[Any]]:
    """For each named line, its name and then its steps in 100,000ths of a degree."""
    streets = streets[streets["name"] != ""]
    near = shapely.clip_by_rect(streets.geometry.to_numpy(), *boundary.total_bounds)
    lines, row = shapely.get_parts(shapely.simplify(near, 3 * _OUTLINE_DEG), return_index=True)
    points = np.round(shapely.get_coordinates(lines) / _OUTLINE_DEG).astype(int)
    steps = np.diff(points, axis=0, prepend=0).ravel().tolist()
    ends = (2 * np.cumsum(shapely.get_num_coordinates(lines))).tolist()
    names = streets["name"].to_numpy()[row]
    spans = pairwise([0, *ends])
    return [[name, *steps[start:end]] for name, (start, end) in zip(names, spans, strict=True)]


def _percent(share: float) -> str:
    """No rounding turns a little into none, or nearly all into all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.99 < share < 1:
        return f"{math.floor(share * 1000) / 10}%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _km2(area: float) -> str:
    return f"{area:,.0f} km²" if area >= 100 else f"{area:.3g} km²"
