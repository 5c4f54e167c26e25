"""The app in a real browser."""

import pytest
from playwright.sync_api import expect

from pool_assets.pipeline.stages import run_area
from pool_assets.review.entries import Assignment

expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)>"


def enter(page, url, view="gallery", name="Ana"):
    page.goto(f"{url}/#town/{view}")
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def saved(page):
    expect(page.locator("#saving")).to_have_text("All saved")


def judge(page, keys):
    for key in keys:
        page.wait_for_selector('.stage[data-shown*=","]')
        page.keyboard.press(key)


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
    judge(page, "p1234uzz3" + "p" * 27)
    saved(page)
    marks = area.marks()
    assert marks["reason"][:5].tolist() == ["", "blue_roof", "vehicle", "shadow", "shadow"]
    assert marks["verdict"][:33].tolist() == ["pool"] + ["not_pool"] * 4 + ["pool"] * 27 + [""]
    assert set(store.pool_verdicts()["reviewer"]) == {"ana"}
    expect(page.locator(".tally")).to_contain_text(f"{len(marks) - 32} to go")
    assert all(address.startswith((url, "data:")) for address in asked)


def test_verdicts_given_while_the_server_is_away_are_saved_once_it_is_back(area, page, url, store):
    enter(page, url)
    expect(page.locator(".next img").first).to_have_js_property("complete", True)
    # The server gets the first verdict, but its answer is lost.
    page.route("**/edit?*", lambda route: (route.fetch(), route.abort()))
    judge(page, "p1")
    expect(page.locator("#saving")).to_contain_text("2 changes not saved yet")
    page.unroute_all(behavior="wait")
    saved(page)
    assert store.standing("marks")["verdict"].tolist() == ["pool", "not_pool"]


def test_two_reviewers_work_at_once(area, page, url, store):
    other = page.context.new_page()
    other.goto(f"{url}/#town/gallery")
    enter(page, url)
    judge(page, "p")
    enter(other, url, name="Ben")
    for _ in range(3):
        judge(other, "1")
        judge(page, "p")
    saved(page)
    saved(other)
    verdicts = store.pool_verdicts().value_counts(["reviewer", "verdict"]).to_dict()
    assert verdicts == {("ana", "pool"): 4, ("ben", "not_pool"): 3}


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_map_adds_moves_deletes_and_checks(area, propose, page, url, store):
    ground = area.cells.geometry[0]
    inside = area.candidates[area.candidates.within(ground.buffer(-0.0003))]
    area = propose(inside.iloc[[0, len(inside) // 2, -1]])
    enter(page, url, "map")
    models = page.locator(".map .mark.model")
    expect(models).to_have_count(3)
    (x, y), deleted = centre(models.nth(0)), centre(models.nth(1))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 25, y, steps=3)
    page.mouse.up()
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

    expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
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
    page.keyboard.press("g")
    page.get_by_label("Reviewers").fill(f"{MARKUP}, Ben")
    page.keyboard.press("Enter")
    expect(page.locator(".member")).to_contain_text([MARKUP, "ben"])
    assert page.locator("img[src=x]").count() == 0
    assert set(area.grid()["reviewer"]) == {MARKUP, "ben"}


def press_when_ready(page, keys):
    for key in keys:
        page.wait_for_selector(".command.unsure:enabled")
        page.keyboard.press(key)
    saved(page)


def test_a_settled_link_reaches_the_next_delivery(delivered, page, url, store):
    links = delivered.artefacts.require("geocoded_addresses", "town").read("links")
    enter(page, url, "links")
    press_when_ready(page, "1zs")
    page.wait_for_selector(".command.unsure:enabled")
    second_offer = page.locator(".command").nth(1).text_content()
    press_when_ready(page, "20")
    (pool_id, chosen), (_, none) = store.link_choices().items()
    assert none == "" and chosen not in links["address_id"][links["pool_id"] == pool_id].tolist()
    page.reload()
    expect(page.locator(".tally")).to_have_text(
        f"{(links.link_status != 'linked').sum() - 2} to go"
    )

    run_area(delivered, "town")
    links = delivered.artefacts.require("geocoded_addresses", "town").read("links")
    settled = links.set_index("pool_id").loc[pool_id]
    assert (settled["address_id"], settled["link_method"]) == (chosen, "reviewer")
    assert f"{settled['number']} {settled['street']}" in second_offer


def test_an_audit_gives_rates_and_its_errors_get_mended(delivered, page, url, store):
    enter(page, url, "audit")
    page.get_by_label("Rows").fill("4")
    page.get_by_role("button", name="Draw from").click()
    press_when_ready(page, "yy" + "uz" + "yn" + "n" + "yy")
    expect(page.locator(".idle")).to_contain_text("The audit is complete")
    expect(page.locator(".rate b")).to_have_text(["75.0%", "66.7%", "50.0%"])
    assert store.pool_verdicts()["verdict"].tolist() == ["not_pool"]
    page.get_by_role("link", name="Links").click()
    expect(page.locator(".call")).to_contain_text("An audit found this pool at the wrong house")
