"""The report, opened from disk in Chromium."""

import geopandas as gpd
import pytest
import shapely
from playwright.sync_api import expect

ATTACK = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
CENTRE_PIXEL = """canvas => [...canvas.getContext("2d").getImageData(
    canvas.width / 2, canvas.height / 2, 1, 1).data]"""

# What the map's canvas wrote when it was last drawn.
NOTE_MAP_TEXT = """window.written = [];
    const pen = CanvasRenderingContext2D.prototype, scale = pen.scale;
    pen.scale = function (...by) { written = []; scale.apply(this, by); };
    pen.fillText = text => written.push(text)"""


def show(page, delivery):
    requests = []
    page.add_init_script(NOTE_MAP_TEXT)
    page.on("request", lambda request: requests.append(request.url))
    page.goto((delivery.folder / "report.html").as_uri())
    return requests


def addresses(page):
    return page.locator("#rows b").all_inner_texts()


def expect_on_map(page, *texts):
    page.wait_for_function("texts => `${[...new Set(written)].sort()}` == texts", arg=sorted(texts))


def test_search_pages_pictures_and_map(strip, page):
    pools = [strip.pool(20 + 12 * n, n + 1, y=40 + n % 2 * 100) for n in range(60)]
    pools += [
        strip.pool(790, 77, street="Calle Peña"),
        strip.pool(780, 77, street="Calle Peña", score=0.7),
        strip.pool(400, 5, street="Oak Lane", link_status="doubtful", review_reason="Two fit."),
    ]
    gaps = gpd.GeoDataFrame(geometry=[strip.box(0, 10)])
    ground = strip.ground(covered=(10, 800), no_data=(0, 10))
    requests = show(page, strip.deliver(*pools, gaps=gaps, coverage=ground))

    expect(page.locator("#households")).to_have_text("61")
    expect(page.locator(".legend")).to_contain_text("Not covered")
    expect(page.locator(".legend")).to_contain_text("No address data")
    expect(page.locator("#range")).to_have_text("1–50 of 61")
    page.click("#next")
    assert addresses(page)[::10] == ["50 Main Street", "60 Main Street"]

    page.fill("#search", "PENA calle")
    assert addresses(page) == ["77 Calle Peña"]
    page.click("#rows tr")
    expect(page.locator("#card .picture")).to_have_count(2)
    page.fill("#search", "p260-40")
    assert addresses(page) == ["21 Main Street"]
    page.wait_for_function(f"() => ({CENTRE_PIXEL})(document.querySelector('#rows canvas'))[3]")
    red, green, *_ = page.locator("#rows canvas").evaluate(CENTRE_PIXEL)
    assert (red, green) == pytest.approx((30 + 260 / 4, 30 + 40), abs=3)

    page.fill("#search", "")
    expect(page.locator("#filters")).to_be_hidden()
    page.click("[data-list=needs_review]")
    page.wait_for_function("() => written.includes('5')")
    page.locator("#map").click()
    expect(page.locator("#card")).to_contain_text("5 Oak Lane")
    expect(page.locator("#rows .chosen")).to_contain_text("Two fit.")
    scale = page.locator(".leaflet-control-scale-line").first
    before = scale.inner_text()
    page.mouse.wheel(0, 500)
    expect(scale).not_to_have_text(before)
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_case_18_markup_stays_text_in_the_report(strip, page):
    pool = strip.pool(10, 1, street=ATTACK, city="<!--<script>", address_source="<b>x")
    show(page, strip.deliver(pool, provenance={"credits": [ATTACK]}))
    page.click("#rows tr")
    assert addresses(page) == [f"1 {ATTACK}"]
    expect(page.locator("#card h3")).to_contain_text(ATTACK)
    expect(page.locator("footer")).to_contain_text(ATTACK)
    assert page.evaluate("window.ran") is None


def test_without_pictures_the_map_shows_named_streets(strip, page):
    strip.configure(delivery="pictures = false")
    ends = [((100, 20), (100, 180)), ((-50, 100), (900, 100)), ((0, 900), (50, 900))]
    lines = [shapely.LineString([strip.point(*a), strip.point(*b)]) for a, b in ends]
    streets = gpd.GeoDataFrame({"name": ["Oak Lane", "Main Street", "Far Road"]}, geometry=lines)
    requests = show(page, strip.deliver(strip.pool(10, 1), streets=streets))
    page.click("#zoom-all")
    expect_on_map(page, "Oak Lane", "Main Street")
    assert requests == [page.url]
    expect(page.locator("#rows canvas")).to_be_hidden()


def test_streets_are_named_from_the_addresses_when_there_is_no_street_layer(strip, page):
    sides = [(x, y) for x in range(100, 300, 20) for y in (60, 110)]
    pools = [strip.pool(x, number, y=y) for number, (x, y) in enumerate(sides, 1)]
    show(page, strip.deliver(*pools))
    page.click("#zoom-all")
    expect_on_map(page, "Main Street")

    [[_, lon, lat, east, north]] = page.evaluate("JSON.parse(data.textContent).streets")
    between_the_sides = strip.point(190, 100)
    middle = shapely.Point((lon + east / 2) / 1e5, (lat + north / 2) / 1e5)
    assert middle.distance(between_the_sides) < 3e-5
    assert abs(north) < abs(east) / 20


