"""Several reviewers, each in a browser of their own, and a server that comes and goes."""

import re
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from pool_assets.review.app import leases
from pool_assets_tests.review.browsing import (
    centre,
    drag,
    enter,
    heartbeat,
    imagery_loaded,
    judge,
    pixels_per_m,
    saved,
    shown,
)


@pytest.fixture
def clock(monkeypatch):
    """Sets the leases' clock forward by `ahead_s`."""
    now = SimpleNamespace(ahead_s=0, time=lambda: time.time() + now.ahead_s)
    monkeypatch.setattr(leases, "time", now)
    return now


def test_a_dispute_goes_to_a_third_reviewer_and_to_neither_side(few, colleague, url, store):
    area = few(2)
    ana = enter(colleague(), url)
    disputed = shown(ana)
    ben = enter(colleague(), url, "map", "Ben")
    drag(ben, ben.locator(".map .mark.model").first, 12)
    saved(ben)
    cy = enter(colleague(), url, "decisions", "Cy")
    expect(cy.locator(".decision")).to_have_count(1)
    judge(ana, "5p")
    expect(ana.locator("aside")).to_contain_text("1 dispute of yours left to a third reviewer")
    expect(ana.locator(".stage")).to_contain_text("No mark is waiting for you")

    ben.reload()
    ben.locator(".map .mark.unsure").click()
    ben.keyboard.press("p")
    expect(ben.locator("#toast")).to_contain_text("it waits for cy")
    ben.get_by_role("link", name="Gallery").click()
    expect(ben.locator(".stage")).to_contain_text("No mark is waiting for you")

    cy.get_by_role("link", name="Gallery").click()
    assert shown(cy) == f"{disputed}disputed"
    judge(cy, "p")
    saved(cy)
    assert area.marks()["is_pool"].sum() == 2
    assert sorted(store.pool_verdicts()["reviewer"]) == ["ana", "cy"]


def test_no_mark_is_with_two_tabs_after_a_pause_a_restart_or_an_undo(
    area, page, server, http, clock
):
    def offered_to_ben():
        asking = {"reviewer": "ben", "tab": "his"}
        batch = http.post(f"{server.url}/api/areas/town/next-marks", json=asking).json()["items"]
        http.post(f"{server.url}/api/hold", json=asking | {"turn": 1, "items": []})
        return {item["key"] for item in batch}

    enter(page, server.url)
    judged = []
    for _ in range(4):
        judged.append(shown(page))
        page.keyboard.press("p")
    saved(page)
    for _ in range(3):
        clock.ahead_s += 100
        heartbeat(page)
    assert shown(page) not in offered_to_ben()

    page.context.set_offline(True)
    server.stop()
    clock.ahead_s += 3600
    server.start()
    assert shown(page) not in offered_to_ben()
    page.context.set_offline(False)

    judge(page, "zzzz")
    saved(page)
    assert shown(page) == judged[0] and offered_to_ben().isdisjoint(judged)
    second_tab = page.context.new_page()
    second_tab.goto(f"{server.url}/#town/gallery")
    assert shown(second_tab) not in judged


def test_a_tab_that_slept_gives_up_what_another_now_has(area, colleague, url, clock):
    ana = enter(colleague(), url)
    first = shown(ana)
    ana.context.set_offline(True)
    expect(ana.locator("#trouble")).to_be_visible()
    clock.ahead_s += 300
    assert shown(enter(colleague(), url, name="Ben")) == first
    ana.context.set_offline(False)
    expect(ana.locator("#toast")).to_contain_text("another reviewer has")
    assert shown(ana) != first


def test_two_on_an_unshared_map_get_a_cell_each_and_add_one_pool_once(
    propose, area, colleague, url
):
    area = propose(area.candidates[:0])
    ana = enter(colleague(), url, "map")
    expect(ana.locator("aside h1")).to_contain_text("Cell 1")
    ben = enter(colleague(), url, "map", "Ben")
    expect(ben.locator("aside h1")).to_contain_text("Cell 2")
    ben.get_by_role("button", name=re.compile(r"^Cell 1\D")).click()
    expect(ben.locator("#toast")).to_contain_text("open in the tab of ana")

    # Only a tab that is out of touch can still have a cell that another has opened.
    ana.route("**/api/**", lambda route: route.abort())
    x, y = centre(ana.locator(".map"))
    ana.mouse.dblclick(x, y)
    leases.Leases.of(area.project).path.unlink()
    ben.get_by_role("button", name=re.compile(r"^Cell 1\D")).click()
    expect(ben.locator("aside h1")).to_contain_text("Cell 1")
    ben.mouse.dblclick(x + 2 * pixels_per_m(ben), y)
    saved(ben)
    ana.unroute_all()
    saved(ana)
    assert len(area.store.standing("marks")) == 2 and area.marks()["is_pool"].sum() == 1


@pytest.mark.parametrize("hung", [False, True])
def test_an_outage_is_told_checks_no_unseen_cell_and_ends_with_no_reload(
    area, page, server, store, hung
):
    enter(page, server.url, "map")
    imagery_loaded(page)
    if hung:
        page.route("**/api/**", lambda route: None)
    else:
        server.stop()
    for key in "sc":
        page.keyboard.press(key)
    page.get_by_role("button", name="Zoom in").click()
    expect(page.locator("#trouble")).to_contain_text("The server does not answer")
    expect(page.locator("#saving")).to_have_text("Offline")
    expect(page.locator("aside h1")).to_contain_text("Cell 1")
    if hung:
        page.get_by_role("link", name="Gallery").click()
        page.unroute_all(behavior="ignoreErrors")
        shown(page)
    else:
        server.start()
        expect(page.locator("aside h1")).to_contain_text("Cell 2")
        imagery_loaded(page)
    expect(page.locator("#trouble")).to_be_hidden()
    assert store.revision() == 0


def test_a_cell_whose_imagery_has_not_come_cannot_be_checked(area, page, url, store):
    page.route("**/tile?*", lambda route: route.abort())
    enter(page, url, "map")
    expect(page.locator("#trouble")).to_be_visible()
    page.keyboard.press("c")
    expect(page.locator("#toast")).to_contain_text("has not loaded")
    page.unroute_all()
    imagery_loaded(page)
    assert store.revision() == 0
