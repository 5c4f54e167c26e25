"""Lot lines estimated from buildings, addresses and streets.

Each address is paired with a house. A spine runs from the street through the house into the back
garden, and a plot is the ground that is nearer to its spine and house than to any other's.
"""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import shapely
from scipy import sparse

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.matches import NONE
from pool_assets.addresses.linking.plane import (
    Places,
    Plane,
    Rows,
    Shapes,
    as_columns,
    centres,
    nearest,
    unit,
)
from pool_assets.addresses.linking.scene import AddressPoints, Streets
from pool_assets.addresses.records import MADE_UP_KEY
from pool_assets.project.errors import InputError
from pool_assets.project.ground import WGS84, Floats
from pool_assets.project.progress import progress_bar

LEAST_HOUSE_M2 = 35.0
USUAL_HOUSE_M2 = 120.0
PAIRING_REACH_M = 70.0
STREET_REACH_M = 80.0
STREET_HALF_WIDTH_M = 4.0
SPACING_RANGE_M = (12.0, 70.0)
# In units of the local spacing of homes.
BACK_GARDEN = 1.0
EMPTY_LOT = 1.8
REACH = 0.7
# A lot's middle line lies this far from the house towards the gate.
GATE_PULL = 0.5
SEED_STEP_M = 4.0
# The far end of a spine only bounds its plot, and takes nothing from the neighbour behind.
CLAIMED_SHARE = 0.65
BLOCK_M = 1000.0


def estimate_plots(layers: AddressLayers) -> gpd.GeoDataFrame:
    """One polygon for each address point or lone house, with `address_id`, `area_m2` and `score`.

    The score only ranks: it is high where neighbours bound a plot that has a house and an address.
    """
    addresses = layers.addresses[~layers.addresses.geometry.to_wkb().duplicated()]
    given = [frame for frame in (addresses, layers.buildings) if frame is not None and len(frame)]
    if not given:
        raise InputError("Plots are estimated from addresses or buildings, and there are neither.")
    plane = Plane.around(given[0].total_bounds.reshape(2, 2))
    buildings, lines = plane.shapes(layers.footprints()), plane.shapes(layers.street_lines())
    houses = buildings[shapely.area(buildings) >= LEAST_HOUSE_M2]
    gates = plane.places(centres(addresses.geometry.to_numpy()))
    roofs = np.asarray(centres(houses) @ [1, 1j], np.complex128)
    streets = Streets(lines)
    from_street = streets.offsets(gates)
    by_numbers = _offsets_by_numbering(
        AddressPoints.of(gates, addresses["street"], addresses["number"])
    )
    from_street = np.where(np.abs(from_street) < STREET_REACH_M, from_street, by_numbers)
    house = _pair(gates, from_street, roofs, houses, streets)
    lone = _lone_houses(gates, roofs, houses, house)
    house = np.concatenate([house, lone])
    fronts = np.concatenate([gates, roofs[lone]])
    homes = np.where(house == NONE, fronts, np.append(roofs, 0)[house])
    spacing_m = _spacing_m(homes)
    from_street = np.concatenate([from_street, streets.offsets(roofs[lone])])
    spines = _spines(fronts, homes, from_street, spacing_m)
    claims = shapely.line_interpolate_point(spines, CLAIMED_SHARE, normalized=True)
    claims = shapely.shortest_line(shapely.get_point(spines, 0), claims)
    # None, not an empty polygon, on which GEOS crashes when it adds points along edges.
    footprints = np.array([*houses, None], object)[house]
    seeds = shapely.geometrycollections(np.column_stack([claims, footprints]))
    cells = _cells(seeds, homes)
    plots = shapely.intersection(cells, shapely.buffer(spines, REACH * spacing_m, cap_style="flat"))
    bounded = shapely.area(plots) / np.maximum(shapely.area(cells), 1)
    plots = _own_side(plots, homes, lines)
    ids = np.concatenate([addresses["address_id"].to_numpy(object), np.full(len(lone), "")])
    columns = {
        "score": (bounded * np.where((house != NONE) & (ids != ""), 1, 0.5)).round(3),
        "area_m2": shapely.area(plots).round(1),
        "address_id": ids,
    }
    frame = gpd.GeoDataFrame(columns, geometry=plots, crs=plane.crs)
    return frame[frame["area_m2"] > 0].reset_index(drop=True).to_crs(WGS84)