def test_case_54_on_a_phone_the_map_follows_the_tab_and_gone_homes_are_listed(strip, page):
    page.set_viewport_size({"width": 390, "height": 700})
    kept = [strip.pool(200 + 15 * n, 100 + n) for n in range(12)]
    strip.deliver(*kept, strip.pool(30, 1), strip.pool(500, 2), strip.pool(780, 3))
    doubtful = strip.pool(500, 2, link_status="doubtful", review_reason="Two fit.")
    ground = strip.ground(covered=(0, 750), no_data=(750, 800))
    show(page, strip.deliver(*kept, doubtful, strip.pool(650, 77), coverage=ground))
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.locator("#rows tr").nth(9).click()
    for part in ("#card", "#card h3", "#card .picture", "#map"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#card")).to_contain_text("108 Main Street")
    page.click("#close")

    page.click("[data-list=new]")
    expect(page.locator(".legend")).to_contain_text("New")
    page.evaluate("new Promise(requestAnimationFrame)")
    page.locator("#map").click()
    expect(page.locator("#card h3")).to_have_text("77 Main Street")

    expect(page.locator("[data-list=gone]")).to_have_text("Gone 1")
    page.click("[data-list=dropped]")
    changes = strip.latest("changes.csv").set_index("number").loc[["1", "2", "3"]]
    assert changes["change"].tolist() == ["gone", "unlisted", "not_imaged"]
    assert page.locator("#rows .reason").all_inner_texts() == changes["change_note"].tolist()
    expect(page.locator("#rows .picture")).to_have_count(2)
    page.click("[data-list=homes]")
    page.fill("#search", "1 Main St")
    page.click("#rows tr")
    expect(page.locator("#card")).to_contain_text(changes["change_note"]["1"])


def test_a_suppressed_home_is_not_shown_as_gone(strip):
    pools = strip.pool(10, 1), strip.pool(400, 2, street="Private Road")
    strip.deliver(*pools)
    strip.suppress("address\n2 Private Rd\n")
    assert "Private Road" not in (strip.deliver(pools[0]).folder / "report.html").read_text()


def test_type_and_condition_filter_homes_by_any_one_of_their_pools(strip, page):
    pools = [
        strip.pool(10, 1, type="in_ground", condition="clear"),
        strip.pool(20, 1, type="spa", condition="green", score=0.7),
        strip.pool(200, 2, type="in_ground", condition="green"),
        strip.pool(400, 3, type=None, condition=None),
        *(strip.pool(x, 9, property_type="shared", type="spa") for x in (600, 620)),
    ]
    show(page, strip.deliver(*pools))
    expect(page.locator("#filter-type option")).to_have_text(["Any type", "In-ground", "Spa"])
    page.select_option("#filter-condition", "green")
    assert addresses(page) == ["1 Main Street", "2 Main Street"]
    page.select_option("#filter-type", "in_ground")
    assert addresses(page) == ["2 Main Street"]
    expect(page.locator("#rows .badges span")).to_have_text(["In-ground", "Green"])
    page.fill("#search", "3 Main")
    page.click("#clear-filters")
    assert addresses(page) == ["3 Main Street"]
    page.fill("#search", "9 Main")
    expect(page.locator("#rows tr")).to_contain_text(["shared · 2 pools"])


def test_case_13_an_empty_report_says_why(strip, page):
    show(page, strip.deliver())
    page.fill("#search", "main")
    expect(page.locator(".notice")).to_contain_text("No pools were found")
    expect(page.locator("#nothing")).to_be_visible()


def test_the_error_rate_is_an_estimate_until_a_like_list_is_audited(strip, page):
    pools = strip.pool(10, 1, link_confidence=0.9), strip.pool(50, 2, verdict="pool")
    first = strip.deliver(*pools)
    show(page, first)
    # 1 - (0.9 × 0.96 + 0.98 × 1) / 2
    expect(page.locator("#error-rate")).to_contain_text("7.8%estimated error rate")

    right = {"judged": 40, "rate": 0.95, "low": 0.83, "high": 0.99}
    audit = {"delivery": first.name, "audited_at": "", "sample_size": 50, "confidence": 0.95}
    audit |= {"pool": right, "house": right, "both": right}
    show(page, strip.deliver(*pools, audit=audit))
    expect(page.locator("#error-rate")).to_contain_text("5.0%audited error rate")
    expect(page.locator("#accuracy")).to_contain_text("judged 40 of 50")
    retrained = strip.deliver(*pools, audit=audit, provenance={"model": {"hash": "other"}})
    assert retrained.manifest["audited_errors"] is None
