"""Fills the missing parts of addresses, and says which still cannot be mailed."""

from collections.abc import Mapping, Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from pool_assets.project.ground import earth_centred_m

FILLABLE = ("city", "region", "postcode")
NEIGHBOURS, LEAST_NEIGHBOURS, NEIGHBOUR_M = 6, 2, 400.0


def fill_parts(
    addresses: pd.DataFrame,
    postcodes: gpd.GeoDataFrame | None,
    records: gpd.GeoDataFrame | None = None,
) -> pd.DataFrame:
    """Fill blank parts at `address_lon`, `address_lat`: from polygons, else from nearby records.

    Nothing is overwritten. A part stays blank where the polygons, or the records, disagree on it.
    """
    filled = addresses.reset_index(drop=True)
    taken = {}
    for part in FILLABLE:
        blank = (filled[part] == "") & filled["address_lon"].notna()
        if not blank.any():
            continue
        offered = _from_polygons(filled[blank], part, postcodes)
        # Polygons that disagree mark a border, where the neighbours prove nothing.
        rest = addresses.reset_index(drop=True)[blank].drop(offered.index)
        offered = pd.concat([offered, _from_neighbours(rest, part, records)])
        offered = offered.reindex(filled.index, fill_value="").astype(str)
        taken[part] = (offered != "").to_numpy()
        filled[part] = filled[part].mask(taken[part], offered)
    return filled.assign(filled_parts=_names_where(taken, filled.index)).set_axis(addresses.index)


def _from_polygons(rows: pd.DataFrame, part: str, polygons: gpd.GeoDataFrame | None) -> pd.Series:
    """The part for each row that lies in a polygon that has it, or "" if several disagree."""
    if polygons is None or rows.empty:
        return pd.Series(dtype=str)
    polygons = polygons[polygons[part] != ""]
    points = shapely.points(rows[["address_lon", "address_lat"]].to_numpy(float))
    # The polygons do the asking, so that each is prepared once.
    polygon, point = shapely.STRtree(points).query(polygons.geometry.array, predicate="intersects")
    offers = pd.Series(polygons[part].to_numpy()[polygon], dtype=str).groupby(rows.index[point])
    return offers.first().where(offers.nunique() == 1, "")


def _from_neighbours(rows: pd.DataFrame, part: str, records: gpd.GeoDataFrame | None) -> pd.Series:
    """What the nearest records that have the part all say, if they fit the row's other parts."""
    if records is None or rows.empty or (donors := records[records[part] != ""]).empty:
        return pd.Series(dtype=str)
    tree = KDTree(earth_centred_m(donors.geometry.x, donors.geometry.y), balanced_tree=False)
    places = earth_centred_m(rows["address_lon"], rows["address_lat"])
    distance_m, nearest = tree.query(places, NEIGHBOURS, distance_upper_bound=NEIGHBOUR_M)
    found = np.isfinite(distance_m)
    nearest = np.where(found, nearest, nearest[:, :1] % len(donors))
    agree = found.sum(axis=1) >= LEAST_NEIGHBOURS
    for name in FILLABLE:
        theirs = _comparable(donors[name].iloc[nearest.ravel()]).reshape(nearest.shape)
        ours = theirs[:, :1] if name == part else _comparable(rows[name])[:, None]
        agree &= ((theirs == ours) | (theirs == "") | (ours == "")).all(axis=1)
    offered = _without_plus_four(donors[part].iloc[nearest[:, 0]])
    return offered.set_axis(rows.index)[agree]


def _without_plus_four(texts: pd.Series) -> pd.Series:
    """A ZIP code's last four digits belong to a few houses only."""
    return texts.str.replace(r"^(\d{5})[- ]?\d{4}$", r"\1", regex=True)


def _comparable(texts: pd.Series) -> np.ndarray:
    return _without_plus_four(texts).str.lower().to_numpy(object)


def mark_mailable(addresses: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    """Counties write 0 or -1 for a lot that has no number yet."""
    blank = {part: addresses[part].str.fullmatch("0*|-1").to_numpy(bool) for part in needed}
    missing = _names_where(blank, addresses.index)
    return addresses.assign(missing_parts=missing, mailable=(missing == "").to_numpy(bool))


def _names_where(flags: Mapping[str, np.ndarray], index: pd.Index) -> pd.Series:
    names = pd.Series("", index=index, dtype=str)
    for name, flag in flags.items():
        names = names.mask(flag, names + f" {name}")
    return names.str.lstrip()
