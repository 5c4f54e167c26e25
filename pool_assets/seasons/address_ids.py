"""Keeps an address record's ID when a fresh file moves it a little or spells it another way.

A record's own ID comes from its words and its place. Households and reviewers' choices go by
that ID, so each area remembers the IDs that it has given. It keeps hashes, and no address.
"""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.addresses.normalising import address_key
from pool_assets.project.errors import require_format
from pool_assets.project.files import atomic_file
from pool_assets.project.pairing import pair_nearest
from pool_assets.seasons.places import apart_by_key

FORMAT_VERSION = 1
# How far a record may move: with its address the same, and with only its number and unit the same.
_REACH_M = {"address": 60.0, "number": 5.0}


def lasting_ids(path: Path, records: gpd.GeoDataFrame) -> pd.Series:
    """An ID for each record: the one that `path` remembers for it, or else its own."""
    now = _sketch(records)
    known = pd.read_parquet(path) if path.exists() else now.iloc[:0]
    require_format(path, known.attrs.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    rows = pd.Index(known["own_id"]).get_indexer(now["own_id"])
    # A record that is back as it first was.
    first = pd.Index(known["address_id"]).get_indexer(now["own_id"])
    rows = np.where((rows < 0) & ~np.isin(first, rows), first, rows)
    for words, reach_m in _REACH_M.items():
        waiting, free = np.flatnonzero(rows < 0), np.setdiff1d(np.arange(len(known)), rows)
        if len(waiting) and len(free):
            found = _pair(now.iloc[waiting], known.iloc[free], words, reach_m)
            rows[waiting] = np.append(free, -1)[found]

    ids = now["own_id"].to_numpy(object, copy=True)
    ids[rows >= 0] = known["address_id"].to_numpy(object)[rows[rows >= 0]]
    # A new record's own ID can be one that another has kept. Reversed, it is as good as random.
    taken = (rows < 0) & (first >= 0)
    ids[taken] = [name[::-1] for name in ids[taken]]
    now["address_id"] = pd.Series(ids, dtype=str)
    absent = known.drop(rows[rows >= 0])
    remembered = pd.concat([now, absent[~absent["address_id"].isin(ids[taken])]], ignore_index=True)
    remembered.attrs = {"format_version": FORMAT_VERSION}
    with atomic_file(path) as scratch:
        remembered.to_parquet(scratch, index=False)
    return now["address_id"].set_axis(records.index)


def _sketch(records: gpd.GeoDataFrame) -> pd.DataFrame:
    number, street, unit = records["number"], records["street"], records["unit"]
    keys = {
        "address": address_key(number, street, unit),
        "number": address_key(number, street.where(number == "", ""), unit),
    }
    return pd.DataFrame(
        {
            "own_id": records["address_id"],
            "address_id": records["address_id"],
            "lon": records.geometry.x,
            "lat": records.geometry.y,
            **{name: pd.util.hash_pandas_object(key, index=False) for name, key in keys.items()},
        }
    ).reset_index(drop=True)


def _pair(now: pd.DataFrame, known: pd.DataFrame, words: str, reach_m: float) -> np.ndarray:
    both = pd.concat([now, known])
    points_m = apart_by_key(both, both[words], reach_m)
    return pair_nearest(points_m[: len(now)], points_m[len(now) :], reach_m)
