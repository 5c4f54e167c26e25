import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.project.ground import area_km2
from pool_assets.training import split


@given(st.floats(-179, 179), st.floats(-70, 70))
def test_squares_and_points_agree_on_a_fifth_of_any_ground(lon, lat):
    ground = shapely.box(lon, lat, lon + 0.02, lat + 0.01)
    blocks = split.blocks_over(ground)
    squares = shapely.union_all(split.held_out_squares(blocks))
    x, y = (np.random.default_rng(0).random((300, 2)) * (0.02, 0.01) + (lon, lat)).T

    assert (split.is_held_out(x, y) == shapely.intersects_xy(squares, x, y)).all()
    assert area_km2(squares) == pytest.approx(len(blocks) * split.BLOCK_KM2 / 5, rel=0.02)
    assert {*map(tuple, split.blocks_at(x, y))} <= {*map(tuple, blocks)}


def test_the_pattern_never_moves():
    """Stored checkpoints were kept off this ground, so changing it would corrupt comparisons."""
    held_out = split.is_held_out(np.linspace(-117.17, -117.16, 10), np.full(10, 34.04))
    assert np.flatnonzero(held_out).tolist() == [4, 9]
