"""Gives a flight's reviewed pools their dates."""

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.seasons.comparison import BUILT, UNCHANGED
from pool_assets.seasons.flights import Flight
from pool_assets.seasons.history import HISTORY
from pool_assets.seasons.places import places
from pool_assets.seasons.register import Register, flights_until

_DATES = ["first_seen", "built_after"]


def dated_pools(
    pools: gpd.GeoDataFrame, register: Register, imagery: Imagery, spots: pd.DataFrame
) -> gpd.GeoDataFrame:
    """Pools with their IDs, each with its history as reviewers left it, which the register keeps.

    `spots` are the verdicts that were given on this flight.
    """
    where = {"lon": pools.geometry.x, "lat": pools.geometry.y}
    flight = Flight.of(pools, shapely.Polygon(), imagery)
    dates = pd.Series(flight.dates_at(places(**where)), pools.index)
    pools = pools.assign(imagery_date=dates, is_marked=pools["is_marked"].eq(True))
    pools["first_seen"] = pools["first_seen"].astype(object).fillna(dates)
    texts = ["imagery_date", *(name for name, blank in HISTORY.items() if blank == "")]
    pools = pools.fillna(HISTORY).astype(dict.fromkeys(texts, str))

    if past := flights_until(register.flights(), imagery.identity)[:-1]:
        sightings = [register.read("sightings", each.imagery) for each in past]
        listed = pd.concat(sightings).drop_duplicates("pool_id", keep="last").set_index("pool_id")
        was_listed = pools["pool_id"].isin(listed.index) & (pools["pool_change"] != BUILT)
        then = listed.loc[pools["pool_id"][was_listed], _DATES].set_axis(pools.index[was_listed])
        then = then[~_is_narrower(pools[was_listed], then)]
        pools.loc[then.index, _DATES] = then

        said = pools["verdict_id"].map(spots.set_index("verdict_id")["reason"])
        built, unchanged = said == BUILT, said == UNCHANGED
        pools.loc[built, "built_after"] = past[-1].date
        pools.loc[built, "first_seen"] = dates[built]
        pools.loc[unchanged & (pools["first_seen"] == dates), _DATES] = past[-1].date, ""
        pools["pool_change"] = pools["pool_change"].mask(built | unchanged, said).astype(str)
        pools.loc[built | unchanged, "change_confidence"] = 1.0
    register.save_sightings(imagery.identity, pools.assign(**where))
    return pools


def _is_narrower(now: pd.DataFrame, then: pd.DataFrame) -> pd.Series:
    """Whether a flight that came out of order has since placed the pool's start more exactly."""
    seen, absent = (now[name] for name in _DATES)
    is_sooner = (seen < then["first_seen"]) & (seen > then["built_after"])
    return is_sooner | ((seen == then["first_seen"]) & (absent > then["built_after"]))