def _pair(
    gates: Places, from_street: Places, roofs: Places, houses: Shapes, streets: Streets
) -> Rows:
    """Each address's own house, or `NONE`: one to one, near, large, and not across a street."""
    if not len(gates) or not len(houses):
        return np.full(len(gates), NONE)
    rows, real = nearest(roofs, gates, 8, 2 * PAIRING_REACH_M)
    cost_m = 1 + shapely.distance(shapely.points(as_columns(gates))[:, None], houses[rows])
    inward = unit(np.where(np.abs(from_street) < STREET_REACH_M, from_street, 0))
    offset_m = (roofs[rows] - gates[:, None]) * inward.conj()[:, None]
    # Lots are deep and narrow, so a house that is off to the side, or ahead, is a neighbour's.
    cost_m += np.abs(offset_m.imag) + (-offset_m.real).clip(0)
    cost_m *= np.maximum(USUAL_HOUSE_M2 / shapely.area(houses)[rows], 1) ** 0.5
    cost_m += PAIRING_REACH_M * streets.crossed(roofs[rows], gates[:, None])
    choices = sparse.coo_array(
        (cost_m[real], (np.nonzero(real)[0], rows[real])), (len(gates), len(houses))
    )
    going_without = sparse.eye_array(len(gates)) * PAIRING_REACH_M
    costs = sparse.hstack([choices, going_without], format="csr")
    house = sparse.csgraph.min_weight_full_bipartite_matching(costs)[1]
    return np.where(house < len(houses), house, NONE)


def _lone_houses(gates: Places, roofs: Places, houses: Shapes, house: Rows) -> Rows:
    """Houses with no address that stand too far from the others to be their outbuildings."""
    free = np.setdiff1d(np.flatnonzero(shapely.area(houses) >= USUAL_HOUSE_M2 / 2), house)
    homes = np.concatenate([gates[house == NONE], roofs[house[house != NONE]]])
    if not len(homes) or not len(free):
        return free
    closest = nearest(homes, roofs[free], 1)[0][:, 0]
    return free[np.abs(roofs[free] - homes[closest]) > _spacing_m(homes)[closest]]


def _spacing_m(homes: Places) -> Floats:
    rows = nearest(homes, homes, 8)[0]
    to_next_m = np.abs(homes[rows[:, 1:3]] - homes[:, None]).mean(axis=1)
    return np.median(to_next_m[rows], axis=1).clip(*SPACING_RANGE_M)


def _offsets_by_numbering(sites: AddressPoints) -> Places:
    """The vector from its street to each address, from the next numbers and those opposite.

    It is infinite where the neighbours do not show how the street runs.
    """
    if not len(sites.places):
        return sites.places
    rows, real = nearest(sites.places, sites.places, 12, 2 * STREET_REACH_M)
    to_others = sites.places[rows] - sites.places[:, None]
    same_street = real & (sites.street[rows] == sites.street[:, None]) & (sites.street[rows] >= 0)
    steps = np.abs(sites.number[rows] - sites.number[:, None])
    beside = same_street & (steps % 2 == 0) & (steps > 0)
    nearness = real / (np.abs(to_others) ** 2 + 100)
    # Squares make the two ways along a street agree.
    along = (unit(to_others) ** 2 * np.where(beside, nearness / (steps + 1) ** 2, 0)).sum(axis=1)
    across = 1j * unit(np.sqrt(along))
    sideways_m = (to_others * across.conj()[:, None]).real
    facing = (np.abs(sideways_m) > STREET_HALF_WIDTH_M) * nearness**2 * (1 + 3 * same_street)
    half_width_m = -(sideways_m * facing).sum(axis=1) / (facing.sum(axis=1) + 1e-15) / 2
    return np.where(along != 0, across * (half_width_m + 1e-3), np.inf)


