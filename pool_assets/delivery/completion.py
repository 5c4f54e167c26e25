"""Fills the missing parts of addresses, and says which still cannot be mailed."""

from collections.abc import Mapping, Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

FILLABLE = ("city", "region", "postcode")


def fill_parts(addresses: pd.DataFrame, postcodes: gpd.GeoDataFrame | None) -> pd.DataFrame:
    """Fill blank parts from the polygons under `address_lon`, `address_lat`.

    Nothing is overwritten. A part stays blank where overlapping polygons disagree on it.
    """
    filled = addresses.assign(filled_parts="")
    if postcodes is None or postcodes.empty:
        return filled
    lacking = np.flatnonzero((addresses[list(FILLABLE)] == "").any(axis=1))
    points = shapely.points(addresses[["address_lon", "address_lat"]].to_numpy(float)[lacking])
    # The polygons do the asking, so that each is prepared once.
    polygon, point = shapely.STRtree(points).query(postcodes.geometry.array, predicate="intersects")
    taken = {}
    for part in FILLABLE:
        offers = pd.DataFrame({"row": lacking[point], "text": postcodes[part].to_numpy()[polygon]})
        offers = offers[offers["text"] != ""].drop_duplicates().drop_duplicates("row", keep=False)
        offered = offers.set_index("row")["text"].reindex(range(len(filled)), fill_value="")
        taken[part] = (filled[part] == "").to_numpy() & (offered != "").to_numpy()
        filled[part] = filled[part].mask(taken[part], offered.to_numpy()).astype(str)
    return filled.assign(filled_parts=_names_where(taken, filled.index))


def mark_mailable(addresses: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    blank = {part: (addresses[part] == "").to_numpy() for part in needed}
    missing = _names_where(blank, addresses.index)
    return addresses.assign(missing_parts=missing, mailable=(missing == "").to_numpy(bool))


def _names_where(flags: Mapping[str, np.ndarray], index: pd.Index) -> pd.Series:
    names = pd.Series("", index=index, dtype=str)
    for name, flag in flags.items():
        names = names.mask(flag, names + f" {name}")
    return names.str.lstrip()
