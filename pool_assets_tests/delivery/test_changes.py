"""One delivery against the last, and several areas as one."""

import pytest

from pool_assets.delivery.store import latest_delivery


def changes(strip, area="east"):
    table = strip.latest("changes.csv", area)
    return dict(zip(table["number"], table["change"], strict=True))


def test_gone_means_imaged_and_not_there(strip):
    kept, removed, doubted = strip.pool(10, 1), strip.pool(50, 2), strip.pool(90, 3)
    relinked, rekeyed, at_edge = strip.pool(130, 4), strip.pool(170, 5), strip.pool(399, 6)
    unseen, half_seen = strip.pool(700, 7), [strip.pool(380, 8), strip.pool(420, 8, score=0.6)]
    first = strip.deliver(kept, removed, doubted, relinked, rekeyed, at_edge, unseen, *half_seen)
    assert set(changes(strip).values()) == {"new"}

    second = strip.deliver(
        kept,
        doubted | {"link_status": "doubtful"},
        strip.pool(132, 40),
        strip.pool(172, 5, address_id="fresh file", street="MAIN ST"),
        strip.pool(250, 9),
        coverage=strip.ground(covered=(0, 400), no_data=(400, 800)),
    )
    assert changes(strip) == {
        "1": "unchanged", "2": "gone", "3": "unlisted", "4": "unlisted", "5": "unchanged",
        "6": "not_imaged", "7": "not_imaged", "8": "not_imaged", "9": "new", "40": "new",
    }  # fmt: skip
    assert list(strip.latest()["change"]) == ["unchanged", "unchanged", "new", "new"]
    assert [second.counts[name] for name in ("new", "gone", "not_imaged")] == [2, 1, 3]

    last = strip.deliver(unseen, strip.pool(250, 9), strip.pool(600, 10))
    assert list(strip.latest()["first_listed"]) == [first.name, second.name, last.name]
    third = changes(strip)
    assert (third["7"], third["6"], third["10"], "2" in third) == (
        "unchanged",
        "gone",
        "new",
        False,
    )
    notes = strip.latest("changes.csv").set_index("number")["change_note"]
    assert notes["10"] == "The ground was not imaged before."


def test_merge_lists_no_household_twice_and_applies_every_list(strip, cli):
    both, opted_out = strip.pool(400, 2), strip.pool(420, 6)
    strip.suppress("number,street\n6,main st\n")
    strip.deliver(
        both,
        opted_out,
        strip.pool(440, 3, address_id="east file"),
        strip.pool(460, 4, link_status="doubtful", link_confidence=0.5),
        strip.pool(500, 5),
        strip.pool(790, 7, address_id="far east"),
        coverage=strip.ground(covered=(380, 800), no_data=(0, 380)),
    )
    strip.deliver(
        strip.pool(10, 7),
        strip.pool(100, 1),
        both,
        opted_out,
        strip.pool(441, 3, address_id="west file"),
        strip.pool(460, 4),
        strip.pool(490, 5),
        area="west",
    )
    result = cli("merge", "--name", "county")
    assert "5 homes from east, west; 2 pools need review" in result.output
    homes = strip.latest(area="county")
    assert list(homes["number"]) == ["1", "2", "3", "4", "5"]
    assert list(homes["pool_count"]) == ["1", "1", "1", "1", "2"]
    assert list(homes["study_area"][[0, 3]]) == ["west", "west"]
    assert list(homes["pool_homes_nearby"]) == ["0", "3", "3", "3", "3"]
    merged = latest_delivery(strip.project, "county")
    assert list(merged.read("coverage")["state"]) == ["covered"]
    assert "Nothing has changed" in cli("merge", "west", "east", "--name", "county").output
    assert "Merged from east/" in cli("lineage", both["pool_id"]).output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "has no delivery yet"),
        (("east", "north"), "no area named 'north'"),
        (("east", "east"), "two or more areas"),
        (("--name", "East"), "is the name of an area"),
        (("--name", "../x"), "cannot be an area name"),
    ],
)
def test_merge_names_what_is_wrong(strip, cli, arguments, cause):
    result = cli("merge", *arguments)
    assert (result.exit_code, cause in result.output) == (1, True)
