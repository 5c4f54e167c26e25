"""Fills the report's template."""

import math
import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pool_assets.delivery.report.pictures import Artwork, earlier_pictures
from pool_assets.delivery.report.rows import filters, packed_columns, report_rows
from pool_assets.delivery.report.search_words import search_words
from pool_assets.delivery.report.shapes import lines_between_addresses, rings, street_lines

_FOLDER = Path(__file__).parent
_LEAFLET = _FOLDER.parents[1] / "vendor" / "leaflet"
# Each follows those that it imports. They become one script, so top-level names must differ.
_MODULES = (
    "data", "pictures", "tabs", "words", "search", "ground", "streets", "map", "list",
    "card", "main",
)  # fmt: skip
_IMPORT_OR_EXPORT = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)


def write_report(
    path: Path,
    tables: Mapping[str, pd.DataFrame],
    shapes: Mapping[str, gpd.GeoDataFrame],
    artwork: Artwork,
    streets: gpd.GeoDataFrame | None,
    manifest: Mapping[str, Any],
    addresses: gpd.GeoDataFrame | None = None,
    changed: pd.DataFrame | None = None,
) -> None:
    """Without `streets`, the map names them from `addresses`, or else from the pools' addresses."""
    rows = report_rows(tables)
    columns = packed_columns(rows)
    coverage = shapes["coverage"]
    bounds = shapes["boundary"].total_bounds.tolist()
    roads = [] if streets is None else street_lines(streets, bounds)
    by_parcel = manifest["counts"]["parcels"] > 0 and not manifest["address_sources"]
    data = {
        "pools": columns,
        "filters": filters(rows),
        "bounds": bounds,
        "boundary": rings(shapes["boundary"]),
        "notCovered": rings(coverage[coverage["state"] != "covered"]),
        "addressGaps": [] if by_parcel else rings(shapes["address_gaps"]),
        "hasRoads": bool(roads),
        "streets": roads or lines_between_addresses(_points(addresses, tables["pools"]), bounds),
        "words": search_words(columns["street"]["values"]),
        "nearbyM": manifest["nearby_m"],
        "byParcel": by_parcel,
        "compared": manifest["previous"] is not None and not by_parcel,
    }
    template, code = _template(), _code()
    # Last, as other threads are still reading the imagery.
    flights = {"earlier": earlier_pictures(rows, changed), "latest": artwork.pictures(rows)}
    data["flights"] = {name: pictures.layout() for name, pictures in flights.items()}
    data["overviews"] = artwork.overviews()
    page = template.generate(**manifest, **code, data=data, flights=flights)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(page)


def _points(addresses: gpd.GeoDataFrame | None, pools: pd.DataFrame) -> pd.DataFrame:
    if addresses is None:
        return pools[["number", "street"]].assign(
            lon=pools["address_lon"], lat=pools["address_lat"]
        )
    points = addresses.geometry
    return addresses[["number", "street"]].assign(lon=points.x, lat=points.y)


def _code() -> dict[str, Any]:
    """The page's scripts, and the hashes by which its content security policy lets them run."""
    licence, leaflet, leaflet_css = (
        (_LEAFLET / name).read_text(encoding="utf-8")
        for name in ("LICENSE", "leaflet.js", "leaflet.css")
    )
    modules = "\n".join((_FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in _MODULES)
    scripts = {
        "text/javascript": f"/*\n{licence}*/\n{leaflet.partition('//# sourceMappingURL')[0]}",
        "module": _IMPORT_OR_EXPORT.sub("", modules),
    }
    hashes = [b64encode(sha256(script.encode()).digest()).decode() for script in scripts.values()]
    return {"scripts": scripts, "script_hashes": hashes, "leaflet_css": leaflet_css}


@cache
def _template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"count": "{:,}".format, "percent": _percent, "km2": _km2}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates.get_template("report.html")


def _percent(share: float) -> str:
    """No rounding turns a little into none, or nearly all into all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.99 < share < 1:
        return f"{math.floor(share * 1000) / 10}%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _km2(area: float) -> str:
    return f"{area:,.0f} km²" if area >= 100 else f"{area:.3g} km²"
