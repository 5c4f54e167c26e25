"""Lays out the town's streets and lots, drawing each and noting what is true of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from pool_assets.demo import drawing
from pool_assets.demo.canvas import Canvas, Colour, Frame
from pool_assets.demo.drawing import ASPHALT, BLUE_ROOF, CONCRETE, ROOFS, pick
from pool_assets.project.ground import Floats

CITY, REGION = "Exampleton", "ZZ"
_NAMES = ("Example", "Sample", "Placeholder", "Fictional", "Imaginary", "Pretend", "Made-Up")
_KINDS = ("Avenue", "Road", "Drive", "Lane", "Way", "Terrace")
_STREET_M = 14.0
_LOT_DEPTH_M = 39.0
_LOTS_A_SIDE = 6
_BLOCK_M = (146.0, 2 * _LOT_DEPTH_M + _STREET_M)
_MARGIN_M = 4.0
_POOL_SHARE = 0.36
_MURKY_SHARE = 0.3
_FLATS, _SCHOOL, _UNADDRESSED = (0, 1), (1, 1), (1, 2)  # column and row of the block
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Layout:
    """The canvas, and a row for each thing on it. Geometry is in the canvas's metres."""

    canvas: Canvas
    quirks: bool
    streets: Rows = field(default_factory=list)
    parcels: Rows = field(default_factory=list)
    buildings: Rows = field(default_factory=list)
    addresses: Rows = field(default_factory=list)
    pools: Rows = field(default_factory=list)
    paving: Rows = field(default_factory=list)


@dataclass(frozen=True)
class _Lot:
    """Its frame is at the middle of its front, with y running away from the street."""

    frame: Frame
    width_m: float
    outline: shapely.Polygon
    parcel_id: str
    address: dict[str, str] | None


