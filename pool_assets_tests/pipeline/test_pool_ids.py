import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.project.errors import FormatVersionError
from pool_assets.project.ground import ELLIPSOID
from pool_assets.seasons.pool_ids import assign_pool_ids


def moved(lon, lat, bearing, metres):
    return ELLIPSOID.fwd(lon, lat, *np.broadcast_arrays(bearing, metres, lon)[:2])[:2]


def street_of_pools(lon=-117.2, lat=34.0, count=20, spacing_m=7):
    return moved(np.full(count, lon), np.full(count, lat), 70, np.arange(count) * spacing_m)


@given(lon=st.floats(-179, 179), lat=st.floats(-70, 70), seed=st.integers(0, 99))
def test_ids_follow_points_that_move_by_two_metres(tmp_path_factory, lon, lat, seed):
    register = tmp_path_factory.mktemp("ids") / "ids.sqlite"
    random, pools = np.random.default_rng(seed), street_of_pools(lon, lat)
    first = assign_pool_ids(register, *pools)
    shifted = moved(*pools, random.uniform(0, 360, 20), random.uniform(0, 2, 20))

    assert len(set(first)) == 20
    assert assign_pool_ids(register, *shifted) == first
    assert assign_pool_ids(register, *pools) == first


def test_a_rebuilt_project_gives_the_same_ids_in_any_order(tmp_path):
    lon, lat = street_of_pools()
    first = assign_pool_ids(tmp_path / "a.sqlite", lon, lat)
    assert assign_pool_ids(tmp_path / "b.sqlite", lon[::-1], lat[::-1]) == first[::-1]


def test_a_new_pool_never_takes_the_id_of_its_neighbour(tmp_path):
    register = tmp_path / "ids.sqlite"
    lon, lat = street_of_pools(count=2, spacing_m=0.8)
    [old] = assign_pool_ids(register, lon[1:], lat[1:])
    new, kept = assign_pool_ids(register, lon, lat)
    assert kept == old != new


def test_a_register_from_a_later_release_is_refused(tmp_path):
    register = tmp_path / "ids.sqlite"
    with closing(sqlite3.connect(register)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(FormatVersionError):
        assign_pool_ids(register, *street_of_pools())
