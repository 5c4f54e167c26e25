"""Address records, whether they come from points, from polygons or from a table of lot keys."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from pool_assets.addresses.columns.names import Recognised
from pool_assets.addresses.columns.parts import field_text, owner_addresses
from pool_assets.addresses.identity import record_ids
from pool_assets.addresses.normalising import address_key
from pool_assets.addresses.text import NUMBER_AS_DATE, PARTS
from pool_assets.project.ground import WGS84, Floats, earth_centred_m

NO_TEXT = "no number and no street"
DATE_NUMBER = "a house number that a spreadsheet turned into a date"
REPEATED = "the same address at the same spot as an earlier row"
COLUMNS = ("address_id", *PARTS, "address_source", "parcel_key", "use", "geometry")
# Begins the keys that are ours. They stay out of outputs, where they would pass for the county's.
MADE_UP_KEY = "lot-"

_SAME_HOME_M = 150
# Two sources' points this close are on one house, whatever each calls it.
_SAME_ROOF_M = 5


def inner_points(shapes: NDArray[np.object_]) -> NDArray[np.object_]:
    """Points as they are, and a point on each other shape."""
    other = shapely.get_type_id(shapes) != shapely.GeometryType.POINT
    points = shapes.copy()
    points[other] = shapely.point_on_surface(shapes[other])
    return points


def is_date(numbers: pd.Series) -> pd.Series:
    return numbers.str.fullmatch(NUMBER_AS_DATE.pattern)


def people(frame: pd.DataFrame, found: Recognised) -> dict[str, pd.Series]:
    return {
        "owner_address": owner_addresses(frame, found),
        "addressee": field_text(frame, found, "addressee"),
    }


def make_records(
    frame: pd.DataFrame, found: Recognised, parts: pd.DataFrame, parcel_keys: pd.Series, source: str
) -> tuple[gpd.GeoDataFrame, dict[str, int]]:
    """A record for each row that has an address, and why the other rows were left out."""
    records = parts.assign(**people(frame, found))
    records["address_source"] = source
    records["parcel_key"] = parcel_keys
    records["use"] = field_text(frame, found, "use")
    points = inner_points(np.asarray(frame["geometry"].array))
    ids = record_ids(records[list(PARTS[:3])], shapely.get_x(points), shapely.get_y(points))
    records.insert(0, "address_id", ids)
    blank = (records["number"] == "") & (records["street"] == "")
    dated = is_date(records["number"])
    repeated = ids.duplicated() & ~blank & ~dated
    reasons = {NO_TEXT: blank, DATE_NUMBER: dated, REPEATED: repeated}
    records = gpd.GeoDataFrame(records, geometry=gpd.array.GeometryArray(points, crs=WGS84))
    left_out = {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
    return (records[~(blank | dated | repeated)] if left_out else records), left_out


def no_records() -> gpd.GeoDataFrame:
    texts = pd.DataFrame(columns=[*COLUMNS[:-1], "owner_address", "addressee"], dtype="str")
    return gpd.GeoDataFrame(texts, geometry=gpd.GeoSeries([], crs=WGS84))


def lot_keys(parcels: gpd.GeoDataFrame, found: Recognised) -> pd.Series:
    """The parcels' own keys, and one made from its place for each parcel that has none."""
    keys = field_text(parcels, found, "parcel_key")
    blank = (keys == "").to_numpy()
    points = inner_points(np.asarray(parcels.geometry.array)[blank])
    made = record_ids(parcels.loc[blank, []], shapely.get_x(points), shapely.get_y(points))
    return keys.mask(blank, MADE_UP_KEY + made) if blank.any() else keys


def add_missing(
    known: gpd.GeoDataFrame, offered: gpd.GeoDataFrame, polygons: gpd.GeoSeries
) -> gpd.GeoDataFrame:
    """Add the records of polygons that no known record lies in, is keyed to, or repeats nearby."""
    if known.empty or offered.empty:
        return offered if known.empty else known
    occupied = known.sindex.query(polygons.loc[offered.index], predicate="intersects")[0]
    wanted = ~offered["parcel_key"].isin(known["parcel_key"][known["parcel_key"] != ""])
    wanted.iloc[occupied] = False
    offered = offered[wanted]
    return pd.concat([known, offered[~repeats_nearby(known, offered)]], ignore_index=True)


def fill_gaps(
    known: gpd.GeoDataFrame, offered: gpd.GeoDataFrame, polygons: Sequence[gpd.GeoDataFrame]
) -> gpd.GeoDataFrame:
    """Add a less trusted source's other homes, and its postcodes and towns where they are missing.

    `polygons` are parcels and buildings. A known record that the source calls something else keeps
    its polygon and its spot to itself.
    """
    known, offered = known.reset_index(drop=True), offered.reset_index(drop=True)
    twin = _twins(offered, known)
    for name in (*PARTS[3:], "owner_address", "addressee"):
        theirs = offered[name].iloc[twin].set_axis(known.index)
        known[name] = known[name].mask((known[name] == "") & (twin >= 0), theirs)
    rivals = known[(twin < 0) & (known["number"] != "")]
    taken = _nearest(_places_m(rivals), _places_m(offered), _SAME_ROOF_M) >= 0
    for layer in polygons:
        occupied = layer.geometry.iloc[np.unique(layer.sindex.query(rivals.geometry, "within")[1])]
        taken[offered.sindex.query(occupied, "contains")[1]] = True
    same = _twins(known, offered)
    other_flat = (offered["unit"] != "") & (known["unit"].iloc[same] != "").to_numpy()
    new = np.where(same >= 0, other_flat & (_twins(known, offered, by_unit=True) < 0), ~taken)
    return pd.concat([known, offered[new]], ignore_index=True)


def repeats_nearby(known: gpd.GeoDataFrame, offered: gpd.GeoDataFrame) -> NDArray[np.bool_]:
    """Which offered records have the number and street of a known one close by."""
    return _twins(known, offered) >= 0


def _twins(known: gpd.GeoDataFrame, offered: gpd.GeoDataFrame, by_unit: bool = False) -> NDArray:
    """For each offered record, the place of the nearest known one of its address, or -1."""
    names = ["number", "street", "unit", "geometry"]
    both = pd.concat([known.filter(names), offered.filter(names)], ignore_index=True)
    unit = both["unit"] if by_unit else pd.Series("", both.index, dtype="str")
    key = address_key(both["number"], both["street"], unit).factorize()[0]
    # With the key as a fourth axis, only records of the same address can be near each other.
    places = np.column_stack([_places_m(both), key * 1e3])
    return _nearest(places[: len(known)], places[len(known) :], _SAME_HOME_M)


def _nearest(places: Floats, to: Floats, reach_m: float) -> NDArray:
    """For each of `to`, the row of the nearest place within reach, or -1."""
    from scipy.spatial import KDTree

    distances_m, rows = KDTree(places, balanced_tree=False).query(to, distance_upper_bound=reach_m)
    return np.where(np.isfinite(distances_m), rows, -1)


def _places_m(records: gpd.GeoDataFrame) -> Floats:
    return earth_centred_m(records.geometry.x, records.geometry.y)
