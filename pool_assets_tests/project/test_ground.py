import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.project.ground import (
    ELLIPSOID,
    WGS84,
    area_km2,
    earth_centred_m,
    local_crs,
    reproject,
)


@given(st.floats(-180, 180), st.floats(-80, 80), st.floats(0, 360), st.floats(0, 2000))
def test_straight_distances_are_ground_metres_anywhere(lon, lat, bearing, metres):
    other_lon, other_lat, _ = ELLIPSOID.fwd(lon, lat, bearing, metres)
    one, other = earth_centred_m([lon, other_lon], [lat, other_lat])
    assert np.linalg.norm(one - other) == pytest.approx(metres, abs=0.001)


@given(st.floats(-179, 179), st.floats(-75, 75))
def test_a_square_kilometre_is_one_at_any_latitude(lon, lat):
    square = reproject(shapely.box(0, 0, 1000, 1000), local_crs(lon, lat), WGS84)
    assert area_km2(square) == pytest.approx(1, rel=1e-4)
