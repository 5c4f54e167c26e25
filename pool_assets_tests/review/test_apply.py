import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_assets.review.apply import apply_verdicts, merge_marks
from pool_assets.review.edits import Edit, check_entries, entries_for
from pool_assets.review.queue import order_by_doubt, review_queue
from pool_assets.review.verdicts import VerdictStore
from pool_assets_tests.review.places import THRESHOLD, candidates, eastings, mark, place, square


def edit(store, scores, east_m, verdict, moved_to_m=None, imagery=""):
    """Edit as a reviewer does who is looking at these candidates."""
    marks = merge_marks(candidates(scores), store, THRESHOLD)
    moved_to = None if moved_to_m is None else place(moved_to_m)
    change = Edit(place=place(east_m), verdict=verdict, moved_to=moved_to)
    store.record("ana", entries_for([change], marks, THRESHOLD)[0], imagery=imagery)


def pools(store, scores, **options):
    return apply_verdicts(candidates(scores), store, THRESHOLD, **options)


def queue(store, scores, imagery=""):
    marks = merge_marks(candidates(scores), store, THRESHOLD, imagery=imagery)
    return review_queue(marks, THRESHOLD)


def test_verdicts_outlive_the_model(store):
    first = {0: 0.9, 50: 0.9, 100: 0.9, 150: 0.2, 250: 0.9, 300: 0.2}
    edit(store, first, 0, "pool")
    edit(store, first, 50, "not_pool")
    edit(store, first, 100, "pool", moved_to_m=110)
    edit(store, first, 150, "pool")
    edit(store, first, 200, "pool")
    edit(store, first, 250, "unsure")
    edit(store, first, 300, "unsure")
    found = pools(store, first).set_index("verdict_id")
    assert eastings(found) == [0, 110, 150, 200, 250]
    assert found["origin"].value_counts().to_dict() == {"reviewer": 2, "model": 3}
    # The next model misses one, shifts the rest, and marks both ends of the move.
    second = {51.5: 0.99, 101: 0.8, 109: 0.8, 152: 0.9, 198: 0.7, 251: 0.9, 400: 0.9}
    assert eastings(pools(store, second)) == [0, 110, 150, 200, 250, 400]


@pytest.mark.parametrize("distance_m", [0.5, 1.4, 2, 3, 6])
def test_a_move_of_any_length_leaves_one_pool_and_no_negative(store, distance_m):
    edit(store, {0: 0.9}, 0, "pool", moved_to_m=distance_m)
    assert eastings(pools(store, {0: 0.9})) == [distance_m]
    assert store.pool_verdicts()["verdict"].tolist() == ["pool"]


def test_rejecting_one_of_two_marks_2_m_apart_never_costs_the_other(store):
    edit(store, {0: 0.9, 2: 0.9}, 0, "not_pool")
    assert eastings(pools(store, {0: 0.9, 2: 0.9})) == [2]
    assert eastings(pools(store, {2: 0.9})) == [2]


def test_a_pool_added_2_m_from_a_marked_one_is_a_second_pool(store):
    edit(store, {0: 0.9}, 2, "pool")
    assert eastings(pools(store, {0: 0.9})) == [0, 2]
    assert eastings(pools(store, {0: 0.9, 2.4: 0.9})) == [0, 2]


def test_deleting_a_second_mark_on_a_pool_teaches_no_false_negative(store):
    scores = {0: 0.9, 4: 0.9, 50: 0.9}
    edit(store, scores, 4, "delete")
    edit(store, scores, 50, "delete")
    assert eastings(pools(store, scores)) == [0]
    assert eastings(store.pool_verdicts()) == [50]


def test_a_new_models_mark_on_checked_ground_waits_for_a_reviewer(store):
    marks = merge_marks(candidates({0: 0.9, 20: 0.3, 80: 0.9}), store, THRESHOLD)
    store.record("ana", check_entries("cell", square(100), marks, THRESHOLD), imagery="2020")
    newer = {20: 0.99, 30: 0.4, 80: 0.6}
    assert eastings(pools(store, newer, imagery="2020")) == [0, 80]
    assert queue(store, newer, "2020")["why"].tolist() == ["overruled", ""]
    # On later imagery it may be a pool that has been built since.
    assert eastings(pools(store, newer, imagery="2024")) == [0, 20, 80]


def test_a_verdict_is_asked_again_only_where_new_imagery_changes_the_models_call(store):
    before = {0: 0.9, 50: 0.9, 100: 0.9}
    for east_m, verdict in {0: "pool", 50: "pool", 100: "not_pool", 150: "pool"}.items():
        edit(store, before, east_m, verdict, imagery="2020")
    after = {50: 0.9, 100: 0.9}
    assert queue(store, after, "2020").empty
    assert eastings(queue(store, after, "2024")) == [0]


def test_a_disputed_mark_keeps_the_models_call_and_heads_the_queue(store):
    store.record("ana", [mark(0, "pool")], seen_revision=0)
    store.record("ben", [mark(0, "not_pool")], seen_revision=0)
    scores = {0: 0.99, 50: 0.5}
    assert eastings(pools(store, scores)) == [0, 50]
    assert queue(store, scores)["why"].tolist() == ["disputed", ""]


def test_only_pools_inside_the_area_count(store):
    store.record("ana", [mark(47, "pool"), mark(53, "pool")])
    assert eastings(pools(store, {}, within=square(100))) == [47]


def test_a_likely_false_mark_comes_before_a_likely_miss():
    ordered = order_by_doubt(
        candidates({0: 0.999, 20: 0.1, 40: 0.52, 60: 0.48, 80: 0.8}), THRESHOLD
    )
    assert ordered["score"].tolist() == [0.52, 0.8, 0.48, 0.1, 0.999]


