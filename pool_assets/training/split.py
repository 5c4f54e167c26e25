"""The validation ground: one 100 m square in five, in a pattern that is fixed on the Earth.

It depends on nothing but place, so no label, setting or cycle can move ground across it.
"""

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from pool_assets.project.ground import METRES_PER_DEGREE, Floats

SQUARE_M = 100
_SIDE = 5  # squares to a block's side
BLOCK_KM2 = (_SIDE * SQUARE_M / 1000) ** 2
_BLOCK_DEGREES = _SIDE * SQUARE_M / METRES_PER_DEGREE
Blocks = NDArray[np.int64]  # rows of column and row


def is_held_out(lon: ArrayLike, lat: ArrayLike) -> NDArray[np.bool_]:
    column, row = np.floor(_position(lon, lat) * _SIDE).T
    return (column + 2 * row) % _SIDE == 0


def blocks_at(lon: ArrayLike, lat: ArrayLike) -> Blocks:
    return np.floor(_position(lon, lat)).astype(np.int64)


def blocks_over(ground: shapely.Geometry) -> Blocks:
    """The blocks that polygons touch."""
    found = [np.zeros((0, 2), np.int64)]
    for part in shapely.get_parts(ground):
        if not part.area:
            continue
        west, south, east, north = part.bounds
        for row in range(int(south // _BLOCK_DEGREES), int(north // _BLOCK_DEGREES) + 1):
            first, last = np.array([west, east]) // _width_degrees(row)
            columns = np.arange(int(first), int(last) + 1)
            blocks = np.column_stack([columns, np.full(len(columns), row)])
            found.append(blocks[shapely.intersects(part, block_shapes(blocks))])
    return np.unique(np.concatenate(found), axis=0)


def block_shapes(blocks: Blocks) -> NDArray:
    return _boxes(blocks, np.zeros(2), _SIDE)


def held_out_squares(blocks: Blocks) -> NDArray:
    """Five to a block: one in each of its rows and columns."""
    squares = [np.array([-2 * row % _SIDE, row]) for row in range(_SIDE)]
    return np.concatenate([_boxes(blocks, square, 1) for square in squares])


def sample_blocks(blocks: Blocks, share: float, seed: int) -> Blocks:
    """That share of the blocks. For one seed, a smaller share gives a part of a larger one."""
    draws = [np.random.default_rng([seed, *(block + 2**20)]).random() for block in blocks]
    return blocks[np.argsort(draws)[: int(np.ceil(share * len(blocks)))]]


def _position(lon: ArrayLike, lat: ArrayLike) -> Floats:
    rows = np.asarray(lat, float) / _BLOCK_DEGREES
    return np.column_stack([np.asarray(lon, float) / _width_degrees(np.floor(rows)), rows])


def _width_degrees(row: ArrayLike) -> Floats:
    return _BLOCK_DEGREES / np.cos(np.radians((np.asarray(row) + 0.5) * _BLOCK_DEGREES))


def _boxes(blocks: Blocks, first_square: NDArray, squares: int) -> NDArray:
    scale = np.column_stack([_width_degrees(blocks[:, 1]), np.full(len(blocks), _BLOCK_DEGREES)])
    low = (blocks * _SIDE + first_square) / _SIDE * scale
    high = (blocks * _SIDE + first_square + squares) / _SIDE * scale
    return shapely.box(*low.T, *high.T)
