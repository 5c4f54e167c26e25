import geopandas as gpd
import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.detector.nms import suppress
from pool_assets.evaluation.points import score_points

metres = st.integers(0, 120).map(lambda quarters: quarters / 4)
marks = st.lists(
    st.tuples(metres, metres, st.sampled_from([0.2, 0.5, 0.7, 0.9]), st.sampled_from([4, 20, 40])),
    max_size=40,
    unique_by=lambda mark: mark[:2],
).map(lambda rows: np.reshape(rows, (-1, 4)).astype(float))


def kept(rows):
    return rows[suppress(rows[:, :2], rows[:, 2], rows[:, 3])].tolist()


@given(marks)
def test_suppression_is_the_greedy_rule(rows):
    expected = []
    for mark in sorted(rows.tolist(), key=lambda m: (-m[2], m[1], m[0])):
        if all(np.hypot(mark[0] - x, mark[1] - y) >= max(3, 0.35 * s) for x, y, _, s in expected):
            expected.append(mark)
    assert kept(rows) == expected


@given(marks, st.randoms())
def test_suppression_ignores_order_and_settles(rows, random):
    once = kept(rows)
    assert kept(rows[random.sample(range(len(rows)), len(rows))]) == once
    assert kept(np.reshape(once, (-1, 4))) == once


def test_each_true_pool_is_claimed_once_by_the_best_mark_near_it():
    def frame(shapes, **columns):
        moved = shapely.transform(shapes, lambda xy: xy + np.array([500_000, 3_770_000]))
        return gpd.GeoDataFrame(columns, geometry=moved, crs=32611)

    truth = frame(shapely.box([0, 50, 100], 0, [10, 60, 110], 10))
    points = shapely.points([5, 6, 60.8, 111.3], 5)
    score = score_points(frame(points, score=[0.6, 0.9, 0.5, 0.9]).to_crs(4326), truth)
    assert score.hit.tolist() == [False, True, True, False]
    assert score.claimed.tolist() == [True, True, False]
    assert score.f1 == 4 / 7
