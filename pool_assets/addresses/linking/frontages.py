"""How addresses line their streets, read from the points and their numbers alone.

A direction that has no sense, like a row of gates, is held squared; one known only up to a right
angle, like a grid, is held to the fourth power. Each is shorter the less sure it is.
"""

import numpy as np
from numpy.typing import NDArray

from pool_assets.addresses.linking.plane import Places, nearest, unit
from pool_assets.addresses.linking.scene import Sites
from pool_assets.project.ground import Floats

NEIGHBOURS = 8
REACH_M = 400


class Frontages:
    """One entry a site."""

    spacing_m: Floats
    """To the first, second and fourth nearest site."""
    row: Places
    """The street's direction, all things considered."""
    rows: list[Places]
    """The same by all neighbours, by the same side of the street, by next door, and by the kerb."""
    kerb: Places
    """A unit vector along the straight line that most neighbours stand on."""
    grid: Places
    pulls: list[Places]
    """The mean direction to all neighbours, the same side, the other side, and other streets."""
    far_kerb: Places
    """Points across the kerb to the side where a second line of addresses stands."""
    company: list[Floats]
    """How many neighbours there are of each kind in `along_street`."""

    def __init__(self, sites: Sites) -> None:
        near, real = nearest(sites.places, sites.places, NEIGHBOURS + 1, REACH_M)
        near, real = near[:, 1:], real[:, 1:]
        offset = (sites.places[near] - sites.places[:, None]).astype(np.complex64)
        distance_m = np.where(real, np.abs(offset), REACH_M)
        way = unit(offset)
        line = way * way
        relative = distance_m / (distance_m[:, 2:3] + 1)
        weight = real / (1 + relative**4)
        same_street = (sites.street[near] == sites.street[:, None]) & (sites.street[near] >= 0)
        step = np.abs(sites.number[near] - sites.number[:, None])
        same_side, other_side = same_street & (step % 2 == 0), same_street & (step % 2 == 1)
        next_door = same_street & (step > 0) & (step <= 2)

        # Long steps show a street's direction; the short one across it does not.
        stride = weight * np.minimum(relative, 1) ** 2
        row = _mean(line, stride * (0.3 + same_street + 2 * same_side + next_door))
        self.row = (row + _mean(row[near], weight * (0.3 + same_street))) / 2
        grid = _mean(line * line, weight * (0.5 + same_side))
        self.grid = (grid + 2 * _mean(grid[near], weight)) / 3

        aside_m = (offset[:, None, :] * way.conj()[:, :, None]).imag
        in_line = real[:, None, :] / (1 + (aside_m / (1 + 0.03 * distance_m[:, None, :])) ** 2)
        support = np.einsum("sij,sj->si", in_line, np.sqrt(weight) * (1 + same_side))
        support += (line * self.row.conj()[:, None]).real
        best = np.arange(len(near)), support.argmax(axis=1)
        in_line, aside_m = in_line[best], aside_m[best]
        opposite = real * (1 - in_line) / (1 + (aside_m / 15) ** 4)

        self.kerb = way[best]
        self.far_kerb = 1j * self.kerb * (opposite * np.sign(aside_m)).sum(axis=1) / 3
        self.rows = [_mean(line, stride * kind) for kind in (1, same_side, next_door)]
        self.rows.append(self.kerb**2 * in_line.sum(axis=1) / 3)
        self.pulls = [
            _mean(way, weight * kind) for kind in (1, same_side, other_side, ~same_street)
        ]
        self.spacing_m = distance_m[:, [0, 1, 3]]
        self._near = near
        self._kinds = (weight * same_side, weight * other_side, in_line, opposite)
        self.company = [np.log1p(kind.sum(axis=1)) for kind in self._kinds]

    def along_street(self, values: NDArray) -> list[NDArray]:
        """The mean on this side of the street and on the other: by number, then by position."""
        return [_mean(values[self._near], kind) for kind in self._kinds]

    def along_side(self, values: NDArray) -> NDArray:
        """The mean over a longer stretch of a site's own side of the street."""
        own_side = self._kinds[0] + self._kinds[2]
        near = (values + 3 * _mean(values[self._near], own_side)) / 4
        return _mean(near[self._near], own_side)


def _mean(values: NDArray, weights: Floats) -> NDArray:
    return (values * weights).sum(axis=1) / (weights.sum(axis=1) + 0.2)
