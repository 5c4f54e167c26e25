"""The ground round some pools, in metres, as the ranker sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from pool_assets.addresses.linking import rectangles
from pool_assets.addresses.linking.plane import (
    Flags,
    Places,
    Rows,
    Shapes,
    as_columns,
    nearest,
    place_tree,
    unit,
)
from pool_assets.project.ground import Floats

CANDIDATES = 10
NEIGHBOURS = 7
REACH_M = 1000.0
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
    has_outline: Flags
    area_m2: Floats
    """Zero for pools."""
    axis: Places
    axis_certainty: Floats
    half_size_m: Places

    @classmethod
    def of(cls, pools: Places, outlines: Shapes, footprints: Shapes) -> Self:
        """`outlines` has a polygon or None for each pool. Only its shape counts, not its place."""
        both = rectangles.of_pools(pools, outlines), rectangles.of_footprints(footprints)
        joined = rectangles.Rectangles._make(map(np.concatenate, zip(*both, strict=True)))
        places, axis, certainty, half_size_m = joined
        return cls(
            places=places,
            is_pool=np.arange(len(places)) < len(pools),
            has_outline=np.append(rectangles.has_outline(outlines), np.ones(len(footprints), bool)),
            area_m2=np.append(np.zeros(len(pools)), shapely.area(footprints)).astype(np.float32),
            axis=axis.astype(np.complex64),
            axis_certainty=certainty.astype(np.float32),
            half_size_m=half_size_m.astype(np.complex64),
        )

    def gap_m(self, rows: Rows, places: Places) -> Floats:
        """The distance from these structures' edges to these places."""
        offset = (places - self.places[rows]).astype(np.complex64)
        turned, half = offset * self.axis[rows].conj(), self.half_size_m[rows]
        along, across = np.abs(turned.real) - half.real, np.abs(turned.imag) - half.imag
        from_rectangle = np.sqrt(np.maximum(along, 0) ** 2 + np.maximum(across, 0) ** 2)
        from_disc = np.maximum(np.abs(offset) - half.real, 0)
        is_round = self.is_pool[rows] & (self.axis_certainty[rows] < 0.3)
        return np.where(is_round, from_disc, from_rectangle)

    def is_mid_roof(self, rows: Rows, places: Places) -> Flags:
        """Whether places lie near these buildings' middles, which a gate on the wall does not."""
        return np.abs(places - self.places[rows]) < 0.35 * np.sqrt(self.area_m2[rows])

    def half_width_m(self, rows: Rows, direction: Places) -> Floats:
        """How far these structures reach from their centres, across a unit direction."""
        turned, half = direction * self.axis[rows].conj(), self.half_size_m[rows]
        return np.sqrt((half.real * turned.imag) ** 2 + (half.imag * turned.real) ** 2)


class Streets:
    """Centre lines, which may be none at all."""

    def __init__(self, lines: Shapes) -> None:
        points, line = shapely.get_coordinates(
            shapely.segmentize(shapely.get_parts(lines), STREET_STEP_M), return_index=True
        )
        places = points @ [1, 1j]
        joined = (line[1:] == line[:-1]) & (places[1:] != places[:-1])
        self._starts, self._steps = places[:-1][joined], np.diff(places)[joined]
        self._lines, self._middles = lines, place_tree(self._starts + self._steps / 2)

    def offsets(self, places: Places) -> Places:
        """The vector from the nearest street to each place: infinite without streets."""
        if not len(self._starts):
            return np.full(len(places), np.inf, complex)
        piece = self._middles.query(as_columns(places))[1]
        offset, step = places - self._starts[piece], self._steps[piece]
        return offset - step * np.clip((offset / step).real, 0, 1)

    def crossed(self, starts: Places, ends: Places, clear_m: Floats | float = 0) -> Flags:
        """Whether a street lies between two places. Stops short, as addresses can lie on one.

        `clear_m` is the sum of the two places' distances from a street: no shorter path crosses.
        """
        starts, ends = np.broadcast_arrays(starts, ends)
        crossed = np.zeros(starts.shape, bool)
        if len(self._starts):
            may_cross = np.abs(ends - starts) > clear_m - STREET_STEP_M / 2
            starts, ends = starts[may_cross], ends[may_cross]
            ends = ends - unit(ends - starts) * np.minimum(2, np.abs(ends - starts) / 2)
            lines = shapely.linestrings(as_columns(np.stack([starts, ends], axis=1)))
            hits = shapely.STRtree(lines).query(self._lines, "intersects")[1]
            crossed.flat[np.flatnonzero(may_cross)[hits]] = True
        return crossed


@dataclass(frozen=True)
class Scene:
    """Each structure with its candidates (the nearest addresses) and its nearest structures.

    Both tables are padded where there are too few; the flags say which entries are real.
    """

    structures: Structures
    addresses: AddressPoints
    streets: Streets
    rows: Rows
    """The structures that the tables are about: all of them, except after `only`."""
    candidates: NDArray[np.intp]
    is_candidate: Flags
    neighbours: NDArray[np.intp]
    is_neighbour: Flags

    @classmethod
    def of(cls, structures: Structures, addresses: AddressPoints, streets: Streets) -> Self:
        candidates, is_candidate = nearest(addresses.places, structures.places, CANDIDATES, REACH_M)
        neighbours, is_neighbour = nearest(
            structures.places, structures.places, NEIGHBOURS + 1, 150
        )
        tables = candidates, is_candidate, neighbours[:, 1:], is_neighbour[:, 1:]
        return cls(structures, addresses, streets, np.arange(len(candidates)), *tables)

    def only(self, rows: Rows) -> Self:
        tables = self.rows, self.candidates, self.is_candidate, self.neighbours, self.is_neighbour
        parts: list[Any] = [np.asfortranarray(table[rows]) for table in tables]
        return type(self)(self.structures, self.addresses, self.streets, *parts)

    @cached_property
    def to_candidates(self) -> Places:
        return self._from_structures(self.addresses.places[self.candidates])

    @cached_property
    def to_neighbours(self) -> Places:
        return self._from_structures(self.structures.places[self.neighbours])

    def _from_structures(self, places: Places) -> Places:
        return (places - self.structures.places[self.rows, None]).astype(np.complex64)
