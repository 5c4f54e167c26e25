import numpy as np
import pytest

from pool_assets.project.errors import InputError
from pool_assets.review.apply import merge_marks
from pool_assets.review.likeness import CROP_PX, Looks
from pool_assets.review.queue import outlook, review_queue
from pool_assets.review.team import read_team
from pool_assets_tests.review.places import THRESHOLD, candidates, mark, place

EASTINGS_M = np.arange(200) * 100
IS_BOAT = np.arange(200) % 5 == 0


class Harbour:
    """Imagery in which every fifth mark is white on dark, and the rest are blue on sand."""

    def crops(self, lon, lat, size_px, pixel_m, draft):
        known = place(EASTINGS_M, np.zeros(len(EASTINGS_M)))[0]
        boat = IS_BOAT[np.abs(known - lon[:, None]).argmin(axis=1)][:, None, None, None]
        crops = np.zeros((len(lon), CROP_PX, CROP_PX, 3)) + np.where(boat, 30, [190, 170, 140])
        crops[:, 18:30, 18:30] = np.where(boat, 220, [60, 170, 210])
        return (crops + np.random.default_rng(0).uniform(0, 30, crops.shape)).astype(np.uint8)


def test_look_alikes_of_rejected_marks_come_next_and_then_the_rest_is_not_worth_a_look(store):
    found, looks = candidates(dict.fromkeys(EASTINGS_M, 0.97)), Looks(Harbour(), None)

    def judge(rows):
        said = [mark(EASTINGS_M[row], "not_pool" if IS_BOAT[row] else "pool") for row in rows]
        store.record("ana", said)
        marks = merge_marks(found, store, THRESHOLD)
        waiting = review_queue(marks, THRESHOLD, looks)
        return waiting, outlook(marks, waiting)

    waiting, left = judge(range(40))
    assert IS_BOAT[waiting.index[:32]].all() and left.worthwhile
    assert ((waiting["chance"] < 0.5) == IS_BOAT[waiting.index]).all()
    waiting, left = judge(waiting.index[:120])
    assert len(waiting) == 40 and left.errors < 0.5 and not left.worthwhile


def test_a_second_mark_beside_a_surer_pool_comes_first_until_that_pool_is_rejected(store):
    def queued():
        waiting = review_queue(merge_marks(found, store, THRESHOLD), THRESHOLD)
        return waiting["score"].tolist()

    found = candidates({0: 0.99, 5: 0.97, 100: 0.9})
    assert queued() == [0.97, 0.9, 0.99]
    store.record("ana", [mark(0, "not_pool")])
    assert queued() == [0.9, 0.97]


@pytest.mark.parametrize("text", ["cy di", "cy and di", "cy&di", "ana ben, cy"])
def test_a_name_that_may_be_two_people_is_refused(text):
    with pytest.raises(InputError, match="commas"):
        read_team(text, known={"ana", "ben"})


def test_names_may_have_spaces():
    assert read_team("Mary Ann,", known=()) == read_team("mary ann", {"mary ann"}) == ["mary ann"]
    assert read_team("Ana; Mary Ann, ana", known=()) == ["ana", "mary ann"]
