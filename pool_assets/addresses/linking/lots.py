"""Which lot a pool lies on, and which addresses belong to a lot."""

import numpy as np
import pandas as pd
import shapely
from scipy.special import expit

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.matches import NONE, ranks
from pool_assets.addresses.linking.plane import (
    Flags,
    Plane,
    Rows,
    Shapes,
    as_columns,
    boxes_around,
    centres,
    grown_bounds,
)
from pool_assets.project.ground import Floats

POOL_REACH_M = 4.0
POOL_BLUR_M = 0.5
LOT_LINE_REACH_M = 2.5
SNAP_REACH_M = 20.0
ROAD_COMPACTNESS = 0.08
MOST_PARCELS_A_KEY = 50
# Odds, against a lot having one address, of its having none and of its having each further one.
NO_ADDRESS_ODDS = 0.1
NO_ADDRESS_ODDS_WITH_POOL = 0.02
FURTHER_ADDRESS_ODDS = 0.05


class Lots:
    """The parcel layer, indexed. Only parcels that are asked about are ever projected.

    Parcels stacked on one outline, as flats often are, make one lot, named by the first of them.
    """

    def __init__(self, layers: AddressLayers, address_points: Floats, plane: Plane) -> None:
        assert layers.parcels is not None
        self._plane = plane
        self._address_points = address_points
        self._address_shapes = layers.addresses.geometry.to_numpy()
        self._tree = shapely.STRtree(layers.parcels.geometry.to_numpy())
        count = len(layers.parcels)
        self._shapes: Shapes = np.full(count, None)
        self._lot = np.full(count, NONE)
        self._area_m2 = np.zeros(count)
        self._is_road = np.zeros(count, bool)
        self._parcel_key, self._address_key = _shared_keys(
            layers.parcels["parcel_key"], layers.addresses["parcel_key"]
        )

    def place_pools(self, pools: Floats) -> pd.DataFrame:
        """The `chance` that each `pool` lies on each `lot` near it."""
        pairs = self._near(pools, POOL_REACH_M)
        pool, lot = pairs["point"].to_numpy(), pairs["lot"].to_numpy()
        depth_m = -pairs["outside_m"].to_numpy()
        inside = depth_m == 0
        depth_m[inside] = shapely.distance(
            shapely.boundary(self._shapes[lot[inside]]), self._spots(pools[pool[inside]])
        )
        chance = expit(depth_m / POOL_BLUR_M)
        # Where parcels overlap, the smallest is the home's and the others are the estate's.
        smallest_m2 = np.full(len(pools), np.inf)
        np.minimum.at(smallest_m2, pool[inside], self._area_m2[lot[inside]])
        chance[inside] *= (smallest_m2[pool[inside]] / self._area_m2[lot[inside]]) ** 3
        # Nobody builds a pool in the road: a pool just outside every lot is a map a little off.
        chance[self._is_road[lot]] *= 0.1
        total = np.bincount(pool, chance)[pool]
        elsewhere = 0.02 * np.maximum(1 - total, 0)
        return pd.DataFrame({"pool": pool, "lot": lot, "chance": chance / (total + elsewhere)})

    def addresses_of(self, lots: Rows, pool_lots: Rows) -> pd.DataFrame:
        """The `belief` that each `address` belongs to each of these lots, and by what `method`."""
        self._is_road[pool_lots] = False
        keyed = self._keyed_addresses(lots)
        pairs = self._address_pairs(self._loose_addresses(lots, SNAP_REACH_M, ()))
        # A neighbour that wants one of these addresses may have another, so look one lot further.
        wanted = pairs["address"].isin(pairs["address"][pairs["lot"].isin(lots)])
        rivals = np.setdiff1d(pairs["lot"][wanted], lots)
        further = self._loose_addresses(rivals, LOT_LINE_REACH_M, pairs["address"].to_numpy())
        pairs = pd.concat([pairs, self._address_pairs(further)], ignore_index=True)

        no_address_odds = np.full(len(self._lot), NO_ADDRESS_ODDS)
        no_address_odds[pool_lots] = NO_ADDRESS_ODDS_WITH_POOL
        has_key = np.isin(self._parcel_key, self._address_key[self._address_key != NONE])
        no_address_odds[self._is_road | has_key] = 1 / FURTHER_ADDRESS_ODDS
        pairs["belief"] = _share_out(pairs, no_address_odds)
        pairs["method"] = np.where(pairs["outside_m"] > 0, "parcel_snapped", "parcel")
        return pd.concat([keyed, pairs.loc[pairs["lot"].isin(lots), keyed.columns]])

    def has_lot(self, addresses: Rows) -> Flags:
        """Whether each of these addresses lies on a parcel other than a road."""
        pairs = self._near(self._address_points[addresses], 0.5)
        on_lot = pairs["point"][~self._is_road[pairs["lot"]]]
        return np.bincount(on_lot, minlength=len(addresses)) > 0

    def is_common_ground(self, lots: Rows) -> Flags:
        """Whether each lot winds among other lots, as the grounds of an estate do."""
        winding = _is_thin(self._shapes[lots])
        shapes = self._shapes[lots[winding]]
        winding[winding] = shapely.area(shapes) < 0.75 * shapely.area(shapely.convex_hull(shapes))
        return winding

    def largest_buildings(self, lots: Rows, footprints: Shapes) -> Rows:
        """The row of the largest building on each lot, or `NONE`."""
        outlines = self._tree.geometries[lots]
        building, lot = shapely.STRtree(outlines).query(footprints)
        middles = centres(footprints[building])
        inside = shapely.contains_xy(outlines[lot], *middles.T)
        building, lot = building[inside], lot[inside]
        largest = ranks(lot, -shapely.area(footprints[building])) == 0
        rows = np.full(len(lots), NONE)
        rows[lot[largest]] = building[largest]
        return rows

    def _keyed_addresses(self, lots: Rows) -> pd.DataFrame:
        parcels = np.flatnonzero(np.isin(self._lot, lots) & (self._parcel_key != NONE))
        keys = pd.DataFrame({"lot": self._lot[parcels], "key": self._parcel_key[parcels]})
        addresses = np.flatnonzero(np.isin(self._address_key, keys["key"]))
        records = pd.DataFrame({"address": addresses, "key": self._address_key[addresses]})
        pairs = keys.drop_duplicates().merge(records)
        return pairs[["lot", "address"]].assign(belief=1.0, method="parcel_key")

    def _loose_addresses(self, lots: Rows, reach_m: float, known: Rows | tuple[()]) -> Rows:
        """Addresses near these lots that no key ties to a parcel."""
        loose = self._address_key == NONE
        loose[np.asarray(known, np.intp)] = False
        bounds = grown_bounds(shapely.bounds(self._tree.geometries[lots]), reach_m)
        hits = shapely.STRtree(shapely.box(*bounds.T)).query(self._address_shapes[loose])[0]
        return np.flatnonzero(loose)[np.unique(hits)]

    def _address_pairs(self, addresses: Rows) -> pd.DataFrame:
        """Each `address` with the lots it may belong to, and a `weight` against none of them."""
        points = self._address_points[addresses]
        close = self._near(points, LOT_LINE_REACH_M)
        off_lot = np.setdiff1d(np.arange(len(points)), close["point"][~self._is_road[close["lot"]]])
        far = self._near(points[off_lot], SNAP_REACH_M)
        far["point"] = off_lot[far["point"]]
        pairs = pd.concat([close[~close["point"].isin(off_lot)], far], ignore_index=True)

        point, outside_m = pairs["point"].to_numpy(), pairs["outside_m"].to_numpy()
        is_road = self._is_road[pairs["lot"]]
        least_m = np.full(len(points), SNAP_REACH_M)
        np.minimum.at(least_m, point[~is_road], outside_m[~is_road])
        least_m = least_m[point]
        excess = np.maximum(outside_m - least_m, 0) / (0.3 + 0.25 * least_m)
        weight = (1 + excess**2) ** -2 / ((least_m / 10) ** 4 + 1e-4)
        weight[is_road] *= 0.01
        return pairs.assign(address=addresses[point], weight=weight)

    def _near(self, points: Floats, reach_m: float) -> pd.DataFrame:
        """Pairs of `point` and `lot`, with `outside_m`: how far the point lies outside."""
        point, parcel = self._tree.query(boxes_around(points, reach_m))
        self._project(np.unique(parcel))
        is_lot = self._lot[parcel] == parcel
        point, lot = point[is_lot], parcel[is_lot]
        outside_m = shapely.distance(self._shapes[lot], self._spots(points)[point])
        pairs = pd.DataFrame({"point": point, "lot": lot, "outside_m": outside_m})
        return pairs[outside_m <= reach_m].reset_index(drop=True)

    def _spots(self, points: Floats) -> Shapes:
        return shapely.points(as_columns(self._plane.places(points)))

    def _project(self, parcels: Rows) -> None:
        new = parcels[self._lot[parcels] == NONE]
        shapes = self._shapes[new] = self._plane.shapes(self._tree.geometries[new])
        area_m2 = self._area_m2[new] = shapely.area(shapes)
        self._is_road[new] = _is_thin(shapes)
        outlines = [*shapely.bounds(shapes).T, area_m2.round(2)]
        self._lot[new] = pd.Series(new).groupby(outlines).transform("min")


