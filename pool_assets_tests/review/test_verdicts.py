import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pool_assets.project.errors import FormatVersionError, InputError, PoolAssetsError
from pool_assets.review.entries import Check, LinkChoice, Mark
from pool_assets_tests.review.places import candidates, eastings, mark, place, square


def said(store):
    return store.pool_verdicts()[["verdict", "reason", "reviewer"]].to_numpy().tolist()


def test_reading_creates_nothing(store, project):
    assert store.pool_verdicts().empty and store.checked_ground().empty
    assert (store.link_choices(), store.audit_result("town"), store.revision()) == ({}, None, 0)
    assert not project.root.exists()


def test_undo_is_a_further_row_and_restores_the_verdict_before(store):
    store.record("ana", [mark(0, "pool")])
    before = store.signature()
    action = store.record("ana", [mark(0.5, "not_pool", "shadow")])
    assert said(store) == [["not_pool", "shadow", "ana"]]
    store.undo("ana", action)
    store.undo("ana", action)
    assert said(store) == [["pool", "", "ana"]]
    assert (store.signature(), store.revision(), len(store.query("SELECT * FROM marks"))) == (
        before,
        3,
        2,
    )


def test_an_action_sent_twice_is_saved_once(store):
    for _ in range(2):
        store.record("ana", [mark(0, "pool")], action_id="same")
    assert len(store.query("SELECT * FROM marks")) == 1


def test_an_action_is_saved_whole_or_not_at_all(store):
    with pytest.raises(InputError, match="cannot be saved"):
        store.record("ana", [mark(0, "pool"), Mark(5, float("nan"), "pool")])
    assert store.revision() == 0


@pytest.mark.parametrize("change", ["DELETE FROM marks", "UPDATE actions SET reviewer = 'x'"])
def test_the_file_itself_refuses_changes(store, change):
    store.record("ana", [mark(0, "pool")])
    refused = pytest.raises(sqlite3.IntegrityError, match="append-only")
    with closing(sqlite3.connect(store.path)) as database, refused:
        database.execute(change)


def test_a_later_format_and_a_damaged_file_are_refused_and_left_alone(store):
    store.record("ana", [mark(0, "pool")])
    with closing(sqlite3.connect(store.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(FormatVersionError):
        store.record("ana", [mark(9, "pool")])
    store.path.write_text("not a database " * 99)
    with pytest.raises(PoolAssetsError, match="backup"):
        store.pool_verdicts()
    assert store.path.read_text().startswith("not a database")


def test_writers_at_once_lose_nothing(store):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: store.record(f"r{n % 4}", [mark(10 * n, "pool")]), range(24)))
    assert eastings(store.pool_verdicts()) == [10 * n for n in range(24)]


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ("pool", "not_pool", ["unsure", "disputed", "ben"]),
        ("pool", "pool", ["pool", "", "ben"]),
        ("pool", "unsure", ["pool", "", "ana"]),
        ("unsure", "not_pool", ["not_pool", "", "ben"]),
    ],
)
def test_two_reviewers_who_had_not_seen_each_others_verdicts(store, first, second, outcome):
    store.record("ana", [mark(0, first)], seen_revision=0)
    store.record("ben", [mark(0, second)], seen_revision=0)
    assert said(store) == [outcome]
    store.record("cy", [mark(0, "pool")], seen_revision=2)
    assert said(store) == [["pool", "", "cy"]]


def test_a_signature_ignores_work_elsewhere(store):
    here = square(100)
    signatures = [store.signature(here)]
    for east_m in (500, 0):
        for entry in (
            mark(east_m, "pool"),
            Check.of("cell", square(20, east_m)),
            LinkChoice(f"p{east_m}", "a", *place(east_m)),
        ):
            store.record("ana", [entry])
            signatures.append(store.signature(here))
    assert len(set(signatures[:4])) == 1 and len(set(signatures[3:])) == 4


def test_a_link_choice_follows_its_pool_to_a_new_id(store):
    store.record("ana", [LinkChoice("old", "first", *place(0)), LinkChoice("b", "", *place(50))])
    store.record("ana", [LinkChoice("old", "second", *place(0))])
    pools = candidates({1: 1, 3: 1, 50: 1}).assign(pool_id=["new", "next door", "b"])
    assert store.link_choices(pools) == {"new": "second", "b": ""}
