"""Judging marks in a real browser."""

import math

import pytest
from playwright.sync_api import expect

from pool_assets.pipeline.stages import pool_points
from pool_assets.review.entries import Assignment
from pool_assets_tests.review.browsing import (
    centre,
    drag,
    enter,
    imagery_loaded,
    judge,
    pixels_per_m,
    saved,
    shown,
)

MARKUP = "<img src=x onerror=alert(1)>"


def test_with_no_results_it_says_what_to_run(page, url, request):
    page.goto(url)
    expect(page.locator("pre")).to_contain_text("pool-assets area add")
    request.getfixturevalue("propose")
    page.reload()
    enter(page, url)
    expect(page.locator("pre")).to_have_text("pool-assets run town")


def test_the_gallery_by_keyboard(area, page, url, store):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    enter(page, url)
    # Enough to need a second batch.
    judge(page, "arp1234uzz3" + "p" * 27)
    saved(page)
    marks = area.marks()
    assert marks["reason"][:5].tolist() == ["", "blue_roof", "vehicle", "shadow", "shadow"]
    assert marks["verdict"][:33].tolist() == ["pool"] + ["not_pool"] * 4 + ["pool"] * 27 + [""]
    assert marks.loc[0, ["type", "condition"]].tolist() == ["above_ground", "green"]
    assert set(store.pool_verdicts()["reviewer"]) == {"ana"}
    expect(page.locator(".tally")).to_contain_text(f"{len(marks) - 32} to go")
    assert all(address.startswith((url, "data:", "blob:")) for address in asked)


def test_verdicts_given_while_the_server_is_away_are_saved_once_it_is_back(area, page, url, store):
    enter(page, url)
    # The server gets the first verdict, but its answer is lost.
    page.route("**/edit?*", lambda route: (route.fetch(), route.abort()))
    judge(page, "p1")
    expect(page.locator("#saving")).to_contain_text("2 changes not saved yet")
    page.unroute_all(behavior="wait")
    saved(page)
    assert store.standing("marks")["verdict"].tolist() == ["pool", "not_pool"]


def test_one_key_accepts_a_sheet_but_for_the_crops_that_were_changed(area, colleague, url, store):
    page = enter(colleague(), url, "sheet")
    first = shown(page)
    crops = page.locator(".crops figure")
    expect(crops).to_have_count(40)
    for control in (crops.last, page.locator("#who"), page.locator(".command").last):
        expect(control).to_be_in_viewport(ratio=1)
    crops.nth(39).click()
    crops.nth(1).hover()
    for key in ("t", "o", "ArrowLeft", "2", "Enter"):
        page.keyboard.press(key)
    saved(page)
    assert shown(page) != first
    said = area.marks()[["verdict", "reason", "type", "condition"]].to_numpy().tolist()
    assert said[:38] == [["not_pool", "other", "", ""]] + [["pool", "", "", ""]] * 37
    assert said[38:41] == [
        ["pool", "", "spa", "covered"],
        ["not_pool", "vehicle", "", ""],
        [""] * 4,
    ]
    page.keyboard.press("z")
    saved(page)
    assert shown(page) == first and store.pool_verdicts().empty
    expect(page.locator(".crops figure.bad")).to_have_count(2)


def test_a_past_verdict_is_found_on_the_map_and_changed(few, page, url):
    area = few(1)
    enter(page, url)
    judge(page, "1")
    saved(page)
    page.goto(f"{url}/#town/decisions")
    page.reload()
    page.locator(".decision").click()
    page.keyboard.press("e")
    expect(page.locator(".decision b")).to_have_text(["Pool, Empty", "Not a pool: blue roof"])
    assert area.marks().loc[0, ["is_pool", "condition"]].tolist() == [True, "empty"]
    page.reload()
    page.get_by_role("searchbox").fill("v2")
    expect(page.locator(".decision")).to_have_count(1)
    page.locator(".decision").click()
    page.keyboard.press("x")
    saved(page)
    assert area.marks()["reason"].tolist() == ["blue_roof"]


