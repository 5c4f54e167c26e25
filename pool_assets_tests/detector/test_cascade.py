from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from pool_assets.detector.cascade import Band, judge
from pool_assets.detector.engine import CpuEngine
from pool_assets.detector.marker_queue import MarkerQueue
from pool_assets.detector.marks import MARK
from pool_assets.detector.model import Model
from pool_assets.networks.runtime import in_batches


def top_right_marker(crops):
    """Takes a crop's top right pixel for its logit, and always sees a clear pool to the right."""
    outputs = np.zeros((len(crops), 11, 1, 1), np.float32)
    outputs[:, 0, 0, 0] = crops[:, 0, -1, 0] / 10
    outputs[:, 1], outputs[:, 7] = 0.5, 9
    return outputs


def judged(top_right, bottom_left, **band):
    crops = np.zeros((1, 4, 4, 3), np.uint8)
    crops[0, 0, -1], crops[0, -1, 0] = top_right, bottom_left
    return judge(np.zeros(1, MARK), crops, top_right_marker, Band(marker_weight=1, **band))[0]


def test_a_doubtful_mark_takes_the_mean_of_its_crop_and_the_mirrored_crop():
    mark = judged(10, 30, looks_twice=True)
    assert mark["score"] == pytest.approx(1 / (1 + np.exp(-2)))
    # To the right in the mirror is downward on the ground.
    assert (mark["x"], mark["y"]) == (4, 4)


def test_a_sure_mark_and_an_older_models_marks_are_judged_once():
    assert judged(50, 0, looks_twice=True)["score"] == pytest.approx(1 / (1 + np.exp(-5)))
    assert judged(10, 30)["score"] == pytest.approx(1 / (1 + np.exp(-1)))


def test_a_queue_judges_as_one_call_does_and_fills_all_but_its_last_two_batches():
    crops = np.random.default_rng(0).integers(0, 60, (101, 4, 4, 3), np.uint8)
    marks, band = np.zeros(len(crops), MARK), Band(marker_weight=1, looks_twice=True)
    marks["y"], marks["screen_score"], sizes = 100 * np.arange(len(crops)), 0.5, []

    def marker(batch):
        sizes.append(len(batch))
        return top_right_marker(batch)

    queue = MarkerQueue(SimpleNamespace(marker=marker, crops_at_once=8), band)
    for part in np.array_split(np.arange(len(crops)), 20):
        queue.add(marks[part], crops[part])

    assert queue.finish().tolist() == judge(marks, crops, marker, band).tolist()
    *batches, first_looks, second_looks = sizes
    assert sum(batches) == first_looks + second_looks and second_looks > 8
    assert sum(size % 8 > 0 for size in batches) <= 2


def test_the_marker_network_answers_alike_before_and_after_it_takes_small_batches(monkeypatch):
    marker = CpuEngine(Model.starter()).marker
    crops = np.random.default_rng(0).integers(0, 255, (5, 48, 48, 3), np.uint8)
    padded = marker(crops)
    monkeypatch.setattr("pool_assets.detector.engine._PADDING_WORTH_COMPILING", 0)

    np.testing.assert_allclose(marker(crops), padded, atol=0.05)


@pytest.mark.parametrize("count", [1, 4, 9])
def test_any_number_of_pictures_passes_through_a_network_of_one_batch_size(count):
    network = partial(np.reshape, shape=(4, 6))
    pictures = np.arange(count * 6).reshape(count, 2, 3)
    assert (in_batches(network, pictures, 4) == pictures.reshape(count, 6)).all()
