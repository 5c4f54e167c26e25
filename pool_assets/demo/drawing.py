"""Pools, and the things that stand round them or look like them, seen from above."""

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from pool_assets.demo.canvas import HEIGHT_STEP_M, TOWARDS_SUN, Canvas, Colour, Frame
from pool_assets.project.ground import Floats

POOL_SHAPES = ("rectangle", "rounded", "kidney", "oval", "ell")
CONCRETE = (188, 179, 156)
ASPHALT = (112, 109, 100)
BLUE_ROOF = (78, 114, 154)
ROOFS = (
    (104, 94, 82),
    (84, 84, 80),
    (150, 132, 108),
    (168, 120, 92),
    (160, 158, 146),
    (124, 102, 84),
    (196, 190, 172),
)
CARS = ((226, 226, 218), (40, 42, 44), (150, 152, 150), (150, 48, 40), (52, 104, 178))
MURKY_WATERS = ((104, 118, 62), (116, 112, 74), (58, 66, 78))
WATERS = ((104, 202, 196), (128, 212, 202), (84, 184, 196), (92, 176, 166), (108, 192, 212))
_DECKS = ((214, 202, 176), (200, 186, 158), (204, 176, 146), (222, 214, 194))
_LEAVES = ((56, 74, 44), (70, 86, 48), (48, 66, 46), (84, 92, 56), (86, 80, 56))


def pick(canvas: Canvas, palette: tuple[Colour, ...]) -> Floats:
    """One of the colours, a little lighter or darker."""
    colour = palette[canvas.random.integers(len(palette))]
    return np.multiply(colour, canvas.random.uniform(0.93, 1.07))


def pool_outline(shape: str, length_m: float, width_m: float) -> Floats:
    """The water's edge, centred on the origin with its length along x."""
    turn = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    cos, sin = np.cos(turn), np.sin(turn)
    dent = 0.25 * np.cos(2 * turn) + 0.1
    unit = {
        "rectangle": np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]),
        "ell": np.array([(-1, -1), (1, -1), (1, 1), (0, 1), (0, 0.45), (-1, 0.45)]),
        "oval": np.column_stack([cos, sin]),
        "rounded": np.column_stack([np.cbrt(cos), np.cbrt(sin)]),
        "kidney": np.column_stack([cos, sin * (0.85 + 0.4 * cos**2 + 0.15 * cos) + dent]),
    }[shape]
    return unit * (length_m / 2, width_m / 2)


def draw_deck(canvas: Canvas, water_m: Floats) -> None:
    hull = shapely.Polygon(water_m).convex_hull
    deck = hull.buffer(canvas.random.uniform(1.3, 2.2), join_style="mitre")
    canvas.fill(shapely.get_coordinates(deck), pick(canvas, _DECKS), 0)


def draw_water(canvas: Canvas, water_m: Floats, waters: tuple[Colour, ...] = WATERS) -> None:
    """Coping, then water that darkens towards the deep end and under the sunward wall."""
    water = shapely.Polygon(water_m)
    canvas.fill(shapely.get_coordinates(water.buffer(0.35, quad_segs=2)), (228, 222, 202), 0)
    colour = pick(canvas, waters)
    canvas.fill(water_m, colour * 0.85)
    window, x_m, y_m = canvas.window(water_m.min(0), water_m.max(0))
    inside = shapely.contains_xy(water, x_m, y_m)
    if not inside.any():
        return
    offsets_m = water_m - water_m.mean(0)
    deep_end = offsets_m[np.argmax((offsets_m**2).sum(1))]
    along = (x_m - water_m[:, 0].mean()) * deep_end[0] + (y_m - water_m[:, 1].mean()) * deep_end[1]
    depth = along / (deep_end @ deep_end) + 0.12 * canvas.noise(1.2, inside.shape)
    pixels = colour - depth[..., None] * colour * (0.38, 0.13, 0.08)
    sunward_x_m, sunward_y_m = TOWARDS_SUN * 0.5
    pixels[~shapely.contains_xy(water, x_m + sunward_x_m, y_m + sunward_y_m)] *= (0.55, 0.72, 0.76)
    canvas.colours[window][inside] = pixels[inside].clip(0, 255)


