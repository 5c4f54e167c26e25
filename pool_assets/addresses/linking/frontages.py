"""How addresses line their streets, read from the points and their numbers alone.

A direction that has no sense, like a row of gates, is held squared; one known only up to a right
angle, like a grid, is held to the fourth power. Each is shorter the less sure it is.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pool_assets.addresses.linking.plane import Flags, Places, Rows, nearest, unit
from pool_assets.addresses.linking.scene import AddressPoints
from pool_assets.project.ground import Floats

NEIGHBOURS = 11
KERB_TRIALS = 4
REACH_M = 400
FAR = np.float32(1e6)


class Frontages:
    """One entry an address."""

    spacing_m: Floats
    """To the first, second and fourth nearest address."""
    in_sequence: Floats
    """Near 1 where a side of the street runs 1, 2, 3, and near -1 where it runs 1, 3, 5."""
    row: Places
    """The street's direction, from all the evidence."""
    kerb: Places
    """A unit vector along the straight line that most neighbours stand on."""
    grid: Places
    mean_directions: dict[str, Places]
    """The mean direction to each kind of neighbour."""
    far_kerb: Places
    """Points across the kerb to the side where a second line of addresses stands."""
    counts: dict[str, Floats]
    """The logarithm of the number of neighbours of each kind in `along_street`."""
    next_door: Rows
    """The addresses to either side. At the end of a row, one of them is the address itself."""
    to_next_door: Places
    """The vectors to them. At the end of a row, one mirrors the other."""
    has_next_door: Flags
    is_numbered: Flags
    """Whether the house numbers, and not only the positions, make each one next door."""
    number_step: Floats
    """The logarithm of the step in number to each, over the usual step: a jump means a gap."""
    width: Floats
    """The same for the distance to each."""
    step_scatter: Floats
    width_scatter: Floats
    """How much those two vary round about, which says what a jump is worth."""
    normal: Places
    """A unit vector at right angles to the line through the next-door addresses."""
    inward: Places
    """Points away from the street, as the addresses opposite show it."""
    to_next_number: Places
    """The vectors to the next higher and the next lower number on this side of the street."""
    skips_number: Floats
    """For each, from 0 to 1: how unusual it is round about for the numbers to be so far apart."""

    def __init__(self, addresses: AddressPoints) -> None:
        near, real = nearest(addresses.places, addresses.places, NEIGHBOURS + 1, REACH_M)
        near, real = near[:, 1:], real[:, 1:]
        self._near = near
        starts = np.arange(len(near) + 1) * NEIGHBOURS
        shares = real.ravel() / np.float32(NEIGHBOURS + 1)
        self._to_neighbours = csr_array((shares, near.ravel(), starts), (len(near),) * 2)
        offset = (addresses.places[near] - addresses.places[:, None]).astype(np.complex64)
        distance_m = np.where(real, np.abs(offset), REACH_M)
        self.spacing_m = distance_m[:, [0, 1, 3]]
        way = unit(offset)
        line = way * way
        relative = distance_m / (distance_m[:, 2:3] + 1)
        weight = real / (1 + (relative * relative) ** 2)

        number, street = np.nan_to_num(addresses.number, nan=-1).astype(np.int32), addresses.street
        named = np.where(number >= 0, street, -1)
        same_street = real & (named[near] == named[:, None]) & (named >= 0)[:, None]
        rise = (number[near] - number[:, None]) * same_street
        step = np.abs(rise)
        self.in_sequence = self._vote_on_numbering(offset, rise, same_street)
        on_this_side = np.where(self.in_sequence[:, None] > 0, step <= 3, step & 1 == 0)
        same_side, other_side = same_street & on_this_side, same_street & ~on_this_side

        # Long steps show a street's direction; the short one across it does not.
        stride = weight * np.minimum(relative, 1) ** 2
        row = _mean(line, stride * (np.float32(0.3) + same_street + np.float32(3) * same_side))
        self.row = (row + _mean(row[near], weight * (np.float32(0.3) + same_street))) / 2
        grid = _mean(line * line, weight * (np.float32(0.5) + same_side))
        self.grid = (grid + 2 * _mean(grid[near], weight)) / 3

        trials = way[:, :KERB_TRIALS]
        aside_m = (offset[:, None, :] * trials.conj()[:, :, None]).imag
        in_line = real[:, None, :] / (1 + (aside_m / (1 + 0.03 * distance_m[:, None, :])) ** 2)
        support = np.einsum("sij,sj->si", in_line, np.sqrt(weight) * (np.float32(1) + same_side))
        support += (trials * trials * self.row.conj()[:, None]).real
        best = np.arange(len(near)), support.argmax(axis=1)
        in_line, aside_m = in_line[best], aside_m[best]
        opposite = real * (1 - in_line) / (1 + ((aside_m / 15) ** 2) ** 2)
        self.kerb = way[best]
        self.far_kerb = 1j * self.kerb * _sum(opposite * np.sign(aside_m)) / 3

        self._kinds = {
            "same_side": weight * same_side,
            "other_side": weight * other_side,
            "same_kerb": in_line,
            "far_kerb": opposite,
        }
        self.counts = {name: np.log1p(_sum(kind)) for name, kind in self._kinds.items()}
        self.mean_directions = {
            "all": _mean(way, weight),
            "same_side": _mean(way, self._kinds["same_side"]),
            "other_side": _mean(way, self._kinds["other_side"]),
            "other_streets": _mean(way, weight * ~same_street),
        }

        rise = rise * same_side
        by_position = (np.float32(2.5) + np.float32(3) * other_side) / (in_line**2 + 0.05)
        cost = distance_m * np.where(rise != 0, np.float32(1), by_position)
        self._find_next_door(offset, np.where(real, cost, FAR), rise)
        self._find_street(offset, real & ~same_side, other_side)
        self._find_skipped_numbers(offset, rise, (named.astype(np.int64) << 32) + number)

    def spread(self, totals: NDArray) -> NDArray:
        """Each column of addresses × columns, smoothed over the few blocks round each address."""
        for _pass in range(3):
            totals = totals / (NEIGHBOURS + 1) + self._to_neighbours @ totals
        return totals

    def along_street(self, values: NDArray) -> dict[str, NDArray]:
        """The mean on this side of the street and on the other: by number, then by position."""
        near = values[self._near]
        return {name: _mean(near, kind) for name, kind in self._kinds.items()}

    def along_side(self, values: NDArray) -> NDArray:
        """The mean over a longer stretch of an address's own side of the street."""
        own_side = self._kinds["same_side"] + self._kinds["same_kerb"]
        near = (values + 3 * _mean(values[self._near], own_side)) / 4
        return _mean(near[self._near], own_side)

    def beside(self, values: NDArray) -> NDArray:
        """Half the sum over the next-door addresses."""
        return _sum(values[self.next_door] * self.has_next_door) / 2

    def _vote_on_numbering(self, offset: Places, rise: NDArray, same_street: Flags) -> NDArray:
        """In a sequence, 12 stands between 11 and 13, as nearly in line as with 10 and 14."""
        own = np.arange(len(offset))

        def triple(step: int) -> tuple[Flags, Flags, Floats, Flags]:
            lower, upper = rise == -step, rise == step
            i, j = lower.argmax(axis=1), upper.argmax(axis=1)
            a, b = offset[own, i], offset[own, j]
            product = a * b.conj()
            evenly = -product.real > 0.3 * np.maximum(np.abs(a), np.abs(b)) ** 2
            aside_m = np.abs(product.imag) / (np.abs(a - b) + 0.1)
            return lower[own, i] & upper[own, j], lower[own, i] | upper[own, j], aside_m, evenly

        both_1, either_1, aside_1_m, evenly = triple(1)
        both_2, either_2, aside_2_m, _ = triple(2)
        yes = both_1 & evenly & (aside_1_m < 2.5 + np.where(both_2, aside_2_m, 1))
        votes = yes - np.float32(0.7) * (both_1 & ~yes | either_2 & ~either_1)
        for _pass in range(2):
            votes = (votes + _sum(votes[self._near] * same_street)) / (1 + same_street.sum(axis=1))
        return votes

    def _find_next_door(self, offset: Places, cost: Floats, rise: NDArray) -> None:
        """The neighbour that costs least, then the one that costs least in the other direction."""
        own = np.arange(len(offset))
        first = cost.argmin(axis=1)
        to_first = offset[own, first][:, None]
        same_way = (unit(offset) * unit(to_first).conj()).real > 0.3
        rest = np.where(same_way | (rise * np.sign(rise[own, first])[:, None] > 0), FAR, cost)
        second = rest.argmin(axis=1)
        pair = own[:, None], np.column_stack([first, second])
        costs = np.column_stack([cost[own, first], rest[own, second]])
        has = self.has_next_door = costs < 8 * self.spacing_m[:, 2:]
        self.next_door = np.where(has, self._near[pair], own[:, None])
        self.to_next_door = np.where(has, offset[pair], to_first * np.array([1, -1], np.float32))
        ways = unit(self.to_next_door)
        self.normal = 1j * unit(ways[:, 0] - ways[:, 1])

        def over_usual(values: Floats, known: Flags) -> Floats:
            logs, counts = np.log(np.where(known, values, 1), dtype=np.float32), _sum(known)
            totals = _sum(logs)
            usual = (totals + _sum(totals[self._near])) / (counts + _sum(counts[self._near]) + 0.01)
            return np.clip(logs - usual[:, None], -1.5, 1.5) * known

        self.is_numbered = has & (rise[pair] != 0)
        self.number_step = over_usual(np.abs(rise[pair]), self.is_numbered)
        self.width = over_usual(np.abs(self.to_next_door) + 1, has)
        self.step_scatter = _sum(_sum(np.abs(self.number_step))[self._near]) / NEIGHBOURS
        self.width_scatter = _sum(_sum(np.abs(self.width))[self._near]) / NEIGHBOURS

    def _find_skipped_numbers(self, offset: Places, rise: NDArray, keys: NDArray) -> None:
        """`keys` are the numbers, each street's in a range of its own."""
        steps = np.stack([np.where(way > 0, way, FAR) for way in (rise, -rise)], axis=1)
        self.to_next_number = np.take_along_axis(offset, steps.argmin(axis=2), axis=1)
        step = steps.min(axis=2)
        theirs = step[self._near].reshape(len(step), -1)
        known = _sum(theirs < FAR) + 2
        halved = [_sum(2 * theirs <= own[:, None]) / known for own in step.T]
        between = np.where(self.in_sequence[:, None] > 0, step // 2, step // 4 * 2) * [1, -1]
        is_absent = ~np.isin(keys[:, None] + between.astype(np.int64), keys)
        self.skips_number = np.column_stack(halved) ** 2 * (step < FAR) * is_absent

    def _find_street(self, offset: Places, may_face: Flags, other_side: Flags) -> None:
        turned = offset * self.normal.conj()[:, None]
        across_m, along = turned.real, turned.imag / (self.spacing_m[:, 2:] + 1)
        facing = may_face / (1 + (across_m / 18) ** 2) ** 2 + other_side * np.float32(0.7)
        sides = across_m / (np.abs(across_m) + 2) * facing / (1 + 2 * along**2)
        inward = -self.normal * np.tanh(_sum(sides))
        for _pass in range(3):
            inward = (inward + 2 * self.beside(inward)) / 3
        self.inward = inward


def _sum(table: NDArray) -> NDArray:
    """Row sums. NumPy's own are several times slower on short rows."""
    return table @ np.ones(table.shape[1], np.float32)


def _mean(values: NDArray, weights: Floats) -> NDArray:
    return _sum(values * weights) / (_sum(weights) + 0.2)
