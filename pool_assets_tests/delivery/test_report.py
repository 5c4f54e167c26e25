"""The report, opened from disk in Chromium."""

import geopandas as gpd
import pytest
import shapely
from playwright.sync_api import expect

ATTACK = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
CENTRE_PIXEL = """canvas => [...canvas.getContext("2d").getImageData(
    canvas.width / 2, canvas.height / 2, 1, 1).data]"""


def show(page, delivery):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((delivery.folder / "report.html").as_uri())
    return requests


def addresses(page):
    return page.locator("#rows b").all_inner_texts()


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
    page.click("#zoom-in")
    page.locator("#map").click()
    expect(page.locator("#card")).to_contain_text("5 Oak Lane")
    expect(page.locator("#rows .chosen")).to_contain_text("Two fit.")
    scale = page.inner_text("#scale")
    page.mouse.wheel(0, 500)
    expect(page.locator("#scale")).not_to_have_text(scale)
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
    page.add_init_script("""window.written = [];
        CanvasRenderingContext2D.prototype.fillText = text => written.push(text)""")
    requests = show(page, strip.deliver(strip.pool(10, 1), streets=streets))
    page.wait_for_function("() => written.length")
    assert set(page.evaluate("written")) == {"Oak Lane", "Main Street"}
    assert requests == [page.url]
    expect(page.locator("#rows canvas")).to_be_hidden()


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