def test_a_mark_much_smaller_than_the_rest_is_in_more_doubt():
    marks = candidates({0: 0.8, 20: 0.8, 40: 0.9}).assign(size_m=[12, 12, 4])
    assert order_by_doubt(marks, THRESHOLD).index[0] == 2


@settings(max_examples=15)
@given(
    verdicts=st.dictionaries(st.integers(0, 12), st.sampled_from(["pool", "not_pool"])),
    shifts_m=st.dictionaries(st.integers(0, 12), st.floats(-2, 2)),
)
def test_whatever_a_model_marks_each_pool_comes_once(tmp_path_factory, verdicts, shifts_m):
    store = VerdictStore(tmp_path_factory.mktemp("verdicts") / "verdicts.sqlite")
    store.record("ana", [mark(6 * lot, verdict) for lot, verdict in verdicts.items()])
    found = pools(store, {6 * lot + shift_m: 0.9 for lot, shift_m in shifts_m.items()})
    expected = [lot for lot in sorted({*verdicts, *shifts_m}) if verdicts.get(lot) != "not_pool"]
    assert [round(east_m / 6) for east_m in eastings(found)] == expected


def blind(store, reviewer, scores, east_m, verdict, moved_to_m=None, **said):
    """Edit as one who has seen nobody's verdicts."""
    marks = merge_marks(candidates(scores), store, THRESHOLD)
    moved_to = None if moved_to_m is None else place(moved_to_m)
    change = Edit(place=place(east_m), verdict=verdict, moved_to=moved_to, **said)
    return store.record(reviewer, entries_for([change], marks, THRESHOLD)[0], seen_revision=0)


MOVE, NUDGE = {"verdict": "pool", "moved_to_m": 5}, {"verdict": "pool", "moved_to_m": 1}
POOL, DELETE = {"verdict": "pool"}, {"verdict": "delete"}
TWICE = {"verdict": "not_pool", "reason": "duplicate"}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("said", [(MOVE, DELETE), (NUDGE, DELETE), (POOL, TWICE), (MOVE, TWICE)])
def test_any_two_contrary_edits_are_a_dispute_until_a_third(store, said, order):
    scores, (settled, count) = {0: 0.9}, {1: ("pool", 1), -1: ("not_pool", 0)}[order]
    for reviewer, change in zip(("ana", "ben"), said[::order], strict=True):
        blind(store, reviewer, scores, 0, **change)
    (dispute,) = queue(store, scores).itertuples()
    assert (dispute.why, sorted(dispute.disputants.split(","))) == ("disputed", ["ana", "ben"])
    (east_m,) = eastings(pools(store, scores))
    edit(store, scores, east_m, settled)
    assert queue(store, scores).empty and len(pools(store, scores)) == count


@pytest.mark.parametrize(
    "changes", [(MOVE, MOVE), (MOVE, POOL), (NUDGE, MOVE), (MOVE, MOVE | {"moved_to_m": -4}, NUDGE)]
)
def test_reviewers_who_all_keep_a_mark_leave_one_pool(store, changes):
    for reviewer, change in zip("abc", changes, strict=False):
        blind(store, reviewer, {0: 0.9}, 0, **change)
    assert pools(store, {0: 0.9})["score"].tolist() == [0.9]


@pytest.mark.parametrize(
    ("verdict", "stops_m"), [("unsure", [5, 9]), ("pool", [5, 0]), ("pool", [1.2, 2.4, 3.6])]
)
def test_a_dragged_mark_keeps_its_score_and_its_anchor(store, verdict, stops_m):
    for start_m, end_m in zip([0, *stops_m], stops_m, strict=False):
        edit(store, {0: 0.9}, start_m, verdict, moved_to_m=end_m)
    edit(store, {0: 0.9}, stops_m[-1], verdict)
    found = pools(store, {0: 0.9})
    assert eastings(found) == stops_m[-1:]
    assert found[["score", "anchor_lon"]].to_numpy().tolist() == [[0.9, place(0)[0]]]


def test_two_reviewers_who_add_the_same_pools_add_each_once(store):
    for reviewer, east_m in (("ana", 0), ("ana", 4), ("ben", 1.8), ("ben", 50), ("ana", 52)):
        blind(store, reviewer, {}, east_m, "pool")
    assert eastings(pools(store, {})) == [0, 4, 50]
    edit(store, {}, 50, "delete")
    assert eastings(pools(store, {})) == [0, 4]


def test_corrections_win_and_only_the_type_outlasts_the_imagery(store):
    guessed = {"type": "in_ground", "type_confidence": 0.7, "condition": "clear"}
    found = candidates({0: 0.9, 50: 0.9}).assign(**guessed, condition_confidence=0.6)
    for said in ({"type": "spa"}, {"condition": "green"}, {}):
        change = Edit(place=place(0), verdict="pool", **said)
        entries = entries_for([change], merge_marks(found, store, THRESHOLD), THRESHOLD)
        store.record("ana", entries[0], imagery="2020")

    def traits(imagery):
        pools = apply_verdicts(found, store, THRESHOLD, imagery=imagery)
        return pools[[*guessed, "condition_confidence"]].to_numpy().tolist()

    assert traits("2020") == [["spa", 1, "green", 1], ["in_ground", 0.7, "clear", 0.6]]
    assert traits("2024")[0] == ["spa", 1, "clear", 0.6]
    assert pools(store, {0: 0.9, 50: 0.9})["type"].tolist() == ["spa", ""]