def lay_out_town(canvas: Canvas, size_m: float, quirks: bool) -> Layout:
    town = Layout(canvas, quirks)
    columns, rows = (int((size_m - 2 * _MARGIN_M) // pitch_m) for pitch_m in _BLOCK_M)
    corner_m = (size_m - np.multiply(_BLOCK_M, (columns, rows))) / 2
    xs_m = corner_m[0] + _BLOCK_M[0] * np.arange(columns + 1)
    ys_m = corner_m[1] + _BLOCK_M[1] * np.arange(rows + 1)
    _lay_streets(town, xs_m, ys_m, size_m)
    for row in range(rows):
        for column in range(columns):
            _lay_block(town, column, row, xs_m[column], ys_m[row])
    _plant_trees(town, size_m)
    return town


def _bend(points_m: ArrayLike) -> Floats:
    """Curves the square grid gently."""
    x, y = np.asarray(points_m, float).T
    return np.stack([x + 3 * np.sin(y / 80), y + 9 * np.sin(x / 85)], axis=-1)


def _street_name(row: int) -> str:
    lap, kind = divmod(row // len(_NAMES), len(_KINDS))
    return f"{'Far ' * lap}{_NAMES[row % len(_NAMES)]} {_KINDS[kind]}"


def _lay_streets(town: Layout, xs_m: Floats, ys_m: Floats, size_m: float) -> None:
    along_m = np.linspace(0, size_m, int(size_m // 10))
    lines = {_street_name(row): (along_m, y_m) for row, y_m in enumerate(ys_m)}
    lines |= {f"Demo Street {column + 1}": (x_m, along_m) for column, x_m in enumerate(xs_m)}
    bent = {name: _bend(np.column_stack(np.broadcast_arrays(*xy))) for name, xy in lines.items()}
    for colour, width_m in ((CONCRETE, _STREET_M - 1), (ASPHALT, 9.5), ((120, 116, 106), 5)):
        for line in bent.values():
            town.canvas.stroke(line, colour, width_m)
    for name, line in bent.items():
        town.streets.append(
            {"name": name, "highway": "residential", "geometry": shapely.LineString(line)}
        )


def _lay_block(town: Layout, column: int, row: int, left_m: float, top_m: float) -> None:
    for side, facing in enumerate((1, -1)):
        build = {(_FLATS, 0): _build_flats, (_SCHOOL, 1): _build_school}.get(((column, row), side))
        shares = town.canvas.random.uniform(0.92, 1.08, 1 if build else _LOTS_A_SIDE)
        edges_m = np.cumsum([0, *shares]) / shares.sum() * (_BLOCK_M[0] - _STREET_M)
        edges_m += left_m + _STREET_M / 2
        front_m = top_m + side * _BLOCK_M[1] + facing * _STREET_M / 2
        for index in range(len(shares)):
            west_m, east_m = edges_m[index : index + 2]
            square = shapely.box(west_m, front_m, east_m, front_m + facing * _LOT_DEPTH_M)
            address = {
                "number": str(100 * (column + 1) + 2 * index + side + 1),
                "street": _street_name(row + side),
                "city": CITY,
                "region": REGION,
                "postcode": f"{10 + column // 2:05d}",
            }
            middle_m = (west_m + east_m) / 2
            start, end = _bend([(middle_m, front_m), (middle_m + facing, front_m)])
            lot = _Lot(
                Frame(start[0], start[1], np.arctan2(*(end - start)[::-1])),
                east_m - west_m,
                shapely.transform(square.segmentize(12), _bend),
                f"P{len(town.parcels) + 1:05d}",
                None if (column, row) == _UNADDRESSED else address,
            )
            (build or _build_home)(town, lot)


def _record(town: Layout, lot: _Lot, use: str, *footprints: shapely.Polygon) -> None:
    """Note a lot and its buildings. Each flat, or else the one building, has an address."""
    town.parcels.append({"parcel_id": lot.parcel_id, "use": use, "geometry": lot.outline})
    flats = 4 if use == "apartments" else 0
    for index, footprint in enumerate(footprints):
        town.buildings.append({"building": use, "geometry": footprint})
        for unit in [f"{index + 1}{letter}" for letter in "ABCD"[:flats]] or [""]:
            if lot.address:
                town.addresses.append(lot.address | {"unit": unit, "geometry": footprint.centroid})


def _dig_pool(
    town: Layout, lot: _Lot, frame: Frame, shape: str, size_m: tuple[float, float], kind: str
) -> None:
    water_m = frame.place(drawing.pool_outline(shape, *size_m))
    drawing.draw_deck(town.canvas, water_m)
    murky = town.quirks and town.canvas.random.random() < _MURKY_SHARE
    drawing.draw_water(town.canvas, water_m, drawing.MURKY_WATERS if murky else drawing.WATERS)
    address = lot.address or {}
    town.pools.append(
        {part: address.get(part, "") for part in ("number", "street", "postcode")}
        | {"true_parcel_id": lot.parcel_id, "property_type": kind, "shape": shape}
        | {"geometry": shapely.Polygon(water_m)}
    )


def _build_home(town: Layout, lot: _Lot) -> None:
    canvas, random = town.canvas, town.canvas.random
    if random.random() < 0.5:
        lawn = pick(canvas, ((74, 98, 54), (92, 106, 62), (134, 124, 92)))
        canvas.fill(lot.frame.at(0, 7).box(lot.width_m - 3, 12), lawn)
    width_m = lot.width_m - random.uniform(4.5, 8)
    house = lot.frame.at(random.uniform(-0.8, 0.8), random.uniform(14.5, 17))
    drive = house.at((width_m - 6.5) / 2, -12.5)
    canvas.fill(drive.box(5.2, 10), pick(canvas, (CONCRETE,)))
    canvas.fill(house.at(-1.5, -11).box(0.9, 12), CONCRETE)
    canvas.fill(house.at(random.uniform(-3, 3), 6.5).box(7, 4), pick(canvas, (CONCRETE,)))
    yard = lot.frame.at(random.uniform(-3, 1), random.uniform(29.5, 32), random.normal(0, 0.15))
    luck = random.random()
    if luck < _POOL_SHARE:
        size_m = (random.uniform(7, 10.5), random.uniform(4, 5.4))
        _dig_pool(town, lot, yard, str(random.choice(drawing.POOL_SHAPES)), size_m, "home")
    elif luck < _POOL_SHARE + 0.25:
        colour = pick(canvas, (BLUE_ROOF, *ROOFS[:3]))
        drawing.draw_roof(canvas, yard.at(3, 2), random.uniform(3.5, 6), 3.5, colour, 2.4)
    elif town.quirks and luck < _POOL_SHARE + 0.4:
        canvas.fill(yard.box(9, 7), pick(canvas, (CONCRETE,)))
        awning = pick(canvas, drawing.WATERS)
        drawing.draw_roof(canvas, yard, random.uniform(5, 8), 4.5, awning, 2.4)
    footprint = drawing.draw_house(
        canvas, house, width_m, pick(canvas, (BLUE_ROOF,) if random.random() < 0.05 else ROOFS)
    )
    behind = shapely.Polygon(lot.frame.at(0, 42).box(60, 50))
    fence = shapely.line_merge(lot.outline.exterior & behind)
    for run in shapely.get_parts(fence):
        canvas.stroke(shapely.get_coordinates(run), (150, 136, 112), 0.2, 1.5)
    for spot in (drive.at(1.2, 0.5, np.pi / 2), lot.frame.at(-4, -3.4)):
        if random.random() < 0.4:
            drawing.draw_car(canvas, spot)
    _record(town, lot, "residential", footprint)


def _build_flats(town: Layout, lot: _Lot) -> None:
    canvas = town.canvas
    _dig_pool(town, lot, lot.frame.at(0, 25), "rounded", (13, 6.5), "shared")
    blocks = [
        drawing.draw_roof(canvas, lot.frame.at(x_m, y_m), width_m, depth_m, ROOFS[3], 6.5)
        for x_m, y_m, width_m, depth_m in ((-21, 20, 13, 26), (0, 9, 24, 10), (21, 20, 13, 26))
    ]
    _lay_car_park(town, lot.frame.at(-44, 17))
    _record(town, lot, "apartments", *map(shapely.Polygon, blocks))


def _build_school(town: Layout, lot: _Lot) -> None:
    canvas = town.canvas
    _dig_pool(town, lot, lot.frame.at(22, 22), "rectangle", (16, 8), "non_residential")
    court = lot.frame.at(48, 19)
    _pave(town, court.box(17, 28), (78, 118, 88))
    canvas.fill(court.box(11, 23), (66, 100, 150))
    for width_m, depth_m in ((11, 23), (8, 13), (11, 0)):
        canvas.stroke(court.box(width_m, depth_m)[[0, 1, 2, 3, 0]], (200, 206, 200), 0.1)
    hall = drawing.draw_roof(canvas, lot.frame.at(-12, 19), 40, 20, ROOFS[6], 6)
    _lay_car_park(town, lot.frame.at(-46, 17))
    _record(town, lot, "school", shapely.Polygon(hall))


def _pave(town: Layout, outline_m: Floats, colour: Colour) -> None:
    town.canvas.fill(outline_m, colour)
    town.paving.append({"geometry": shapely.Polygon(outline_m)})


def _lay_car_park(town: Layout, frame: Frame) -> None:
    canvas = town.canvas
    _pave(town, frame.at(0, -3).box(17, 36), ASPHALT)
    for bay in np.flatnonzero(canvas.random.random(20) < 0.6):
        drawing.draw_car(canvas, frame.at(11 * (bay % 2) - 5.5, 2.7 * (bay // 2) - 12))


def _plant_trees(town: Layout, size_m: float) -> None:
    """Trees and shrubs wherever nothing is built, and never over a pool."""
    random = town.canvas.random
    count = int(size_m**2 / 50)
    centres_m = random.uniform(0, size_m, (count, 2))
    radii_m = 1 + 4.5 * random.random(count) ** 2
    free = np.ones(count, bool)
    for rows, clearance_m in (
        (town.streets, 6 + 0.5 * radii_m),
        (town.buildings + town.paving, 0.7 * radii_m),
        (town.pools, 1.5 + 1.4 * radii_m),
    ):
        things = shapely.STRtree([row["geometry"] for row in rows])
        free[things.query(shapely.points(centres_m), "dwithin", clearance_m)[0]] = False
    for centre_m, radius_m in zip(centres_m[free], radii_m[free], strict=True):
        drawing.draw_tree(town.canvas, centre_m, radius_m)
