"""Finds corner addresses that were filed under the wrong one of their two streets."""

import geopandas as gpd
import numpy as np

from pool_assets.addresses.linking.plane import Flags, Places, Rows, nearest
from pool_assets.addresses.linking.scene import AddressPoints

NEIGHBOURS = 20
REACH_M = 200.0
# The address next door on the cross street is among this many of the nearest.
NEXT_DOOR = 7
LARGEST_STEP = 20
# A number is out of place when it is this many times further from its own street's.
MISFIT_RATIO = 4
# Long streets jump to the next hundred at each junction, so the least misfit grows with the number.
LEAST_MISFIT = (25, 100)


def fits_cross_street(rows: Rows, places: Places, addresses: gpd.GeoDataFrame) -> Flags:
    """Whether each of these records' numbers continues another street's, and not its own's.

    1203 Elm Way, between 41 and 45 Elm Way and next door to 1205 and 1207 Oak Street, does.
    """
    points = AddressPoints.of(places, addresses["street"], addresses["number"])
    near, real = nearest(places, places[rows], NEIGHBOURS + 1, REACH_M)
    street, step = points.street[near], np.abs(points.number[near] - points.number[rows, None])
    real &= (street >= 0) & (points.street[rows, None] >= 0) & ~np.isnan(step)
    is_own = street == points.street[rows, None]

    # Other corners of the junction may be misfiled too, so most of the own street must disagree.
    own = real & is_own & (step > 0)
    least = np.clip(points.number[rows, None] / 5, *LEAST_MISFIT)
    far = own & (step >= least)
    suspects = np.flatnonzero((far.sum(axis=1) >= 2) & (2 * far.sum(axis=1) >= own.sum(axis=1)))
    street, step, own = street[suspects], step[suspects], own[suspects]
    cross = (real & ~is_own)[suspects]
    next_door = cross & (step % 2 == 0) & (step > 0) & (step <= LARGEST_STEP)
    next_door[:, NEXT_DOOR + 1 :] = False
    best = np.arange(len(suspects)), np.where(next_door, step, np.inf).argmin(axis=1)
    limit = np.maximum(MISFIT_RATIO * step[best][:, None], least[suspects])
    on_cross = cross & (street == street[best][:, None])
    agreeing = (own & (step < limit)).sum(axis=1)
    flags = np.zeros(len(rows), bool)
    flags[suspects] = (
        next_door[best]
        & (agreeing <= 2)
        & (own.sum(axis=1) - agreeing >= np.maximum(agreeing, 2))
        & ~(own & (step % 2 == 0) & (step <= step[best][:, None]))[:, : NEXT_DOOR + 1].any(axis=1)
        & ((on_cross & (step < limit)).sum(axis=1) >= 2)
        & ~(on_cross & (step == 0)).any(axis=1)
    )
    return flags