def _spines(fronts: Places, homes: Places, from_street: Places, spacing_m: Floats) -> Shapes:
    """Lines at right angles to the street, or else along the way from the gate to the house."""
    on_street = np.abs(from_street) < STREET_REACH_M
    inward = np.exp(1j * np.angle(np.where(on_street, from_street, homes - fronts)))
    # A gate on the centre line says nothing of its side of the street, which the house does.
    inward *= np.where(((homes - fronts) * inward.conj()).real < -2 * STREET_HALF_WIDTH_M, -1, 1)
    setback_m = np.where(on_street, np.abs(from_street), 0)
    starts = fronts - inward * np.maximum(setback_m - STREET_HALF_WIDTH_M, 0)
    depth_m = ((homes - starts) * inward.conj()).real.clip(0)
    # A gate with no house has a lot of the usual depth behind it.
    behind_m = spacing_m * np.where(depth_m < 2 * STREET_HALF_WIDTH_M, EMPTY_LOT, BACK_GARDEN)
    middles = homes + GATE_PULL * (starts + inward * depth_m - homes)
    ends = np.stack([middles - inward * depth_m, middles + inward * behind_m], axis=1)
    return shapely.linestrings(ends.real, ends.imag)


def _cells(seeds: Shapes, homes: Places) -> Shapes:
    """The ground nearest each seed, a block at a time so that memory stays small."""
    cells, tree = np.full(len(seeds), shapely.Polygon()), shapely.STRtree(seeds)
    _, block = np.unique(as_columns(homes) // BLOCK_M, axis=0, return_inverse=True)
    blocks = np.split(np.argsort(block), np.cumsum(np.bincount(block))[:-1])
    for members in progress_bar(blocks, "Estimating plots"):
        extent = shapely.box(*shapely.total_bounds(seeds[members])).buffer(2 * SPACING_RANGE_M[1])
        near = tree.query(extent)
        points, owner = shapely.get_coordinates(
            shapely.segmentize(seeds[near], SEED_STEP_M), return_index=True
        )
        points, first = np.unique(points.round(1), axis=0, return_index=True)
        # Far corners close every cell, and the jitter keeps rows of points from tying.
        corners = shapely.get_coordinates(extent.buffer(BLOCK_M).envelope)[:4]
        points = points + np.random.default_rng(0).uniform(-0.01, 0.01, points.shape)
        diagram = shapely.voronoi_polygons(shapely.multipoints([*points, *corners]), ordered=True)
        parts, owner = shapely.get_parts(diagram)[: len(points)], near[owner[first]]
        for member in members:
            cells[member] = shapely.union_all(parts[owner == member])
    return cells


def _own_side(plots: Shapes, homes: Places, lines: Shapes) -> Shapes:
    """Of each plot less the streets, the part nearest its home."""
    roads = shapely.STRtree(shapely.buffer(lines, STREET_HALF_WIDTH_M, quad_segs=2))
    plots = plots.copy()
    for plot, road in roads.query(plots, "intersects").T:
        plots[plot] = shapely.difference(plots[plot], roads.geometries[road])
    parts, owner = shapely.get_parts(plots, return_index=True)
    away_m = shapely.distance(parts, shapely.points(as_columns(homes))[owner])
    order = np.argsort(-away_m / (shapely.area(parts) + 1e-9))
    plots[owner[order]] = parts[order]
    return shapely.simplify(plots, 0.5)


def as_parcels(layers: AddressLayers, plots: gpd.GeoDataFrame) -> AddressLayers:
    """The layers with plots in place of parcels, so that pools are linked by intersection.

    An estimated plot keeps the address it was made for. A learned one takes those that lie on it.
    """
    keys = MADE_UP_KEY + plots["address_id"] if "address_id" in plots else ""
    parcels = plots[["geometry"]].assign(parcel_key=keys, use="")
    addresses = layers.addresses
    first_here = addresses.groupby(addresses.geometry.to_wkb())["address_id"].transform("first")
    return replace(
        layers, parcels=parcels, addresses=addresses.assign(parcel_key=MADE_UP_KEY + first_here)
    )
