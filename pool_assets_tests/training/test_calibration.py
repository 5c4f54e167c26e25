import numpy as np
import pytest

from pool_assets.detector.cascade import Band
from pool_assets.detector.marks import MARK, sigmoid
from pool_assets.training.calibration import calibrated, least_judged_score
from pool_assets.training.scenes import Scene
from pool_assets.training.validation import Outcome

TENTH_KM2 = Scene(np.zeros((1, 1, 3), np.uint8), np.ones((1054, 1054), bool), np.zeros((0, 4)))


def overconfident(count):
    """Marks whose networks both claim odds twenty times the true ones."""
    random = np.random.default_rng(0)
    logits, marks = random.normal(0, 3, count), np.zeros(count, MARK)
    marks["screen_score"] = marks["marker_score"] = sigmoid(logits + 3)
    return Outcome(TENTH_KM2, marks, marks, np.where(random.random(count) < sigmoid(logits), 0, -1))


def test_a_calibrated_score_is_the_share_of_such_marks_that_are_pools():
    outcome = overconfident(4000)
    scores = calibrated(Band(), [outcome]).chance(outcome.marks)
    for middle in (0.3, 0.6, 0.9):
        assert outcome.hit[np.abs(scores - middle) < 0.05].mean() == pytest.approx(middle, abs=0.07)


def test_a_few_marks_hardly_move_the_calibration():
    assert abs(calibrated(Band(), [overconfident(8)]).bias) < 0.5


def test_the_marker_network_gets_as_many_false_marks_as_it_has_time_for():
    outcome = overconfident(4000)
    low = least_judged_score([outcome], false_per_km2=15_000)
    assert (outcome.marks["screen_score"][~outcome.hit] >= low).sum() == pytest.approx(1500, abs=5)
