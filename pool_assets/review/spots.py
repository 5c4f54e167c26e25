"""Which verdicts and marks speak of the same spot of ground."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pool_assets.project.ground import Floats, earth_centred_m
from pool_assets.review.entries import DEFAULT_REACH_M, MAX_REACH_M

# Less than the distance between the centres of any two pools.
SAME_SPOT_M = 1.5
DISPUTED = "disputed"
_FIRMNESS = {"unsure": 0, "pool": 1, "not_pool": 1, "removed": 2}


def places_m(frame: pd.DataFrame) -> Floats:
    """Where the rows of a table with `lon` and `lat` are, for measuring between them."""
    return earth_centred_m(frame["lon"], frame["lat"])


def in_force(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Keep one of each spot's verdicts, which come oldest first.

    A later verdict replaces one that its reviewer gave or had seen. Of two given in ignorance of
    each other the firmer stands, and if they contradict each other the spot is disputed.
    """
    earlier, later = KDTree(places_m(verdicts)).query_pairs(SAME_SPOT_M, output_type="ndarray").T
    reviewer, verdict = verdicts["reviewer"].to_numpy(), verdicts["verdict"].to_numpy()
    seen = verdicts["seen_revision"].to_numpy()[later] >= verdicts["revision"].to_numpy()[earlier]
    kept = np.ones(len(verdicts), bool)
    kept[earlier[seen | (reviewer[earlier] == reviewer[later])]] = False

    rivals = kept[earlier] & kept[later]
    earlier, later = earlier[rivals], later[rivals]
    firmness = verdicts["verdict"].map(_FIRMNESS).to_numpy()
    kept[np.where(firmness[later] < firmness[earlier], later, earlier)] = False
    disputed = np.zeros(len(verdicts), bool)
    contrary = (firmness[earlier] == firmness[later]) & (verdict[earlier] != verdict[later])
    disputed[later[contrary]] = True
    return verdicts.assign(
        verdict=verdicts["verdict"].mask(disputed, "unsure"),
        reason=verdicts["reason"].mask(disputed, DISPUTED),
    )[kept].reset_index(drop=True)


def reach_for(size_m: float | None, nearest_other_m: float) -> float:
    """How far a verdict speaks: over its object, and never past halfway to another pool's mark.

    So a pool added beside a marked one is a second pool, whatever a later model makes of them.
    """
    over_object_m = min(max(DEFAULT_REACH_M, (size_m or 0) / 2), MAX_REACH_M)
    return max(min(over_object_m, nearest_other_m / 2), SAME_SPOT_M)
