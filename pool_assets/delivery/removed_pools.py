"""The pools that were seen to be removed, whether or not they were ever on the list of homes."""

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.delivery.columns import PARTS
from pool_assets.delivery.households import SAME_HOME_M
from pool_assets.delivery.suppression import Suppression
from pool_assets.project.ground import SAME_POOL_M
from pool_assets.seasons.alignment import REACH_M
from pool_assets.seasons.places import is_near

_TEXT = [*PARTS, "household_id"]
_COLUMNS = [*_TEXT, "lon", "lat", "change_confidence"]


def removed_pools(
    dropped: pd.DataFrame,
    seen_gone: pd.DataFrame | None,
    pools: pd.DataFrame,
    records: gpd.GeoDataFrame | None,
    suppression: Suppression,
) -> pd.DataFrame:
    """Those of the `dropped` homes, then the register's others, which have no address."""
    of_homes = dropped.loc[dropped["pool_change"] == "removed", _COLUMNS]
    if seen_gone is None:
        return of_homes
    # A blank change is a removal before the last flight. A reviewer may have put a pool back.
    others = seen_gone[seen_gone["pool_change"] != ""]
    others = others[~is_near(others, pools, SAME_POOL_M) & ~is_near(others, of_homes, REACH_M)]
    if len(others) and len(suppression.entries):
        others = others[~_may_be_suppressed(others, pools, records, suppression)]
    others = others.assign(**dict.fromkeys(_TEXT, ""))[_COLUMNS]
    return pd.concat([of_homes, others], ignore_index=True)


def _may_be_suppressed(
    rows: pd.DataFrame,
    pools: pd.DataFrame,
    records: gpd.GeoDataFrame | None,
    suppression: Suppression,
) -> np.ndarray:
    """No pool is linked once it is gone, so any address nearby may be its own."""
    if records is None or records.empty:
        return np.ones(len(rows), bool)
    records = records.assign(lon=records.geometry.x, lat=records.geometry.y)
    near = records[is_near(records, rows, SAME_HOME_M)]
    hidden = pd.concat(
        [near[suppression.matches(near)], pools[pools["destination"] == "suppressed"]]
    )
    return is_near(rows, hidden, SAME_HOME_M)
