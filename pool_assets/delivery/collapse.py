"""Stops a delivery that holds far less than the last one did on the same ground."""

from collections.abc import Mapping
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.delivery.changes import covered_ground
from pool_assets.delivery.gates import Gate
from pool_assets.delivery.households import REVIEWER_METHOD
from pool_assets.delivery.store import Delivery
from pool_assets.project.ground import FLIGHT_OFFSET_M
from pool_assets.seasons.places import is_near

# A smaller fall is a large share only of a list short enough to check by eye.
LEAST_FALL = 5
_POOLS, _HOMES, _MAILABLE, _RECORDS = "pools", "homes", "mailable homes", "usable addresses"


def collapse(
    pools: pd.DataFrame,
    homes: pd.DataFrame,
    ground: gpd.GeoDataFrame,
    previous: Delivery | None,
    *,
    address_points: tuple[pd.DataFrame | None, pd.DataFrame],
    rejected: pd.DataFrame | None,
    facts: Mapping[str, Any],
    max_fall_share: float,
) -> Gate:
    """`address_points` are the records' places then, if known, and now.

    What a suppression list or a reviewer took off the list has not fallen.
    """
    if previous is None:
        return Gate("collapse", True, True, "There is no earlier delivery to compare with.", {})
    both = shapely.intersection(covered_ground(ground), covered_ground(previous.coverage))
    shapely.prepare(both)

    def on_both(rows: pd.DataFrame) -> np.ndarray:
        return shapely.intersects_xy(both, rows["lon"].to_numpy(float), rows["lat"].to_numpy(float))

    by_reviewer = (pools["link_method"] == REVIEWER_METHOD) & (pools["destination"] != "homes")
    meant = pd.concat([pools[(pools["destination"] == "suppressed") | by_reviewer], rejected])

    def counts(pools: pd.DataFrame, homes: pd.DataFrame) -> dict[str, int]:
        taken_off = is_near(pools, meant, FLIGHT_OFFSET_M)
        households = pools["household_id"][on_both(pools) & ~taken_off]
        mailable = homes["mailable"][homes["household_id"].isin(households.unique())]
        return {_POOLS: len(households), _HOMES: len(mailable), _MAILABLE: int(mailable.sum())}

    before = counts(previous.pools, previous.homes)
    now = counts(pools, homes)
    if address_points[0] is not None:
        before[_RECORDS], now[_RECORDS] = (int(on_both(rows).sum()) for rows in address_points)
    figures = {
        f"{name.replace(' ', '_')}_{when}": count[name]
        for name in before
        for when, count in (("before", before), ("now", now))
    }
    fallen = [
        name
        for name in before
        if (fall := before[name] - now[name]) >= LEAST_FALL and fall > max_fall_share * before[name]
    ]
    if not fallen:
        message = f"Nothing has fallen by more than {max_fall_share:.0%} since the last delivery."
        return Gate("collapse", True, True, message, figures)
    falls = "; ".join(
        f"{name} fell from {before[name]:,} to {now[name]:,} ({1 - now[name] / before[name]:.0%})"
        for name in fallen
        if name != _MAILABLE or _HOMES not in fallen
    )
    message = (
        f"On the ground that this delivery and the last both cover, {falls}. "
        f"The limit is {max_fall_share:.0%}. {_likely_cause(fallen, previous.manifest, facts)}"
    )
    return Gate("collapse", False, True, message, figures)


def _likely_cause(fallen: list[str], before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    causes = []
    if _POOLS in fallen:
        [imagery], [old_imagery] = now["imagery"], before["imagery"]
        if imagery["identity"] != old_imagery["identity"]:
            causes.append(
                f"The imagery ({imagery['source']}) has changed: look for cloud, haze, snow, "
                "winter covers or wrong bands."
            )
        if now["models"] != before["models"]:
            causes.append(f"The model ({now['models'][0]['name']}) or its threshold has changed.")
        causes = causes or ["The likely cause is the detector's or the imagery's settings."]
    if _RECORDS in fallen or _POOLS not in fallen:
        files = {**before["inputs"], **now["inputs"]}
        files.pop("boundary", None)
        named = f" ({', '.join(dict.fromkeys(files.values()))})" if files else ""
        lost = "postcodes or towns" if fallen == [_MAILABLE] else "rows or columns"
        causes.append(
            f"The likely cause is the address data{named}: check that it is whole, and has not "
            f"lost {lost}."
        )
    return " ".join(causes)
