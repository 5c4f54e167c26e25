"""What the lie of the land says about a thing and an address, or about two things.

Every clue is the same when the map is moved, turned or mirrored. Directions are held as in
`frontages`.
"""

import numpy as np
from numpy.typing import NDArray

from pool_assets.addresses.linking.frontages import Frontages
from pool_assets.addresses.linking.plane import Places, unit
from pool_assets.addresses.linking.scene import Scene
from pool_assets.project.ground import Floats

Clues = NDArray[np.float32]
STREET_REACH_M = 120.0


class Survey:
    """A scene, with the measurements that several clues share."""

    def __init__(self, scene: Scene) -> None:
        things = scene.things
        self.scene = scene
        self.frontages = Frontages(scene.sites)
        self.own = np.arange(len(things.places))[:, None]
        self.to_sites = scene.to_candidates.astype(np.complex64)
        self.distance_m = np.where(scene.is_candidate, np.abs(self.to_sites), 500)
        self.gap_m = things.gap_m(self.own, scene.sites.places[scene.candidates])
        self.size = np.log1p(things.area_m2 / 30)
        self.is_house = things.area_m2**3 / (things.area_m2**3 + 55**3)
        self.from_street = _within_reach(scene.streets.offsets(things.places))

        walls = things.axis**4 * self.size
        closeness = scene.is_neighbour / (1 + (np.abs(scene.to_neighbours) / 15) ** 2)
        near_walls = walls + (walls[scene.neighbours] * closeness).sum(axis=1)
        near_size = self.size + (self.size[scene.neighbours] * closeness).sum(axis=1)
        self.grid = (
            near_walls + 0.1 * self.frontages.grid[scene.candidates[:, :3]].sum(axis=1)
        ) / (near_size + 0.3)

    def about_things(self) -> list[Floats]:
        """Clues to each thing's surroundings: are addresses on roofs here, or missing?"""
        scene, is_house = self.scene, self.is_house
        neighbours, real = scene.neighbours, scene.is_neighbour
        least_gap_m = self.gap_m.min(axis=1)
        houses = is_house[neighbours] * real
        roofed = is_house * (least_gap_m < 1)
        near = [(values[neighbours] * real).sum(axis=1) / 4 for values in (is_house, roofed)]
        wider = [values[neighbours].mean(axis=1) for values in near]
        spacing = _log(self.frontages.spacing_m[scene.candidates]).mean(axis=1)
        columns = [
            scene.things.is_pool,
            self.size,
            _log(least_gap_m),
            *near,
            *wider,
            (self.size[neighbours] * real).max(axis=1) - self.size,
            _log(np.where(houses > 0.5, np.abs(scene.to_neighbours), 150).min(axis=1)),
            (_log(least_gap_m[neighbours]) * real).sum(axis=1) / (real.sum(axis=1) + 0.1),
            *_log(self.distance_m[:, [0, 1, 3, -1]]).T,
            *spacing.T,
            np.abs(self.frontages.row[scene.candidates]).mean(axis=1),
            np.abs((unit(self.to_sites) * scene.is_candidate).mean(axis=1)),
            np.abs(self.grid),
            self.from_street != 0,
            _log(np.abs(self.from_street)),
        ]
        return [column[:, None] for column in columns]

    def about_sites(self) -> Clues:
        """Things × candidates × clues."""
        scene, frontages, site = self.scene, self.frontages, self.scene.candidates
        from_site, distance_m = -self.to_sites, self.distance_m
        back = unit(from_site).conj()
        row = frontages.row[site]
        along_m, across_m = sideways(from_site, np.sqrt(unit(row)))
        outward = 1j * np.sqrt(unit(row))
        outward *= np.sign((outward * back).real)
        # The walls give the street's direction more exactly than the addresses do.
        square = unit(self.grid)[:, None] ** 0.25
        on_grid = sideways(from_site, square)
        row_on_grid = (unit(row) * square.conj() ** 2).real
        along_grid_m = np.where(row_on_grid > 0, *on_grid)
        site_from_street = _within_reach(scene.streets.offsets(scene.sites.places))[site]
        inward = unit(site_from_street)
        others = ~np.eye(site.shape[1], dtype=bool) & scene.is_candidate[:, None, :]
        houses = (self.is_house[scene.neighbours] * scene.is_neighbour)[:, None, :]
        return stack(
            [
                *self.about_things(),
                _log(distance_m),
                np.log((distance_m + 1) / (distance_m[:, :1] + 1)),
                _log(self.gap_m),
                self.gap_m < 0.5,
                *np.moveaxis(_log(frontages.spacing_m[site]), -1, 0),
                _log(along_m),
                _log(across_m),
                np.minimum(along_m / (frontages.spacing_m[site, 1] + 1), 3),
                np.abs(row),
                _log(np.minimum(*on_grid)),
                _log(along_grid_m),
                np.abs(row_on_grid),
                (self.grid[:, None] * back**4).real,
                (frontages.grid[site] * back**4).real,
                *((line[site] * back**2).real for line in (frontages.row, *frontages.rows)),
                *((pull[site] * back).real for pull in frontages.pulls),
                *((pull[site] * outward.conj()).real for pull in frontages.pulls),
                (frontages.far_kerb[site] * back).real,
                np.abs(frontages.far_kerb)[site],
                *(count[site] for count in frontages.company),
                _log(sideways(from_site, frontages.kerb[site])[0]),
                *_in_the_way(self.to_sites, self.to_sites, others),
                *_in_the_way(self.to_sites, scene.to_neighbours, houses),
                scene.streets.crossed(scene.things.places[:, None], scene.sites.places[site]),
                _log(np.abs(site_from_street)),
                (inward * back).real,
                _log(sideways(from_site, inward)[1]),
                (inward * unit(self.from_street)[:, None].conj()).real,
            ]
        )

    def about_neighbours(self) -> Clues:
        """Things × neighbours × clues to their sharing a lot."""
        scene, things, other = self.scene, self.scene.things, self.scene.neighbours
        offset = scene.to_neighbours
        way = unit(offset)
        gap_m = np.maximum(
            things.gap_m(self.own, things.places[other])
            + things.gap_m(other, things.places[:, None])
            - np.abs(offset),
            0,
        )
        is_house = self.is_house[other] * scene.is_neighbour
        house_gap_m = np.where(is_house > 0.5, gap_m, 100).min(axis=1, keepdims=True)
        row = self.frontages.row[scene.candidates[:, :3]].mean(axis=1)
        inward = unit(self.from_street)
        others = ~np.eye(other.shape[1], dtype=bool) * is_house[:, None, :]
        return stack(
            [
                *self.about_things(),
                things.is_pool[other],
                self.size[other],
                _log(np.abs(offset)),
                _log(gap_m),
                _log(gap_m) - _log(house_gap_m),
                _log(self.gap_m.min(axis=1))[other],
                _log(self.distance_m[other, 0]),
                (unit(self.to_sites[other, 0]) * way.conj()).real,
                (unit(self.to_sites[:, :1]) * way.conj()).real,
                (self.grid[:, None] * self.grid[other].conj()).real,
                _log(np.minimum(*sideways(offset, unit(self.grid[other]) ** 0.25))),
                (row[other] * way.conj() ** 2).real,
                _log(sideways(offset, np.sqrt(unit(row[other])))[0]),
                *_in_the_way(offset, offset, others),
                *_in_the_way(offset, self.to_sites, scene.is_candidate[:, None, :]),
                scene.streets.crossed(things.places[:, None], things.places[other]),
                _log(np.abs(self.from_street[other])),
                (inward[other] * way.conj()).real,
                (inward[:, None] * way.conj()).real,
                _log(sideways(offset, inward[other])[1]),
            ]
        )


