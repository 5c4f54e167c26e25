"""Maps old IDs to new ones, where a household or a pool could not keep its ID."""

import numpy as np
import pandas as pd

from pool_assets.delivery.changes import same_address
from pool_assets.delivery.households import street_key
from pool_assets.delivery.store import Delivery
from pool_assets.seasons.alignment import Alignment, pair_across
from pool_assets.seasons.places import places_of

ID_CHANGES_NAME = "id_changes.csv"
_COLUMNS = ["column", "old_id", "new_id"]


def id_changes(homes: pd.DataFrame, pools: pd.DataFrame, baseline: Delivery | None) -> pd.DataFrame:
    """A row for each `household_id` and `pool_id` of the baseline that now goes by another."""
    if baseline is None:
        return pd.DataFrame(columns=_COLUMNS)
    old_pools = baseline.pools
    alignment = Alignment.between(places_of(old_pools), places_of(pools))
    lost, fresh = _unshared(old_pools, pools[["pool_id", "lon", "lat"]], "pool_id")
    found = pair_across(places_of(lost), places_of(fresh), alignment)
    rows = _rows(lost, fresh, found, "pool_id")

    homes = homes[["household_id", "key", "lon", "lat"]]
    lost, fresh = _unshared(baseline.homes, homes, "household_id")
    found = same_address(lost.assign(key=street_key(lost)), fresh)
    return pd.DataFrame([*_rows(lost, fresh, found, "household_id"), *rows], columns=_COLUMNS)


def _unshared(old: pd.DataFrame, new: pd.DataFrame, key: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    # `isin` would turn every ID into a Python object.
    old_ids, new_ids = pd.Index(old[key]), pd.Index(new[key])
    return old[new_ids.get_indexer(old_ids) < 0], new[old_ids.get_indexer(new_ids) < 0]


def _rows(old: pd.DataFrame, new: pd.DataFrame, found: np.ndarray, key: str) -> list[tuple]:
    pairs = zip(old[key][found >= 0], new[key].iloc[found[found >= 0]], strict=True)
    return [(key, *pair) for pair in pairs]
