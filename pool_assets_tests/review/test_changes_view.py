import pandas as pd
from playwright.sync_api import expect

from pool_assets.review.changes import change_queue
from pool_assets_tests.review.browsing import enter, judge, saved, shown
from pool_assets_tests.seasons.flights import yards_of
from pool_assets_tests.seasons.suburb import Suburb


def test_the_likeliest_unclear_change_comes_first_and_the_surest_call_last(store):
    changes = pd.DataFrame(
        [("built", 0.95), ("unclear", 0.1), ("removed", 0.8), ("unclear", 0.7)],
        columns=["pool_change", "change_confidence"],
    ).assign(lon=range(4), lat=0)
    assert list(change_queue(changes, store.spots(), "flight").index) == [3, 1, 2, 0]


def test_changes_are_shown_before_and_after_and_reviewers_overrule_them(
    project, tmp_path, url, page
):
    suburb = Suburb(project, tmp_path)
    suburb.run(imagery=suburb.flight(2024, lawn=[1, 2]), **suburb.addresses())
    delivery = suburb.run(imagery=suburb.flight(2025, (3, 2), lawn=[5, 6], green=[9]))

    page.goto((delivery.folder / "report.html").as_uri())
    for tab, rows in (("Built", 2), ("Gone", 2), ("Condition", 1)):
        page.locator("#tabs").get_by_text(tab).click()
        expect(page.locator("#rows tr")).to_have_count(rows)
        expect(page.locator("#rows canvas")).to_have_count(2 * rows)
    page.set_viewport_size({"width": 390, "height": 700})
    page.click("#rows tr")
    expect(page.locator("#card .picture").last).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size({"width": 1024, "height": 700})
    expect(page.locator("#seasons")).to_contain_text("Expected to be wrong")

    enter(page, url, "changes")
    keys = {1: "B", 2: "S", 5: "R", 6: "S"}
    for _ in keys:
        lon, lat = map(float, shown(page).removeprefix("change:").split(","))
        expect(page.locator(".flights figcaption")).to_have_text(["Before", "After"])
        judge(page, keys[yards_of([lon], [lat])[0]])
    saved(page)
    expect(page.get_by_text("No change is waiting for you")).to_be_visible()

    delivery = suburb.run()
    assert suburb.changes() == {
        1: ("new", "built"),
        2: ("new", "unchanged"),
        5: ("gone", "removed"),
    }
    assert list(suburb.pools().loc[[1, 2, 6], "first_seen"]) == ["2025", "2024", "2024"]
    assert delivery.manifest["estimated_change_error"] == 0
