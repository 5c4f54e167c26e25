"""What needs no ranking, in a district whose address points lie on roofs.

There a house has the point on its roof, and most pools are clear after the first pass. Only the
other pools, and the buildings beside them that have no point, go through every pass.
"""

import numpy as np

from pool_assets.addresses.linking.geometry_features import GeometryFeatures
from pool_assets.addresses.linking.matches import NONE
from pool_assets.addresses.linking.neighbour_features import chances
from pool_assets.addresses.linking.plane import Rows
from pool_assets.project.ground import Floats

ROOF_SHARE = 0.4
# The first pass settles a pool at this chance if the nearest house chose alike. If not, it must be
# all but certain, since it cannot see that the house next door has a pool already.
PLAIN_CHANCE, CERTAIN_CHANCE = 0.98, 0.995
SURE = np.float32(8)
# A building with no point is as likely a house as a garage at this size.
GARAGE_M2 = 110.0
GARAGE_REACH_M = 35.0


class PlainCases:
    """`scores` stand in for the ranker's, for every structure that is not in `open_rows`."""

    def __init__(self, geometry: GeometryFeatures) -> None:
        scene = self._scene = geometry.scene
        is_pool, area_m2 = scene.structures.is_pool, scene.structures.area_m2
        self._has_point = geometry.is_on_roof.any(axis=1)
        nearest = scene.addresses.places[scene.candidates[:, 0]]
        nearest_m = geometry.distance_m[:, 0]
        weight = geometry.is_house**2 * (nearest_m < 1.5 * np.sqrt(area_m2))
        (share,) = geometry.district_means(
            weight, scene.structures.is_mid_roof(scene.rows, nearest)
        )
        self._is_open = share < ROOF_SHARE
        self.pools = np.flatnonzero(is_pool & ~self._is_open)
        """Those that the first pass may settle."""

        is_house = (area_m2 >= GARAGE_M2) | self._has_point
        gaps_m = np.where(is_house[scene.neighbours], geometry.neighbour_gap_m, np.inf)
        self._nearest_house = scene.neighbours[scene.rows, gaps_m.argmin(axis=1)]
        self.scores = np.where(geometry.is_on_roof, SURE, -SURE)
        is_garage = ~self._has_point & (nearest_m < GARAGE_REACH_M) & ~is_pool
        self.scores[is_garage, 0] = 4 * np.log(GARAGE_M2 / area_m2[is_garage])

    def settle_pools(self, first_scores: Floats) -> None:
        self.scores[self.pools] = first_scores
        best_chance = chances(first_scores).max(axis=1)
        address = self._chosen_addresses()
        agrees = address[self.pools] == address[self._nearest_house[self.pools]]
        self._is_open[self.pools] = best_chance < np.where(agrees, PLAIN_CHANCE, CERTAIN_CHANCE)

    def open_rows(self) -> Rows:
        is_pool, is_open = self._scene.structures.is_pool, self._is_open.copy()
        beside = self._scene.neighbours[is_open & is_pool]
        is_open[beside] |= ~(self._has_point | is_pool)[beside]
        return np.flatnonzero(is_open)

    def same_lot(self) -> Floats:
        """Log odds that each structure shares each neighbour's lot: it does if they chose alike."""
        scene, address = self._scene, self._chosen_addresses()
        is_alike = (address[scene.neighbours] == address[:, None]) & (address != NONE)[:, None]
        return np.where(is_alike & scene.is_neighbour, SURE, -SURE)

    def _chosen_addresses(self) -> Rows:
        best = self._scene.candidates[self._scene.rows, self.scores.argmax(axis=1)]
        return np.where(self.scores.max(axis=1) > 0, best, NONE)
