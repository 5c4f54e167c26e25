"""OpenStreetMap's tagged shapes as addresses, buildings and streets."""

from collections.abc import Iterable, Iterator
from typing import Any

import geopandas as gpd
import shapely

from pool_assets.addresses.records import inner_points
from pool_assets.project.ground import WGS84
from pool_assets.vectors.limits import check_kept

CREDIT = "© OpenStreetMap contributors, under the Open Database Licence (ODbL)."
TERMS = (
    "https://www.openstreetmap.org/copyright\nhttps://opendatacommons.org/licenses/odbl/1-0/\n\n"
    "Credit OpenStreetMap wherever this data is used. A database derived from it that you use "
    "publicly must be offered under the same licence."
)
# Each part of an address, and the tags that may hold it.
_ADDRESS_TAGS = {
    "addr:housenumber": ("addr:housenumber", "addr:housename"),
    "addr:street": ("addr:street", "addr:place"),
    "addr:unit": ("addr:unit",),
    "addr:city": ("addr:city",),
    "addr:state": ("addr:state", "addr:province"),
    "addr:postcode": ("addr:postcode",),
}
_USE_TAGS = ("amenity", "tourism", "leisure")
_UNBUILT = ("proposed", "construction", "abandoned", "razed", "no")
_AUSTRALIA = shapely.box(112, -44, 154, -10)
# A name such as `way/12`, its tags, and its point, lines or polygons.
Element = tuple[str, dict[str, str], shapely.Geometry]


def osm_layers(elements: Iterable[Element]) -> dict[str, gpd.GeoDataFrame]:
    """An element may come more than once."""
    rows: dict[str, dict[str, dict]] = {"addresses": {}, "buildings": {}, "streets": {}}
    for name, tags, shape in elements:
        for role, row in _rows(name, tags, shape):
            rows[role][name] = {"osm_id": name, **row}
            check_kept(f"OpenStreetMap's {role} layer", len(rows[role]))
    layers = {
        role: gpd.GeoDataFrame([found[name] for name in sorted(found)], crs=WGS84)
        for role, found in rows.items()
        if found
    }
    if "addresses" in layers:
        layers["addresses"] = _as_points(layers["addresses"])
    return layers


def _rows(
    name: str, tags: dict[str, str], shape: shapely.Geometry
) -> Iterator[tuple[str, dict[str, Any]]]:
    if shape.is_empty:
        return
    dimensions = shapely.get_dimensions(shape)
    is_road = name.startswith("way/") and tags.get("highway", "no") not in _UNBUILT
    if is_road and tags.get("area") != "yes" and dimensions == 1:
        yield "streets", {"name": tags.get("name"), "highway": tags["highway"], "geometry": shape}
        return
    if dimensions == 1 and not (area := shapely.build_area(shape)).is_empty:
        shape, dimensions = area, 2
    uses = [*map(tags.get, _USE_TAGS), "shop" * ("shop" in tags), tags.get("building")]
    use = next(filter(None, uses), "")
    if tags.get("building", "no") != "no" and dimensions == 2:
        yield "buildings", {"use": use, "geometry": shape}
    if "addr:housenumber" in tags or {"addr:housename", "addr:street"} <= tags.keys():
        address = {
            part: next(filter(None, map(tags.get, keys)), "")
            for part, keys in _ADDRESS_TAGS.items()
        }
        # Australian mail goes to the suburb. `addr:city` there is absent, or the whole metropolis.
        if "addr:suburb" in tags and _AUSTRALIA.intersects(shape):
            address["addr:city"] = tags["addr:suburb"]
        yield "addresses", {**address, "use": use, "geometry": shape}


def _as_points(addresses: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A door that repeats its building's address is not a second household."""
    shapes = addresses.geometry.to_numpy()
    text = addresses[list(_ADDRESS_TAGS)[:3]].to_numpy()
    outer, inner = addresses.sindex.query(shapes, predicate="intersects")
    dimensions = shapely.get_dimensions(shapes)
    same = (text[outer] == text[inner]).all(axis=1) & (dimensions[outer] > dimensions[inner])
    return addresses.set_geometry(inner_points(shapes), crs=WGS84).drop(index=inner[same])
