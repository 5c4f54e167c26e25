"""The outlines and streets of the report's map, in few bytes."""

import re
from itertools import pairwise
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.text import map_distinct

_STEP_DEG = 1e-5
_STRAIGHT_DEG = 4e-5
# About 280 m: a few houses on each side, and short enough to be straight.
_STRETCH_DEG = 0.0025
_LEAST_ADDRESSES = 5


def rings(polygons: gpd.GeoDataFrame) -> list[list[list[float]]]:
    parts = shapely.get_parts(shapely.simplify(polygons.geometry.to_numpy(), _STEP_DEG))
    outlines = shapely.get_rings(shapely.orient_polygons(parts))
    return [np.round(shapely.get_coordinates(ring), 6).tolist() for ring in outlines]


def street_lines(streets: gpd.GeoDataFrame, bounds: list[float]) -> list[list[Any]]:
    """For each named line, its name and then its steps in 100,000ths of a degree."""
    streets = streets[streets["name"] != ""].sort_values("name")
    near = shapely.clip_by_rect(streets.geometry.to_numpy(), *bounds)
    pieces, row = shapely.get_parts(near, return_index=True)
    if not len(pieces):
        return []
    # Many layers cut a street at every junction, which leaves no piece long enough for its name.
    codes, names = pd.factorize(streets["name"].to_numpy()[row])
    whole = shapely.line_merge(shapely.multilinestrings(pieces, indices=codes))
    lines, street = shapely.get_parts(shapely.simplify(whole, _STRAIGHT_DEG), return_index=True)
    return _packed_lines(names[street], lines)


def lines_between_addresses(addresses: pd.DataFrame, bounds: list[float]) -> list[list[Any]]:
    """Where to write each street's name when there is no street layer, as `street_lines` has it.

    `addresses` has `number`, `street`, `lon` and `lat`. A stretch runs midway between the odd and
    the even numbers, in the direction that each side runs.
    """
    west, south, east, north = bounds
    inside = addresses["lon"].between(west, east) & addresses["lat"].between(south, north)
    addresses = addresses[inside & (addresses["street"] != "")]
    shrink = np.cos(np.radians((south + north) / 2))
    street, names = pd.factorize(addresses["street"])
    points = pd.DataFrame({"x": addresses["lon"] * shrink, "y": addresses["lat"]})
    # Cells are centred on each street, so that their edges seldom part its two sides.
    cells = ((points - points.groupby(street).transform("mean")) / _STRETCH_DEG).round()
    stretch = cells.assign(street=street).groupby(["street", "x", "y"]).ngroup().to_numpy()
    side = 2 * stretch + (map_distinct(addresses["number"], _parity) == "odd").to_numpy()

    sides = points.groupby(side).mean()
    middle = sides.groupby(sides.index // 2).mean().to_numpy()
    x, y = (points - points.groupby(side).transform("mean")).to_numpy().T
    count = np.bincount(stretch)
    xx, yy, xy = (np.bincount(stretch, product) / count for product in (x * x, y * y, x * y))
    angle = np.arctan2(2 * xy, xx - yy) / 2
    spread = np.hypot(xx - yy, 2 * xy)
    half = np.sqrt(3 * spread)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    # Round a bend or a cul-de-sac, the houses show no direction.
    clear = (count >= _LEAST_ADDRESSES) & (spread > 0.75 * (xx + yy))
    ends = np.stack([middle - half, middle + half], axis=1)[clear] / [shrink, 1]
    first = np.unique(stretch, return_index=True)[1]
    return _packed_lines(names.to_numpy()[street[first[clear]]], shapely.linestrings(ends))


def _parity(number: str) -> str:
    last_digit = re.search(r"\d(?!\d)", number)
    return "odd" if last_digit and int(last_digit[0]) % 2 else "even"


def _packed_lines(names: np.ndarray, lines: np.ndarray) -> list[list[Any]]:
    points = np.round(shapely.get_coordinates(lines) / _STEP_DEG).astype(int)
    steps = np.diff(points, axis=0, prepend=0).ravel().tolist()
    spans = pairwise([0, *(2 * np.cumsum(shapely.get_num_coordinates(lines))).tolist()])
    return [[name, *steps[start:end]] for name, (start, end) in zip(names, spans, strict=True)]
