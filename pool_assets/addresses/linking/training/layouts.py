"""Generated suburbs, used only to fit the linker and never to score it.

One real town is too little to learn from. These range from tract housing, with wide houses in a
line and pools behind them, to loose estates where anything stands anywhere on its lot.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.linking.plane import as_columns
from pool_assets.addresses.linking.training.towns import Town, noise

Random = np.random.Generator


def suburb(random: Random) -> Town:
    """Nine blocks of lots on bent streets, with an address at the front of each lot."""
    uniform = random.uniform
    is_tract = random.random() < 0.45
    width_m = np.exp(uniform(np.log(13), np.log(40 if is_tract else 85)))
    street_m = uniform(11, 24) if is_tract else uniform(5, 14)
    depths_m = np.clip(width_m * uniform(1.1, 2.6) * uniform(0.75, 1.3, 3), 22, 140)
    is_double = random.random(3) < (0.9 if is_tract else 0.65)
    xs = np.cumsum([0, *(uniform(4, 11, 3) * width_m + street_m)])
    ys = np.cumsum([0, *((1 + is_double) * depths_m + street_m)])
    lots = pd.DataFrame(_lots(random, xs, ys, is_double, street_m, width_m, is_tract))
    corner, way, width, depth = (lots[name].to_numpy() for name in lots.columns[:4])
    count, lot = len(lots), lots.index.to_numpy()

    waves = noise(random, 4, 1 / (uniform(3, 9) * width_m + 40))
    sways = noise(random, 4, uniform(0, 0.09 if is_tract else 0.13)) / np.abs(waves)

    def bend(places: np.ndarray) -> np.ndarray:
        return places + np.sin((places[..., None] * waves.conj()).real + np.arange(4)) @ sways

    def on_lot(spots: np.ndarray) -> np.ndarray:
        """Spots are metres along the front and (imaginary) back from it."""
        return bend(corner + way * spots)

    def rectangles(middle: np.ndarray, size: np.ndarray, askew: float) -> np.ndarray:
        along = on_lot(middle + 1) - on_lot(middle)
        turn = np.where(random.random(count) < askew, uniform(-0.7, 0.7, count), 0)
        along *= np.exp(1j * (turn + random.normal(0, 0.03, count)))
        ring = np.stack([size, -size.conj(), -size, size.conj()], axis=1) / 2
        return shapely.polygons(as_columns(on_lot(middle)[:, None] + along[:, None] * ring))

    def anywhere(size: np.ndarray, bunching: float) -> np.ndarray:
        room = width - size.real + 1j * (depth - size.imag)
        across, back = random.beta(bunching, bunching, (2, count))
        return size / 2 + room.real * across + 1j * room.imag * back

    if is_tract:
        size = np.minimum((width - 3) * uniform(0.6, 1, count), uniform(17, 32, count))
        size = size + 1j * np.minimum(uniform(9, 21, count), depth * 0.45)
        setback = uniform(0.12, 0.28) + random.normal(0, uniform(0.01, 0.08), count)
        house = anywhere(size + 2, 2).real + 1j * (depth * setback.clip(0.05, 0.45) + size.imag / 2)
    else:
        size = np.minimum(uniform(8, 19, count), width - 4) + 1j * uniform(8, 16, count)
        house = anywhere(size + 3 + 3j, 2)
        house = house.real + 1j * np.maximum(house.imag * uniform(0.6, 1), size.imag / 2 + 2)
    houses = rectangles(house, size, 0.03 if is_tract else uniform(0, 0.3))
    built = random.random(count) > uniform(0, 0.05 if is_tract else 0.35)

    buildings = [pd.DataFrame({"shape": houses, "lot": lot})[built]]
    for _ in range(2):
        shed_size = uniform(2.5, 7.5, count) + 1j * uniform(2.5, 9, count)
        shed = anywhere(shed_size + 1 + 1j, 0.5)
        sheds = rectangles(shed, shed_size, 0.05)
        kept = built & ~shapely.intersects(sheds, houses) & (random.random(count) < uniform(0, 0.5))
        kept &= (shed.imag > house.imag) | (not is_tract)
        buildings.append(pd.DataFrame({"shape": sheds, "lot": lot})[kept])

    # Of many spots on the lot, take one that is clear of the house, by preference near and behind.
    spots = np.array([anywhere(np.full(count, 6 + 6j), 1.3) for _ in range(16)])
    gap_m = shapely.distance(shapely.points(as_columns(on_lot(spots))), houses)
    liking = -gap_m / uniform(4, 16) + (spots.imag > house.imag) * (
        3 if is_tract else uniform(0, 2)
    )
    pick = np.argmax(np.where(gap_m > 3, liking + random.gumbel(size=gap_m.shape), -99), axis=0)
    has_pool = (gap_m[pick, lot] > 3) & (built | (random.random(count) < 0.05))
    has_pool &= random.random(count) < uniform(0.2, 0.9)
    pools = pd.DataFrame({"place": on_lot(spots[pick, lot]), "lot": lot})[has_pool]
    second = pd.DataFrame({"place": on_lot(spots[0]), "lot": lot})
    second = second[has_pool & (gap_m[0] > 3) & (random.random(count) < 0.015)]

    spread = np.where(random.random(count) < uniform(0, 1), 0.48, random.choice([0.03, 0.15]))
    gate = width * (0.5 + spread * uniform(-1, 1, count))
    gate = gate + 1j * random.choice([-street_m / 4, 0, 0, 0, 3])
    stray = random.random(count) < uniform(0, 0.1)
    gate = np.where(
        stray, np.where(random.random(count) < 0.7, house, gate.real + 1j * depth), gate
    )

    lines = [np.linspace(0, xs[-1], 40) + 1j * y for y in ys]
    lines += [x + 1j * np.linspace(0, ys[-1], 40) for x in xs]
    whole = width + 1j * depth
    return Town(
        pd.concat([pools, second], ignore_index=True),
        lots[["number", "street"]].astype(str).assign(place=on_lot(gate), lot=lot),
        pd.concat(buildings, ignore_index=True),
        pd.DataFrame({"shape": rectangles(whole / 2, whole, 0), "block": lots["block"]}),
        shapely.linestrings(as_columns(bend(np.array(lines)))),
    )


def _lots(
    random: Random,
    xs: np.ndarray,
    ys: np.ndarray,
    is_double: np.ndarray,
    street_m: float,
    width_m: float,
    is_tract: bool,
) -> Iterator[dict]:
    """Rows of lots along each block's streets, numbered odd and even or round the block."""
    uniform = random.uniform
    step, by_side = random.choice([2, 2, 4, 8]), is_tract or random.random() < 0.6
    unevenness = uniform(0.03, 0.15 if is_tract else 0.3)
    for block, (column, row) in enumerate(np.ndindex(3, 3)):
        west, east = xs[column] + street_m / 2, xs[column + 1] - street_m / 2
        south, north = ys[row] + street_m / 2, ys[row + 1] - street_m / 2
        fronts = []
        if random.random() < 0.4:
            east -= (end_m := min((north - south) / 2 + 10, (east - west) / 3))
            fronts.append((east + end_m + 1j * south, 1j, north - south, end_m, 5 + column, 0))
        first_m = (north - south) * (uniform(0.42, 0.58) if is_double[row] else 1)
        fronts.append((west + 1j * south, 1, east - west, first_m, row, 0))
        if is_double[row]:
            second_m = north - south - first_m - random.choice([0, 0, 0, 4])
            fronts.append((east + 1j * north, -1, east - west, second_m, row + 1, 1))
        plot = 0
        for start, way, length_m, depth_m, street, side in fronts:
            count = max(round(length_m / width_m / uniform(0.85, 1.25)), 1)
            widths = np.exp(random.normal(0, unevenness, count))
            widths = np.maximum(widths * length_m / widths.sum(), 9)
            for index, (end, width) in enumerate(zip(widths.cumsum(), widths, strict=True)):
                plot += 1
                number = step * ((count - index if side else index) + 10 * column) + side
                yield {
                    "corner": complex(start + way * (end - width)),
                    "way": complex(way),
                    "width": width,
                    "depth": depth_m,
                    "block": block,
                    "street": street if by_side else column,
                    "number": number if by_side else 30 * row + plot,
                }
