"""How addresses line their streets, read from the points and their numbers alone.

A direction that has no sense, like a row of gates, is held squared; one known only up to a right
angle, like a grid, is held to the fourth power. Each is shorter the less sure it is.
"""

import numpy as np
from numpy.typing import NDArray

from pool_assets.addresses.linking.plane import Places, nearest, unit
from pool_assets.addresses.linking.scene import AddressPoints
from pool_assets.project.ground import Floats

NEIGHBOURS = 8
REACH_M = 400


class Frontages:
    """One entry an address."""

    spacing_m: Floats
    """To the first, second and fourth nearest address."""
    row: Places
    """The street's direction, from all the evidence."""
    rows: dict[str, Places]
    """The same, estimated from each kind of neighbour."""
    kerb: Places
    """A unit vector along the straight line that most neighbours stand on."""
    grid: Places
    mean_directions: dict[str, Places]
    """The mean direction to each kind of neighbour."""
    far_kerb: Places
    """Points across the kerb to the side where a second line of addresses stands."""
    counts: dict[str, Floats]
    """The logarithm of the number of neighbours of each kind in `along_street`."""

    def __init__(self, addresses: AddressPoints) -> None:
        near, real = nearest(addresses.places, addresses.places, NEIGHBOURS + 1, REACH_M)
        near, real = near[:, 1:], real[:, 1:]
        offset = (addresses.places[near] - addresses.places[:, None]).astype(np.complex64)
        distance_m = np.where(real, np.abs(offset), REACH_M)
        way = unit(offset)
        line = way * way
        relative = distance_m / (distance_m[:, 2:3] + 1)
        weight = real / (1 + relative**4)
        same_street = (addresses.street[near] == addresses.street[:, None]) & (
            addresses.street[near] >= 0
        )
        step = np.abs(addresses.number[near] - addresses.number[:, None])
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
        self.rows = {
            "all": _mean(line, stride),
            "same_side": _mean(line, stride * same_side),
            "next_door": _mean(line, stride * next_door),
            "kerb": self.kerb**2 * in_line.sum(axis=1) / 3,
        }
        self.mean_directions = {
            "all": _mean(way, weight),
            "same_side": _mean(way, weight * same_side),
            "other_side": _mean(way, weight * other_side),
            "other_streets": _mean(way, weight * ~same_street),
        }
        self.spacing_m = distance_m[:, [0, 1, 3]]
        self._near = near
        self._kinds = {
            "same_side": weight * same_side,
            "other_side": weight * other_side,
            "same_kerb": in_line,
            "far_kerb": opposite,
        }
        self.counts = {name: np.log1p(kind.sum(axis=1)) for name, kind in self._kinds.items()}

    def along_street(self, values: NDArray) -> dict[str, NDArray]:
        """The mean on this side of the street and on the other: by number, then by position."""
        return {name: _mean(values[self._near], kind) for name, kind in self._kinds.items()}

    def along_side(self, values: NDArray) -> NDArray:
        """The mean over a longer stretch of an address's own side of the street."""
        own_side = self._kinds["same_side"] + self._kinds["same_kerb"]
        near = (values + 3 * _mean(values[self._near], own_side)) / 4
        return _mean(near[self._near], own_side)


def _mean(values: NDArray, weights: Floats) -> NDArray:
    return (values * weights).sum(axis=1) / (weights.sum(axis=1) + 0.2)
