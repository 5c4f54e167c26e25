"""What a reviewer does in the app, for the tests that use a browser."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def enter(page, url, view="gallery", name="Ana"):
    # The narrowest supported window, which is also the cheapest to draw.
    page.set_viewport_size({"width": 1024, "height": 700})
    page.goto(f"{url}/#town/{view}")
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    return page


def saved(page):
    expect(page.locator("#saving")).to_have_text("All saved")


def shown(page):
    """The lease of the mark on screen, or of a sheet's first, once it can be judged."""
    return page.wait_for_selector('[data-shown*=","]').get_attribute("data-shown")


def judge(page, keys):
    for key in keys:
        shown(page)
        page.keyboard.press(key)


def press_when_ready(page, keys):
    for key in keys:
        page.wait_for_selector(".command.unsure:enabled")
        page.keyboard.press(key)
    saved(page)


def heartbeat(page):
    with page.expect_response("**/api/hold"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, locator, east_px):
    x, y = centre(locator)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + east_px, y, steps=3)
    page.mouse.up()


def pixels_per_m(page):
    scale = page.locator(".leaflet-control-scale-line")
    return scale.bounding_box()["width"] / float(scale.text_content().removesuffix(" m"))


def imagery_loaded(page):
    page.wait_for_selector(".leaflet-tile-loaded")
    expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