def _is_thin(shapes: Shapes) -> Flags:
    return shapely.area(shapes) < ROAD_COMPACTNESS * shapely.length(shapes) ** 2 / (4 * np.pi)


def _shared_keys(parcel_keys: pd.Series, address_keys: pd.Series) -> tuple[Rows, Rows]:
    """Both layers' keys as numbers; `NONE` where one is blank, unmatched or a placeholder."""
    if not (address_keys != "").any():
        return np.full(len(parcel_keys), NONE), np.full(len(address_keys), NONE)
    codes, keys = pd.factorize(pd.concat([parcel_keys, address_keys]))
    parcels_a_key = np.bincount(codes[: len(parcel_keys)], minlength=len(keys))
    usable = (parcels_a_key > 0) & (parcels_a_key <= MOST_PARCELS_A_KEY) & (keys != "")
    codes = np.where(usable[codes], codes, NONE)
    return codes[: len(parcel_keys)], codes[len(parcel_keys) :]


def _share_out(pairs: pd.DataFrame, no_address_odds: Floats) -> Floats:
    """Belief propagation: an address has at most one lot, and most lots have one address.

    So a gate on the line between two lots goes to the one that would otherwise have no address.
    """
    address, lot = pd.factorize(pairs["address"])[0], pd.factorize(pairs["lot"])[0]
    weight, none_odds = pairs["weight"].to_numpy(), no_address_odds[pairs["lot"]]
    availability = np.ones(len(pairs))
    for _ in range(12):
        pull = weight * availability
        offer = weight / (1 + np.maximum(np.bincount(address, pull)[address] - pull, 0))
        load = np.log1p(FURTHER_ADDRESS_ODDS * offer)
        others = np.expm1(np.clip(np.bincount(lot, load)[lot] - load, 0, 30))
        availability = np.sqrt(
            availability * (1 + others) / (none_odds + others / FURTHER_ADDRESS_ODDS)
        )
    pull = weight * availability
    return pull / (1 + np.bincount(address, pull)[address])