def test_dragged_marks_keep_their_pools_and_a_double_click_adds_one(delivered, colleague, url):
    def pools():
        return delivered.artefacts.require("pool_points", "town").read("pools").set_index("pool_id")

    before, page = pools(), enter(colleague(), url, "map")
    imagery_loaded(page)
    metre, on_screen = pixels_per_m(page), page.locator(".map").bounding_box()
    places = [centre(mark) for mark in page.locator(".map .mark.model").all()]
    middle = (on_screen["width"] / 2, on_screen["height"] / 2)
    unsure, moved, rejected = sorted(places, key=lambda place: math.dist(place, middle))[:3]
    for place, key in ((unsure, "u"), (moved, "a"), (rejected, "4")):
        page.mouse.click(*place)
        page.keyboard.press(key)
    for tone in ("unsure", "good"):
        with page.expect_response("**/edit?*"):
            drag(page, page.locator(f".map .mark.{tone}"), 5 * metre)
    page.mouse.dblclick(rejected[0] + 9 * metre, rejected[1])
    page.mouse.click(*rejected)
    page.keyboard.press("p")
    page.keyboard.press("Backspace")
    saved(page)

    pool_points(delivered, "town")
    after = pools()
    kept = after[after["verdict"].ne("") & after["score"].notna()]
    assert sorted(kept["verdict"]) == ["pool", "unsure"] and "above_ground" in set(kept["type"])
    assert kept["score"].equals(before["score"][kept.index])
    assert (kept.geometry.x > before.geometry[kept.index].x + 3e-5).all()
    assert len(after) == len(before) and after["score"].isna().sum() == 1


def test_the_map_adds_moves_deletes_and_checks(few, page, url, store):
    area = few(3)
    ground = area.cells.geometry[0]
    enter(page, url, "map")
    models = page.locator(".map .mark.model")
    expect(models).to_have_count(3)
    (x, y), deleted = centre(models.nth(0)), centre(models.nth(1))
    drag(page, models.nth(0), 25)
    page.mouse.click(*deleted, button="right")
    page.mouse.dblclick(x - 25, y)
    saved(page)
    expect(page.locator(".map .mark.good")).to_have_count(2)
    marks = area.marks()
    assert marks["verdict"].tolist() == ["removed", "not_pool", "", "pool", "pool"]
    # The move and the addition are equally far east and west of where the mark was.
    assert marks["lon"][3] - marks["lon"][0] == pytest.approx(
        marks["lon"][0] - marks["lon"][4], 0.1
    )
    assert marks["lon"][3] > marks["lon"][0]

    imagery_loaded(page)
    page.keyboard.press("c")
    expect(page.locator("aside h1")).to_contain_text("Cell 2")
    assert store.checked_ground().geometry.tolist() == [ground]
    assert area.marks()["verdict"][2] == "pool"
    page.keyboard.press("z")
    expect(page.locator("aside h1")).to_contain_text("Cell 1 · started")
    assert store.checked_ground().empty and area.marks()["verdict"][2] == ""


def test_cells_are_shared_in_the_app_and_names_stay_text(area, page, url, store):
    store.record("ana", [Assignment("town", area.cells["cell"][0], MARKUP)])
    enter(page, url, "map", MARKUP)
    expect(page.locator("aside h1")).to_contain_text(MARKUP)
    expect(page.locator(".cells button")).to_have_count(len(area.cells))
    page.keyboard.press("g")
    page.get_by_label("Reviewers").fill("ana ben")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Put commas between names")
    page.get_by_label("Reviewers").fill(f"{MARKUP}, Ben")
    page.get_by_role("button", name="Share out").dblclick()
    expect(page.locator(".member")).to_contain_text([MARKUP, "ben"])
    assert page.locator("img[src=x]").count() == 0
    assert set(area.grid()["reviewer"]) == {MARKUP, "ben"}
    page.keyboard.press("z")
    expect(page.locator(".member")).to_contain_text(["Not shared out", MARKUP])
    assert len(store.assignments("town")) == 1
