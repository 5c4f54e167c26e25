"""The ground round some pools, in metres, as the ranker sees it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from pool_assets.addresses.linking.plane import Flags, Places, Rows, Shapes, nearest, unit
from pool_assets.project.ground import Floats

CANDIDATES = 10
NEIGHBOURS = 7
POOL_HALF_SIZE_M = 2.5
STREET_STEP_M = 3.0


@dataclass(frozen=True)
class AddressPoints:
    """Distinct places that have an address. Flats that share a point count once."""

    places: Places
    street: Rows
    """A code for the street's name; negative where there is none."""
    number: Floats

    @classmethod
    def of(cls, places: Places, streets: pd.Series, numbers: pd.Series) -> Self:
        codes, distinct = pd.factorize(numbers)
        digits = pd.Series(distinct, dtype=str).str.extract(r"([0-9]{1,9})")[0].astype(float)
        street = pd.factorize(streets.str.lower().replace("", None))[0]
        return cls(places, street, digits.to_numpy()[codes])

    def take(self, rows: Rows) -> Self:
        return type(self)(self.places[rows], self.street[rows], self.number[rows])


@dataclass(frozen=True)
class Structures:
    """Pools, then buildings, each reduced to a rotated rectangle."""

    places: Places
    is_pool: Flags
    area_m2: Floats
    axis: Places
    """A unit vector along the rectangle."""
    half_size_m: Places
    """Half the length along the axis, and (imaginary) half the width across it."""

    @classmethod
    def of(cls, pools: Places, footprints: Shapes) -> Self:
        centre, axis, half_size_m = _rectangles(footprints)
        ones = np.ones(len(pools))
        return cls(
            places=np.concatenate([pools, centre]),
            is_pool=np.arange(len(pools) + len(footprints)) < len(pools),
            area_m2=np.concatenate([0 * ones, shapely.area(footprints)]),
            axis=np.concatenate([ones, axis]),
            half_size_m=np.concatenate([ones * POOL_HALF_SIZE_M * (1 + 1j), half_size_m]),
        )

    def gap_m(self, rows: Rows, places: Places) -> Floats:
        """The distance from these structures' edges to these places."""
        offset = places - self.places[rows]
        turned, half = offset * self.axis[rows].conj(), self.half_size_m[rows]
        along, across = np.abs(turned.real) - half.real, np.abs(turned.imag) - half.imag
        from_rectangle = np.hypot(np.maximum(along, 0), np.maximum(across, 0))
        from_disc = np.maximum(np.abs(offset) - POOL_HALF_SIZE_M, 0)
        return np.where(self.is_pool[rows], from_disc, from_rectangle)


class Streets:
    """Centre lines, which may be none at all."""

    def __init__(self, lines: Shapes) -> None:
        points, line = shapely.get_coordinates(
            shapely.segmentize(shapely.get_parts(lines), STREET_STEP_M), return_index=True
        )
        places = points @ [1, 1j]
        joined = (line[1:] == line[:-1]) & (places[1:] != places[:-1])
        self._starts, self._steps = places[:-1][joined], np.diff(places)[joined]
        self._tree = shapely.STRtree(lines)

    def offsets(self, places: Places) -> Places:
        """The vector from the nearest street to each place: infinite without streets."""
        if not len(self._starts):
            return np.full(len(places), np.inf, complex)
        piece = nearest(self._starts + self._steps / 2, places, 1)[0][:, 0]
        offset, step = places - self._starts[piece], self._steps[piece]
        return offset - step * np.clip((offset / step).real, 0, 1)

    def crossed(self, starts: Places, ends: Places) -> Flags:
        """Whether a street lies between two places. Stops short, as addresses can lie on one."""
        starts, ends = np.broadcast_arrays(starts, ends)
        crossed = np.zeros(starts.size, bool)
        if len(self._starts):
            ends = ends - unit(ends - starts) * np.minimum(2, np.abs(ends - starts) / 2)
            paths = np.stack([starts.ravel(), ends.ravel()], axis=1)
            lines = shapely.linestrings(paths.real, paths.imag)
            crossed[self._tree.query(lines, "intersects")[0]] = True
        return crossed.reshape(starts.shape)


@dataclass(frozen=True)
class Scene:
    """Each structure with its candidates (the nearest addresses) and its nearest structures.

    Both tables are padded where there are too few; the flags say which entries are real.
    """

    structures: Structures
    addresses: AddressPoints
    streets: Streets
    candidates: NDArray[np.intp]
    is_candidate: Flags
    neighbours: NDArray[np.intp]
    is_neighbour: Flags

    @classmethod
    def of(cls, structures: Structures, addresses: AddressPoints, streets: Streets) -> Self:
        candidates, is_candidate = nearest(addresses.places, structures.places, CANDIDATES)
        neighbours, is_neighbour = nearest(
            structures.places, structures.places, NEIGHBOURS + 1, 150
        )
        return cls(
            structures,
            addresses,
            streets,
            candidates,
            is_candidate,
            neighbours[:, 1:],
            is_neighbour[:, 1:],
        )

    @property
    def to_candidates(self) -> Places:
        return self.addresses.places[self.candidates] - self.structures.places[:, None]

    @property
    def to_neighbours(self) -> Places:
        return self.structures.places[self.neighbours] - self.structures.places[:, None]


def _rectangles(footprints: Shapes) -> tuple[Places, Places, Places]:
    """The centre, axis and half size of the rectangle that follows each footprint's walls."""
    points, owner = shapely.get_coordinates(footprints, return_index=True)
    corners = points @ [1, 1j]
    if not len(corners):
        return corners, corners, corners
    starts = np.searchsorted(owner, np.arange(len(footprints)))
    walls = np.append(np.diff(corners) * (owner[1:] == owner[:-1]), 0)
    # The fourth power makes walls at right angles agree.
    axis = np.exp(0.25j * np.angle(np.add.reduceat(np.abs(walls) * unit(walls) ** 4, starts)))
    turned = (corners - corners[starts][owner]) * axis[owner].conj()
    low, high = (
        bound.reduceat(turned.real, starts) + 1j * bound.reduceat(turned.imag, starts)
        for bound in (np.minimum, np.maximum)
    )
    return corners[starts] + axis * (low + high) / 2, axis, (high - low) / 2


Sites = AddressPoints
