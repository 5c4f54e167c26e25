"""Features of a structure and an address, or of two structures, that come from geometry alone.

Every feature is the same when the map is moved, turned or mirrored. Directions are held as in
`frontages`.
"""

import numpy as np

from pool_assets.addresses.linking.features import Columns, along_and_across, log_m, obstruction
from pool_assets.addresses.linking.frontage_features import FrontageFeatures
from pool_assets.addresses.linking.frontages import Frontages
from pool_assets.addresses.linking.plane import Places, unit
from pool_assets.addresses.linking.scene import Scene
from pool_assets.project.ground import Floats

STREET_REACH_M = 120.0
ON_ROOF_M = 0.5


class GeometryFeatures:
    """A scene, with the measurements that several features share."""

    def __init__(self, scene: Scene) -> None:
        structures = scene.structures
        self.scene = scene
        self.frontages = Frontages(scene.addresses)
        own, self.to_addresses = scene.rows[:, None], scene.to_candidates
        self.distance_m = np.where(scene.is_candidate, np.abs(self.to_addresses), 500)
        self.gap_m = structures.gap_m(own, scene.addresses.places[scene.candidates])
        self.least_gap_m = self.gap_m.min(axis=1)
        is_building = ~structures.is_pool[own]
        self.is_on_roof = (self.gap_m < ON_ROOF_M) & scene.is_candidate & is_building
        self.neighbour_gap_m = np.maximum(
            structures.gap_m(own, structures.places[scene.neighbours])
            + structures.gap_m(scene.neighbours, structures.places[own])
            - np.abs(scene.to_neighbours),
            0,
        )
        self.size = np.log1p(structures.area_m2 / 30)
        self.is_house = structures.area_m2**3 / (structures.area_m2**3 + 55**3)
        from_street = scene.streets.offsets(structures.places)
        self.from_street, self._street_m = _within_reach(from_street), np.abs(from_street)
        self._address_from_street = scene.streets.offsets(scene.addresses.places)

        weight = np.where(structures.is_pool, structures.axis_certainty, self.size)
        walls = structures.axis**4 * weight
        closeness = scene.is_neighbour / (1 + (np.abs(scene.to_neighbours) / 15) ** 2)
        near_walls = walls + (walls[scene.neighbours] * closeness).sum(axis=1)
        near_size = weight + (weight[scene.neighbours] * closeness).sum(axis=1)
        self.grid: np.ndarray = (
            near_walls + 0.1 * self.frontages.grid[scene.candidates[:, :3]].sum(axis=1)
        ) / (near_size + 0.3)
        self.of_structures = self._of_structures()

    def district_means(self, weight: np.ndarray, *values: np.ndarray) -> list[Floats]:
        """Each of the values' weighted mean over the few blocks round each structure."""
        address, weight = self.scene.candidates[:, 0], weight * self.scene.is_candidate[:, 0]
        count = len(self.scene.addresses.places)
        totals = [np.bincount(address, weight * each, count) for each in (1, *values)]
        total, *sums = self.frontages.spread(np.array(totals, np.float32).T)[address].T
        return [each / (total + 1e-3) for each in sums]

    def _of_structures(self) -> Columns:
        """Each structure's surroundings, which show whether addresses are on roofs, or missing."""
        scene, is_house = self.scene, self.is_house
        neighbours, real = scene.neighbours, scene.is_neighbour
        least_gap_m = self.least_gap_m
        houses = is_house[neighbours] * real
        near_houses = houses.sum(axis=1) / 4
        near_roof_points = (houses * (least_gap_m < 1)[neighbours]).sum(axis=1) / 4
        spacing = log_m(self.frontages.spacing_m[scene.candidates]).mean(axis=1)
        return {
            "is_pool": scene.structures.is_pool,
            "size": self.size,
            "has_outline": scene.structures.has_outline,
            "axis_certainty": scene.structures.axis_certainty,
            "pool_size": scene.structures.is_pool * log_m(np.abs(scene.structures.half_size_m)),
            "least_address_gap": log_m(least_gap_m),
            "houses_near": near_houses,
            "roof_points_near": near_roof_points,
            "houses_wider": near_houses[neighbours].mean(axis=1),
            "roof_points_wider": near_roof_points[neighbours].mean(axis=1),
            "largest_neighbour_excess": (self.size[neighbours] * real).max(axis=1) - self.size,
            "nearest_house": log_m(
                np.where(houses > 0.5, np.abs(scene.to_neighbours), 150).min(axis=1)
            ),
            "neighbours_address_gap": (log_m(least_gap_m[neighbours]) * real).sum(axis=1)
            / (real.sum(axis=1) + 0.1),
            **{f"distance_to_address_{n}": log_m(self.distance_m[:, n - 1]) for n in (1, 2, 4, 10)},
            **{f"mean_spacing_{n}": spacing[:, i] for i, n in enumerate((1, 2, 4))},
            "mean_row_certainty": np.abs(self.frontages.row[scene.candidates]).mean(axis=1),
            "addresses_to_one_side": np.abs(
                (unit(self.to_addresses) * scene.is_candidate).mean(axis=1)
            ),
            "grid_certainty": np.abs(self.grid),
            "has_street": self.from_street != 0,
            "street_distance": log_m(np.abs(self.from_street)),
            **self._of_district(),
        }

    def _of_district(self) -> Columns:
        """How alike the houses round about are, and how a structure differs from them.

        Where they are all of a size and in line, a smaller building behind them is a garage.
        """
        measures = {
            "size": self.size,
            "setback": log_m(np.abs(self.from_street)),
            "address_gap": log_m(self.least_gap_m),
        }
        columns: Columns = {}
        for name, values in measures.items():
            mean, square = self.district_means(self.is_house**2, values, values**2)
            scatter = np.sqrt(np.maximum(square - mean**2, 0) + 1e-3)
            columns |= {f"district_{name}": mean, f"district_{name}_scatter": scatter}
            columns[f"{name}_over_district"] = np.tanh((values - mean) / (3 * scatter + 0.2))
        address = self.scene.candidates[:, 0]
        columns["district_grid"], columns["district_skips"] = self.district_means(
            np.ones(len(address)), np.abs(self.grid), self.frontages.skips_number[address, 0]
        )
        return columns

    def of_candidates(self, scene: Scene) -> Columns:
        """For the structures of `scene`, which is the whole scene or a part of it."""
        rows, frontages, address = scene.rows, self.frontages, scene.candidates
        to_addresses, grid = scene.to_candidates, self.grid[rows]
        offset, distance_m, gap_m = -to_addresses, self.distance_m[rows], self.gap_m[rows]
        back = unit(offset).conj()
        row = frontages.row[address]
        along_row = np.sqrt(unit(frontages.row))[address]
        along_m, across_m = along_and_across(offset, along_row)
        outward = 1j * along_row
        outward *= np.sign((outward * back).real)
        # The walls give the street's direction more exactly than the addresses do.
        square = unit(grid)[:, None] ** 0.25
        on_grid = along_and_across(offset, square)
        row_on_grid = (unit(row) * square.conj() ** 2).real
        clear_m = self._street_m[rows, None] + np.abs(self._address_from_street[address])
        from_street = _within_reach(self._address_from_street[address])
        inward = unit(from_street)
        houses = self.is_house[scene.neighbours] * scene.is_neighbour
        spacing = log_m(frontages.spacing_m[address])
        directions = {name: way[address] for name, way in frontages.mean_directions.items()}
        return {
            **{name: column[rows] for name, column in self.of_structures.items()},
            **FrontageFeatures(scene, frontages).columns(grid),
            "distance": log_m(distance_m),
            "distance_over_nearest": np.log((distance_m + 1) / (distance_m[:, :1] + 1)),
            "gap": log_m(gap_m),
            "on_roof": gap_m < ON_ROOF_M,
            **{f"spacing_{n}": spacing[..., i] for i, n in enumerate((1, 2, 4))},
            "along_row": log_m(along_m),
            "across_row": log_m(across_m),
            "along_row_in_spacings": np.minimum(along_m / (frontages.spacing_m[address, 1] + 1), 3),
            "row_certainty": np.abs(row),
            "off_grid": log_m(np.minimum(*on_grid)),
            "along_row_on_grid": log_m(np.where(row_on_grid > 0, *on_grid)),
            "row_fits_grid": np.abs(row_on_grid),
            "angle_to_walls": (grid[:, None] * (back**2) ** 2).real,
            "angle_to_address_grid": (frontages.grid[address] * (back**2) ** 2).real,
            "angle_to_row": (row * back**2).real,
            **{f"towards_{name}": (way * back).real for name, way in directions.items()},
            **{f"side_of_{name}": (way * outward.conj()).real for name, way in directions.items()},
            "towards_far_kerb": (frontages.far_kerb[address] * back).real,
            "far_kerb_certainty": np.abs(frontages.far_kerb)[address],
            **{f"count_{name}": count[address] for name, count in frontages.counts.items()},
            "along_kerb": log_m(along_and_across(offset, frontages.kerb[address])[0]),
            **obstruction("addresses", to_addresses, to_addresses, scene.is_candidate),
            **obstruction("houses", to_addresses, scene.to_neighbours, houses),
            "street_between": scene.streets.crossed(
                scene.structures.places[rows, None], scene.addresses.places[address], clear_m
            ),
            "address_street_distance": log_m(np.abs(from_street)),
            "behind_address": (inward * back).real,
            "along_street": log_m(along_and_across(offset, inward)[1]),
            "same_street_side": (inward * unit(self.from_street[rows, None]).conj()).real,
        }

    def of_neighbours(self, scene: Scene) -> Columns:
        """Evidence that a structure shares its lot with each of its neighbours."""
        rows, structures, other = scene.rows, scene.structures, scene.neighbours
        offset, gap_m = scene.to_neighbours, self.neighbour_gap_m[rows]
        way = unit(offset)
        is_house = self.is_house[other] * scene.is_neighbour
        house_gap_m = np.where(is_house > 0.5, gap_m, 100).min(axis=1, keepdims=True)
        row = self.frontages.row[self.scene.candidates[:, :3]].mean(axis=1)
        inward = unit(self.from_street)
        on_grid = along_and_across(offset, (unit(self.grid) ** 0.25)[other])
        return {
            **{name: column[rows] for name, column in self.of_structures.items()},
            "other_is_pool": structures.is_pool[other],
            "other_size": self.size[other],
            "distance": log_m(np.abs(offset)),
            "gap": log_m(gap_m),
            "gap_over_nearest_house": log_m(gap_m) - log_m(house_gap_m),
            "other_address_gap": log_m(self.least_gap_m[other]),
            "other_address_distance": log_m(self.distance_m[other, 0]),
            "other_address_beyond": (unit(self.to_addresses[other, 0]) * way.conj()).real,
            "towards_own_address": (unit(scene.to_candidates[:, :1]) * way.conj()).real,
            "grids_agree": (self.grid[rows, None] * self.grid[other].conj()).real,
            "off_grid": log_m(np.minimum(*on_grid)),
            "angle_to_row": (row[other] * way.conj() ** 2).real,
            "along_row": log_m(along_and_across(offset, np.sqrt(unit(row))[other])[0]),
            **obstruction("houses", offset, offset, is_house),
            **obstruction("addresses", offset, scene.to_candidates, scene.is_candidate),
            "street_between": scene.streets.crossed(
                structures.places[rows, None],
                structures.places[other],
                self._street_m[rows, None] + self._street_m[other],
            ),
            "other_street_distance": log_m(np.abs(self.from_street[other])),
            "in_front_of_other": (inward[other] * way.conj()).real,
            "other_behind": (inward[rows, None] * way.conj()).real,
            "along_street": log_m(along_and_across(offset, inward[other])[1]),
        }


def _within_reach(from_street: Places) -> Places:
    return np.where(np.abs(from_street) < STREET_REACH_M, from_street, 0).astype(np.complex64)
