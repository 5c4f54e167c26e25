"""Links, audits and past decisions in a real browser, through to the next delivery."""

import geopandas as gpd
import pandas as pd
import shapely
from playwright.sync_api import expect

from pool_assets.delivery.store import latest_delivery
from pool_assets.pipeline.stages import run_area
from pool_assets.review.audit import current_audit, draw_audit, sampled_rows
from pool_assets.review.entries import AuditAnswer, LinkChoice
from pool_assets.review.links import links_to_settle
from pool_assets_tests.review.browsing import enter, press_when_ready, saved
from pool_assets_tests.review.test_links import addresses_of, use_addresses


def pools_of(project):
    return latest_delivery(project, "town").read("pools").set_index("pool_id")


def next_pools(project):
    run_area(project, "town")
    return pools_of(project)


def search(page, text):
    page.get_by_role("link", name="Decisions").click()
    with page.expect_response(lambda response: "decisions?text=" in response.url):
        page.get_by_role("searchbox").fill(text)
    expect(page.locator(".found h2")).to_contain_text("found")


def test_chosen_and_typed_addresses_reach_the_next_delivery(delivered, page, url, store):
    waiting = links_to_settle(delivered, "town")["pool_id"].tolist()
    enter(page, url, "links")
    press_when_ready(page, "1zs")
    page.wait_for_selector(".command.unsure:enabled")
    second_offer = page.locator(".command").nth(1).text_content()
    page.locator(".command").nth(1).dblclick(delay=150)
    press_when_ready(page, "0t")
    page.keyboard.type("7½")
    page.get_by_label("Street").fill("<b>Typed</b> Lane")
    page.keyboard.press("Enter")
    press_when_ready(page, "m1")
    assert list(store.link_choices()) == waiting[1:5]
    page.reload()
    expect(page.locator(".tally")).to_have_text(f"{len(waiting) - 4} to go")

    picked, none, typed, shared = (
        row for _, row in next_pools(delivered).loc[waiting[1:5]].iterrows()
    )
    assert picked.link_method == "reviewer" and f"{picked.number} {picked.street}" in second_offer
    assert (typed.number, typed.street) == ("7½", "<b>Typed</b> Lane")
    destinations = [pool.destination for pool in (picked, none, typed, shared)]
    assert destinations == ["homes", "needs_review", "homes", "shared"]


def test_at_flats_any_of_the_records_leaves_the_pool_shared(delivered, page, url):
    home = latest_delivery(delivered, "town").read("homes").iloc[0]
    addresses = addresses_of(delivered)
    own = addresses[(addresses["NUMBER"] == home.number) & (addresses["STREET"] == home.street)]
    flats = [own.assign(LON=own["LON"].astype(float) + step * 2e-5) for step in (1, 2, 3)]
    use_addresses(delivered, pd.concat([addresses, *flats]))
    assert pools_of(delivered).loc[home.pool_id, "destination"] == "shared"
    enter(page, url, f"links/{home.pool_id}")
    page.wait_for_selector(".command.unsure:enabled")
    expect(page.locator(".command", has_text=f"{home.number} {home.street}")).to_have_count(1)
    page.locator(".pin.plain span").get_by_text(home.number, exact=True).last.dispatch_event(
        "click"
    )
    saved(page)
    pool = next_pools(delivered).loc[home.pool_id]
    assert (pool.link_method, pool.destination) == ("reviewer", "shared")


def test_audited_errors_leave_the_list_until_settled_and_can_be_reopened(
    delivered, page, url, store
):
    enter(page, url, "audit")
    page.get_by_label("Rows").fill("5")
    page.get_by_role("button", name="Draw from").click()
    page.wait_for_selector(".command.unsure:enabled")
    rows = sampled_rows(delivered, current_audit(store, "town"))
    _, linked, chosen, rejected, shared = rows.itertuples()
    own = pools_of(delivered).loc[chosen.pool_id, "address_id"]
    store.record("ben", [LinkChoice(chosen.pool_id, own, chosen.lon, chosen.lat)])
    press_when_ready(page, "yyy" + "uz" + "yny" + "ynzny" + "n" + "yym")
    expect(page.locator(".idle")).to_contain_text("The audit is complete")
    expect(page.locator(".rate b")).to_have_text(["80.0%", "50.0%", "40.0%", "75.0%"])
    pools = next_pools(delivered)["destination"]
    assert pools[[linked.pool_id, chosen.pool_id]].tolist() == ["needs_review"] * 2
    assert pools[shared.pool_id] == "shared" and rejected.pool_id not in pools
    dropped = latest_delivery(delivered, "town").read("dropped")
    assert dropped["change_note"][dropped["change"] == "gone"].tolist() == [
        "A reviewer found that this is not a pool."
    ]
    listed = latest_delivery(delivered, "town").read("homes")
    assert listed.merge(rows[1:3], on=["number", "street"]).empty

    page.get_by_role("link", name="Links").click()
    expect(page.locator(".call")).to_contain_text("An audit found this pool at the wrong house")
    press_when_ready(page, "11")
    page.reload()
    search(page, f"{linked.number} {linked.street.upper()}, Anytown")
    page.locator(".decision", has_text=f"Linked to {linked.number} ").click()
    page.keyboard.press("k")
    expect(page.locator(".call")).to_contain_text("You reopened this link")
    press_when_ready(page, "0")
    search(page, rejected.pool_id)
    page.locator(".decision", has_text="Audit: not a pool").click()
    page.keyboard.press("x")
    saved(page)
    pools = next_pools(delivered)["destination"]
    ends = pools[[linked.pool_id, chosen.pool_id, rejected.pool_id]].tolist()
    assert ends == ["needs_review", "homes", "homes"]


def test_an_audit_extends_across_runs_and_outlasts_a_suppression_list_and_a_postcode_map(
    delivered, page, url, store, cli, tmp_path
):
    def quoted():
        run_area(delivered, "town")
        return latest_delivery(delivered, "town").manifest["audited_errors"]["wrong_row"]["judged"]

    draw_audit(delivered, "town", "ana", size=20, seed=0)
    audit_id = current_audit(store, "town")["audit_id"]
    store.record("ana", [AuditAnswer(audit_id, row, "yes", "yes") for row in range(20)])
    assert quoted() == 20
    enter(page, url, "audit")
    page.get_by_label("Rows").fill("40")
    page.get_by_role("button", name="Draw more rows").click()
    expect(page.locator(".tally")).to_have_text("20 of 40 answered")
    press_when_ready(page, "yyy")
    expect(page.locator(".tally")).to_have_text("21 of 40 answered")

    customers = tmp_path / "customers.csv"
    customers.write_text("Where\n1 Nowhere Road\n")
    zones = gpd.GeoDataFrame(
        {"postcode": ["92373"]}, geometry=[shapely.box(-180, 0, 0, 80)], crs=4326
    )
    zones.to_file(delivered.root / "zones.gpkg")
    with delivered.settings_file.open("a") as settings:
        settings.write("postcodes = 'zones.gpkg'\n")
        settings.write(f"suppress = ['{customers}']\ncolumns = {{'suppress.address' = 'Where'}}\n")
    assert quoted() == 21