def draw_roof(
    canvas: Canvas, frame: Frame, width_m: float, depth_m: float, colour: Colour, height_m: float
) -> Floats:
    """A hipped roof whose slopes catch the sun unequally. Returns its footprint."""
    corners = frame.box(width_m, depth_m)
    ridge = frame.box(max(width_m - depth_m, 0), max(depth_m - width_m, 0))
    canvas.fill(corners, colour, height_m)
    for side in range(4):
        ends = [side, (side + 1) % 4]
        outward = corners[ends].mean(0) - (frame.x_m, frame.y_m)
        light = 1 + 0.2 * (outward @ TOWARDS_SUN) / np.hypot(*outward)
        canvas.fill(np.vstack([corners[ends], ridge[ends[::-1]]]), np.multiply(colour, light))
    return corners


def draw_house(canvas: Canvas, frame: Frame, width_m: float, colour: Colour) -> shapely.Polygon:
    """A house 10 m deep, with a garage wing towards negative y. Returns its footprint."""
    random = canvas.random
    height_m = random.uniform(3, 5)
    wing = frame.at((width_m - 6.5) / 2, -4.5)
    parts = [
        draw_roof(canvas, wing, 6.5, 9, colour, height_m),
        draw_roof(canvas, frame, width_m, 10, colour, height_m),
    ]
    if random.random() < 0.2:
        for panel in range(random.integers(3, 6)):
            canvas.fill(frame.at(panel * 1.3 - 2.6, 3.2).box(0.8, 2.2), (36, 44, 58))
    for _vent in range(3):
        canvas.fill(frame.at(*random.uniform(-3.5, 3.5, 2)).box(0.3, 0.3), pick(canvas, ROOFS))
    return shapely.union_all([shapely.Polygon(part) for part in parts], grid_size=0.01)


def draw_car(canvas: Canvas, frame: Frame) -> None:
    colour = pick(canvas, CARS)
    canvas.fill(frame.box(4.3, 1.6), colour, 1.4)
    canvas.fill(frame.at(-0.2, 0).box(2.4, 1.2), (34, 42, 46))
    canvas.fill(frame.at(-0.35, 0).box(1.1, 1.1), colour)


def draw_tree(canvas: Canvas, centre_m: Floats, radius_m: float) -> None:
    window, x_m, y_m = canvas.window(centre_m - 1.3 * radius_m, centre_m + 1.3 * radius_m)
    if not (x_m.size and y_m.size):
        return
    x, y = (x_m - centre_m[0]) / radius_m, (y_m - centre_m[1]) / radius_m
    clumps = canvas.noise(1.0, (y.size, x.size))
    dome = 1 - x**2 - y**2 + 0.2 * clumps
    crown = dome > 0
    light = 0.95 + 0.3 * (x * TOWARDS_SUN[0] + y * TOWARDS_SUN[1]) + 0.2 * clumps
    canvas.colours[window][crown] = light[crown, None].clip(0.3, 1.8) * pick(canvas, _LEAVES)
    canvas.heights[window][crown] = radius_m * (0.8 + np.sqrt(dome[crown])) / HEIGHT_STEP_M


def draw_scene(
    height_px: int, width_px: int, pools_px: ArrayLike, *, pixel_m: float = 0.3, seed: int = 0
) -> NDArray[np.uint8]:
    """Suburban ground with a pool centred on each (x, y), and no other pool.

    A pool is 8 m wide and 4.5 m high, unless its row is (x, y, width, height) in pixels.
    """
    fine_m = min(pixel_m, 0.3)  # Coarser pixels are averaged from these, as a sensor would.
    fine_shape = np.rint(np.array([height_px, width_px]) * pixel_m / fine_m).astype(int)
    canvas = Canvas(fine_shape[0], fine_shape[1], fine_m, seed)
    pools_m = np.asarray(pools_px, float) * pixel_m
    waters = [
        pool_outline(POOL_SHAPES[index % 2], *(pool[2:] if len(pool) == 4 else (8, 4.5))) + pool[:2]
        for index, pool in enumerate(pools_m)
    ]
    yards = shapely.union_all([shapely.Polygon(water) for water in waters])
    for y_m in np.arange(8, height_px * pixel_m + 8, 24):
        for x_m in np.arange(8, width_px * pixel_m + 8, 24):
            spot = np.array([x_m, y_m]) + canvas.random.uniform(-3, 3, 2)
            if shapely.dwithin(yards, shapely.Point(spot), 15):
                continue
            if canvas.random.random() < 0.55:
                draw_house(canvas, Frame(*spot), 15, pick(canvas, ROOFS))
            else:
                draw_tree(canvas, spot, canvas.random.uniform(3, 6))
    for draw in (draw_deck, draw_water):
        for water in waters:
            draw(canvas, water)
    picture = cv2.resize(canvas.photograph(), (width_px, height_px), interpolation=cv2.INTER_AREA)
    return np.asarray(picture, np.uint8)
