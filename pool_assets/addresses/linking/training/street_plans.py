"""Generated streets and lots: bends, corners, culs-de-sac, flag lots, terraces and flats."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.linking.plane import Places, Shapes, as_columns, centres, unit
from pool_assets.addresses.linking.training.towns import Random, noise

# For each kind of neighbourhood: its share, then ranges of lot width, depth over width, and street.
KINDS = {
    "tract": (0.3, (15, 40), (1.1, 2.6), (11, 22)),
    "old_town": (0.21, (11, 28), (2.0, 4.2), (10, 22)),
    "villas": (0.45, (14, 65), (1.0, 3.0), (5, 13)),
    "rural": (0.04, (55, 130), (0.8, 2.0), (5, 12)),
}
PLANNED = ("tract", "old_town")


@dataclass(frozen=True)
class Style:
    kind: str
    width_m: float
    depth_m: float
    street_m: float
    irregularity: float
    """From 0 for a surveyor's grid to 1 for lots of any shape."""

    @classmethod
    def random(cls, random: Random) -> Self:
        kind = str(random.choice(list(KINDS), p=[row[0] for row in KINDS.values()]))
        width_m, ratio, street_m = (np.exp(random.uniform(*np.log(r))) for r in KINDS[kind][1:])
        irregularity = random.random()
        if kind in PLANNED:
            irregularity *= 0.6 * irregularity
        return cls(kind, width_m, min(max(width_m * ratio, 22), 160), street_m, irregularity)


def street_plan(style: Style, random: Random) -> tuple[pd.DataFrame, Shapes]:
    """The lots, and the streets' centre lines. Each street's lots take what earlier ones left."""
    paths, is_dead_end = _paths(style, random)
    lines = np.array([shapely.linestrings(as_columns(path)) for path in paths])
    roads = shapely.buffer(lines, style.street_m / 2, quad_segs=2)
    for street in np.flatnonzero(is_dead_end).tolist():
        circle = shapely.get_point(lines[street], -1).buffer(style.street_m / 2 + 6, quad_segs=3)
        roads[street] = roads[street].union(circle)
    taken = paved = shapely.union_all(roads)
    numbering = str(random.choice(["sides", "distance", "sequence"], p=_numberings(style)))
    rows = []
    for street, (line, road) in enumerate(zip(lines, roads, strict=True)):
        lots = _lots_round(road, style, random, 1 if street % 2 == 0 else 1.3)
        whole = lots["shape"].to_numpy()
        parts, lot = shapely.get_parts(shapely.difference(whole, taken), return_index=True)
        front = shapely.points(as_columns(lots["front"].to_numpy()[lot]))
        kept = shapely.area(parts) > 0.52 * shapely.area(whole)[lot] / lots["reach"].to_numpy()[lot]
        kept &= shapely.dwithin(parts, front, 2) | lots["is_flag"].to_numpy()[lot]
        kept &= (np.abs(lots["frontage"].to_numpy()) > (5 - 2 * is_dead_end[street]))[lot]
        lots = lots.iloc[lot[kept]].assign(
            shape=parts[kept], road=street, street=f"Street {street}"
        )
        rows.append(lots.assign(number=_numbers(lots, line, numbering, random).astype(str)))
        taken = shapely.union_all([taken, *shapely.buffer(parts[kept], 0.2, join_style="mitre")])
    lots = pd.concat(rows, ignore_index=True)
    blocks = shapely.STRtree(shapely.get_parts(taken.envelope.difference(paved)))
    middles = shapely.centroid(lots["shape"].to_numpy())
    return lots.assign(
        block=blocks.nearest(middles), side_gate=_side_gates(lots, roads, random)
    ), lines


def _side_gates(lots: pd.DataFrame, roads: Shapes, random: Random) -> Places:
    """A place on the second street of each corner or through lot; NaN for the other lots."""
    shapes = lots["shape"].to_numpy()
    road, lot = shapely.STRtree(shapes).query(roads, "dwithin", 4)
    is_second = road != lots["road"].to_numpy()[lot]
    road, lot = road[is_second], lot[is_second]
    spots = centres(shapes[lot]) @ [1, 1j] + noise(random, len(lot), 5)
    paths = shapely.shortest_line(roads[road], shapely.points(as_columns(spots)))
    gates = np.full(len(lots), np.nan, complex)
    gates[lot] = shapely.get_coordinates(paths)[::2] @ [1, 1j]
    return gates