def stack(columns: list[NDArray]) -> Clues:
    return np.moveaxis(np.array(np.broadcast_arrays(*columns), np.float32), 0, -1)


def sideways(offset: Places, direction: Places) -> tuple[Floats, Floats]:
    """How far an offset goes along a unit direction, and how far across it."""
    turned = offset * direction.conj()
    return np.abs(turned.real), np.abs(turned.imag)


def _log(metres: Floats) -> Floats:
    return np.log(np.minimum(metres, 500) + 2)


def _within_reach(from_street: Places) -> Places:
    return np.where(np.abs(from_street) < STREET_REACH_M, from_street, 0)


def _in_the_way(targets: Places, obstacles: Places, weight: NDArray) -> list[Floats]:
    """How much stands between a thing and each target: on the very path, and round about it."""
    targets, obstacles = targets.astype(np.complex64), obstacles.astype(np.complex64)
    scale = targets.conj() / (np.abs(targets) ** 2 + 1e-3)
    seen = obstacles[:, None, :] * scale[:, :, None]
    between = np.maximum(4 * seen.real * (1 - seen.real), 0)
    aside = seen.imag**2
    weight = weight.astype(np.float32)
    on_path = weight * np.sqrt(between) / (1 + 30 * aside)
    round_about = weight * np.maximum(between - 4 * aside, 0)
    return [on_path.max(axis=2), np.log1p(round_about.sum(axis=2))]
