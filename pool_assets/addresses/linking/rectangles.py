"""Outlines reduced to rotated rectangles."""

from typing import NamedTuple

import numpy as np
import shapely

from pool_assets.addresses.linking.plane import Flags, Places, Rows, Shapes, unit
from pool_assets.project.ground import Floats

POOL_HALF_SIZE_M = 2.5
LARGEST_POOL_HALF_SIZE_M = 8.0


class Rectangles(NamedTuple):
    centre: Places
    axis: Places
    """A unit vector along the rectangle."""
    certainty: Floats
    """How clearly the outline shows the axis, from 0 to 1."""
    half_size_m: Places
    """Half the length along the axis, and (imaginary) half the width across it."""


def of_footprints(footprints: Shapes) -> Rectangles:
    """The rectangle that follows each footprint's walls."""
    if not len(footprints):
        none = np.zeros(0, complex)
        return Rectangles(none, none, none.real, none)
    corners, walls, owner, starts = _edges(footprints)
    # The fourth power makes walls at right angles agree.
    grid = np.add.reduceat(np.abs(walls) * unit(walls) ** 4, starts)
    axis = np.exp(0.25j * np.angle(grid))
    turned = (corners - corners[starts][owner]) * axis[owner].conj()
    low, high = (
        bound.reduceat(turned.real, starts) + 1j * bound.reduceat(turned.imag, starts)
        for bound in (np.minimum, np.maximum)
    )
    certainty = np.abs(grid) / np.add.reduceat(np.abs(walls), starts)
    return Rectangles(corners[starts] + axis * (low + high) / 2, axis, certainty, (high - low) / 2)


def of_pools(places: Places, outlines: Shapes) -> Rectangles:
    """The rectangle with each outline's second moments; a point gets the size of a small pool.

    Edges would mislead, as an outline that was traced from pixels has them along the pixels.
    """
    ones = np.ones(len(places))
    found = Rectangles(places, ones + 0j, 0 * ones, ones * POOL_HALF_SIZE_M * (1 + 1j))
    known = has_outline(outlines)
    if known.any():
        rings = shapely.get_exterior_ring(shapely.get_geometry(outlines[known], 0))
        corners, edges, owner, starts = _edges(rings)
        a = corners - corners[starts][owner]
        b, area = a + edges, (a.conj() * edges).imag

        def mean(of_triangle: np.ndarray) -> np.ndarray:
            return np.add.reduceat(area * of_triangle, starts) / np.add.reduceat(area, starts)

        middle = mean((a + b) / 3)
        stretch = mean((a * a + a * b + b * b) / 6) - middle**2
        spread = mean((a * (a + b).conj() + b * b.conj()).real / 6) - np.abs(middle) ** 2
        length_m, width_m = (
            np.sqrt(
                np.clip(1.5 * (spread + sign * np.abs(stretch)), 1, LARGEST_POOL_HALF_SIZE_M**2)
            )
            for sign in (1, -1)
        )
        found.axis[known] = np.exp(0.5j * np.angle(stretch))
        found.certainty[known] = np.minimum(2.5 * np.abs(stretch) / spread, 1)
        found.half_size_m[known] = length_m + 1j * width_m
    return found


def has_outline(outlines: Shapes) -> Flags:
    return shapely.area(shapely.get_geometry(outlines, 0)) > 1


def _edges(shapes: Shapes) -> tuple[Places, Places, Rows, Rows]:
    """Every corner, the edge that leaves it, the shape that it is of, and each shape's first."""
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    corners = points @ [1, 1j]
    edges = np.append(np.diff(corners) * (owner[1:] == owner[:-1]), 0)
    return corners, edges, owner, np.searchsorted(owner, np.arange(len(shapes)))