def _paths(style: Style, random: Random) -> tuple[list[Places], list[bool]]:
    """Streets side by side, joined by cross streets, and all bent by one smooth field."""
    uniform = random.uniform
    lots_deep = np.where(random.random(3) < (0.75 if style.kind == "villas" else 0.92), 2, 1)
    unevenness = uniform(-0.15, 0.2, 3) * min(0.3 + 2 * style.irregularity, 1)
    ys = np.cumsum([0, *(lots_deep * style.depth_m * (1 + unevenness) + style.street_m)])
    length_m = max(style.width_m * uniform(15, 28), 5 * style.depth_m)
    ends = []
    for row, y in enumerate(ys):
        if row in (1, 2) and random.random() < 0.25:
            stop_m = length_m * uniform(0.3, 0.7)
            ends += [(1j * y, stop_m - style.depth_m + 1j * y, True)]
            ends += [(length_m + 1j * y, stop_m + style.depth_m + 1j * y, True)]
        else:
            ends += [(1j * y, length_m + 1j * y, False)]
    crossing = [(x + 0j, x + 1j * ys[-1], False) for x in (0, length_m) if random.random() < 0.7]
    for row in np.flatnonzero(random.random(3) < 0.5).tolist():
        x, slant = length_m * uniform(0.3, 0.7), random.normal(0, 0.6 * style.irregularity)
        crossing += [(x + 1j * ys[row], x + slant * style.depth_m + 1j * ys[row + 1], False)]
    ends = crossing + ends if random.random() < 0.3 else ends + crossing

    waves = noise(random, 4, 1 / (uniform(2.5, 8) * style.width_m + 40))
    sways = noise(random, 4, 0.17 * style.irregularity) / np.abs(waves)
    elbow_m, turn = length_m * uniform(0.2, 0.8), random.normal(0, 0.45) * (random.random() < 0.4)
    paths = []
    for start, end, _ in ends:
        path = np.linspace(start, end, 20)
        path = path + 1j * turn * np.abs(path.real - elbow_m)
        paths.append(path + np.sin((path[:, None] * waves.conj()).real + np.arange(4)) @ sways)
    return paths, [is_dead_end for *_, is_dead_end in ends]


def _lots_round(road: shapely.Polygon, style: Style, random: Random, reach: float) -> pd.DataFrame:
    """Four-sided lots all round a road, in runs of one size and slant. They fan out at bends."""
    ring = road.buffer(0.3 * style.depth_m, quad_segs=4).exterior
    count, loose = int(ring.length / 5) + 2, style.irregularity
    run = np.cumsum(random.random(count) < 0.13)

    def by_run(sigma: float) -> np.ndarray:
        return random.normal(0, sigma, count + 1)[run]

    is_terrace = (by_run(1) > 1.4) & (style.width_m < 35)
    is_flats = ~is_terrace & (random.random(count) < 0.012)
    width_m = style.width_m * np.exp(by_run(0.3 * loose) + random.normal(0, 0.27 * loose, count))
    width_m *= np.where(is_flats, 2.5, 1 + (random.random(count) < 0.1 * loose))
    width_m = np.where(is_terrace, 6.5 + np.abs(by_run(2)), np.maximum(width_m, 9))
    along_m = np.cumsum(width_m)
    line = np.flatnonzero(along_m < ring.length)
    spokes = shapely.shortest_line(road, shapely.line_interpolate_point(ring, along_m[line]))
    kerb, outer = (shapely.get_coordinates(spokes) @ [1, 1j]).reshape(-1, 2).T
    slant = np.convolve(by_run(0.25 * loose), np.ones(3) / 3, "same")
    side = unit(outer - kerb) * np.exp(1j * (slant + random.normal(0, 0.05 * loose, count))[line])
    depth_m = reach * style.depth_m * np.exp(by_run(0.02 + 0.25 * loose))
    depth_m = np.where(is_terrace, np.minimum(depth_m, 30), depth_m)[line]

    # A flag lot is the back of a deep lot, with a drive down one side to its gate.
    is_split = (depth_m > 48) & (random.random(len(line)) < random.choice([0, 0.1, 0.4]) * loose)
    lot = np.repeat(line[:-1], 1 + is_split[:-1])
    is_flag = np.diff(lot, prepend=-1) == 0
    near_m = depth_m[lot] * is_flag * 0.45
    far_m = depth_m[lot] * np.where(is_split[lot] & ~is_flag, 0.45, 1)
    left, right = kerb[lot], kerb[lot + 1]
    corners = [left + side[lot] * near_m, right + side[lot + 1] * near_m]
    corners += [right + side[lot + 1] * far_m, left + side[lot] * far_m]
    outlines = shapely.linestrings(as_columns(np.stack(corners, axis=1)))
    return pd.DataFrame(
        {
            "shape": shapely.convex_hull(outlines),
            "front": (left + right) / 2,
            "frontage": right - left,
            "left_side": side[lot],
            "right_side": side[lot + 1],
            "reach": reach,
            "is_flag": is_flag,
            "is_terrace": is_terrace[lot],
            "is_flats": is_flats[lot],
        }
    )


def _numberings(style: Style) -> list[float]:
    return [0.45, 0.5, 0.05] if style.kind in PLANNED else [0.55, 0.05, 0.4]


def _numbers(
    lots: pd.DataFrame, line: shapely.LineString, numbering: str, random: Random
) -> np.ndarray:
    """Odd and even sides, counted or set by the distance along; or one sequence round the road."""
    steps = 1 + (random.random(len(lots)) < random.choice([0, 0.02, 0.1]))
    if numbering == "sequence":
        return random.integers(1, 200) + np.cumsum(steps)
    fronts = shapely.points(as_columns(lots["front"].to_numpy()))
    along_m = shapely.line_locate_point(line, fronts)
    heading = np.diff(shapely.get_coordinates(line)[[0, -1]] @ [1, 1j])
    is_odd = (lots["left_side"].to_numpy() * heading.conj()).imag > 0
    order = np.argsort(along_m, kind="stable")
    if numbering == "distance":
        steps[order] = np.round(np.diff(along_m[order], prepend=0) / random.uniform(5, 12))
        counted = np.cumsum(steps[order])
    else:
        odd, even = (np.cumsum((steps * side)[order]) for side in (is_odd, ~is_odd))
        counted = np.where(is_odd[order], odd + random.choice([0, 0, 2, 9]), even)
        counted *= random.choice([1, 1, 1, 2, 4])
    return 2 * counted[np.argsort(order)] + is_odd
