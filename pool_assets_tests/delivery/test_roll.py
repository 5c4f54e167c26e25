"""The comparison with the tax roll, in the files and in the report."""

import re

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.linking import link_pools
from pool_assets.addresses.tax_roll import TaxRoll, read_roll
from pool_assets.delivery.accuracy import with_confidence
from pool_assets.delivery.households import place_pools, pool_table
from pool_assets.delivery.merging import merge_areas
from pool_assets.delivery.roll_comparison import compare_roll
from pool_assets.delivery.suppression import Suppression
from pool_assets.project.settings.linking import LinkingSettings


@pytest.fixture
def deliver(strip):
    """Lots 100 m wide, of which the last is half imaged. `flat` is stacked on `005`."""
    keys = ["000", "001", "=2+2", "003", "004", "005", "006", "007", "flat"]
    boxes = [strip.box(100 * n, 100 * n + 100) for n in (*range(8), 5)]
    columns = {"parcel_key": keys, "site_number": "", "site_street": "", "parcel_Use": "R1"}
    parcels = gpd.GeoDataFrame(columns, geometry=boxes, crs=4326)
    pools = [
        strip.pool(40, 1, parcel_key="000", area_m2=30, type="in_ground", first_seen="2024"),
        strip.pool(60, 1, parcel_key="000", area_m2=4, type="spa"),
        strip.pool(250, 3, parcel_key="=2+2"),
        strip.pool(350, 4, parcel_key="003"),
        strip.pool(550, 6, parcel_key="005"),
        strip.pool(650, 7),
    ]
    homes = [*pools, strip.pool(150, 2), strip.pool(450, 5)]

    def deliver(*on_roll, area="east", found=slice(None), **ground):
        listed = pd.DataFrame({"parcel_key": on_roll, "roll_value": "Y"}, dtype="str")
        roll = TaxRoll(listed.assign(is_parcel=listed["parcel_key"] != "999"), "roll.csv", "", "")
        ground = strip.ground(**ground or {"covered": (0, 750), "no_data": (750, 800)})
        addresses = strip.records(homes).drop(columns="parcel_key")
        strip.configure(delivery="min_imaged_share = 0.5", east="suppress = ['out.csv']")
        (strip.project.root / "out.csv").write_text("address\n4 Main St\n5 Main St\n")
        return strip.deliver(
            *pools[found],
            area=area,
            roll=roll,
            parcels=parcels,
            coverage=ground,
            addresses=addresses,
        )

    return deliver


def test_each_parcel_has_its_status_and_suppressed_ones_are_left_out(strip, deliver):
    delivery = deliver("000", "001", "003", "004", "flat", "007", "far", "999")

    rows = strip.latest("roll_comparison.csv").set_index("parcel_key")
    assert rows["roll_status"].to_dict() == {
        "'=2+2": "not_on_roll",
        "001": "not_seen",
        **dict.fromkeys(["007", "far", "999"], "not_imaged"),
        **dict.fromkeys(["000", "flat"], "on_roll"),
    }
    described = rows.loc["000", ["pool_count", "type", "area_m2", "first_seen"]]
    assert described.tolist() == ["2", "in_ground", "34.0", "2024"]
    assert rows.loc["001", "number"] == "2"
    assert rows["parcel_Use"][["000", "001", "999"]].tolist() == ["R1", "R1", ""]
    assert rows.loc["999", "roll_note"] == "No parcel has this key."
    assert delivery.manifest["roll"]["pools_without_parcel"] == 1


def test_a_merge_has_each_parcel_once_as_the_area_that_saw_it(strip, deliver):
    roll = "000", "001", "005", "007", "999"
    deliver(*roll, area="west", found=slice(4), covered=(0, 400), not_searched=(400, 800))
    notes = strip.latest("roll_comparison.csv", "west").set_index("parcel_key")["roll_note"]
    assert "was not searched" in notes["005"]
    deliver(*roll, found=slice(2, None), no_data=(0, 200), covered=(200, 800))

    merged = merge_areas(strip.project, "county", ["east", "west"])
    rows = strip.latest("roll_comparison.csv", "county")
    assert rows[["parcel_key", "roll_status"]].to_numpy().tolist() == [
        ["'=2+2", "not_on_roll"],
        *([key, "not_seen"] for key in ("001", "007")),
        ["999", "not_imaged"],
        *([key, "on_roll"] for key in ("000", "005")),
    ]
    facts = merged.manifest["roll"]
    assert (facts["unknown_keys"], facts["pools_without_parcel"], facts["on_roll"]) == (1, 1, 2)


def test_a_report_with_no_addresses_leads_with_parcels(strip, page):
    bare = dict.fromkeys(["number", "street", "address_id", "address_source"], "")
    pools = [strip.pool(x, 0, link_status="no_address", parcel_key="01") | bare for x in (9, 30)]
    page.goto((strip.deliver(*pools).folder / "report.html").as_uri())
    expect(page.locator(".totals > div")).to_have_text(
        [re.compile("1parcels with a pool.*2 pools", re.S)]
    )
    expect(page.locator("#tabs button")).to_have_text(["Pools 2"])
    expect(page.locator("#rows b")).to_have_text(["Parcel 01"] * 2)
    expect(page.locator(".notice")).to_have_count(0)
    expect(page.locator("#accuracy dd")).to_have_text(["4.0%"])


def test_a_roll_without_pools_leaves_every_pool_off_it(strip, deliver):
    deliver()
    assert strip.latest("roll_comparison.csv")["roll_status"].tolist() == ["not_on_roll"] * 3


def test_the_report_pictures_what_differs_from_the_roll(deliver, page):
    page.goto((deliver("000", "001", "005").folder / "report.html").as_uri())
    for tab, parcel in (("not_on_roll", "=2+2"), ("not_seen", "001"), ("on_roll", "000")):
        page.click(f"[data-list={tab}]")
        expect(page.locator("#rows tr").first).to_contain_text(f"Parcel {parcel}")
        page.click("#rows tr")
        expect(page.locator("#card .picture").first).to_be_visible()
    expect(page.locator("#roll dd")).to_have_text(["2", "1", "1", "0"])


def test_a_roll_made_from_the_cambridge_parcels_is_answered_exactly(real_data, tmp_path):
    town = real_data / "cambridge" / "town.gpkg"
    surveyed = gpd.read_file(town, layer="pools").to_crs(4326)
    true = set(surveyed["true_parcel_id"].dropna())
    keys = (
        gpd.read_file(town, layer="parcels", ignore_geometry=True)["ML"].dropna().drop_duplicates()
    )
    omitted, invented = set(sorted(true)[::4]), set(keys[~keys.isin(true)][::100])
    recorded = (true - omitted) | invented
    table = pd.DataFrame({"Parcel": keys, "Pool": keys.isin(recorded).astype(int)})
    table.to_csv(tmp_path / "roll.csv", index=False)

    layers = load_address_layers(parcels=f"{town}:parcels")
    points = surveyed.representative_point()
    pools = gpd.GeoDataFrame({"pool_id": surveyed.index.astype(str)}, geometry=points)
    pools = pool_table(link_pools(pools, layers, LinkingSettings()))
    pools = with_confidence(place_pools(pools, pools["pool_id"].eq("").to_numpy()), [{}])
    ground = shapely.box(*layers.parcels.total_bounds)
    coverage = gpd.GeoDataFrame({"state": ["covered"]}, geometry=[ground], crs=4326)
    roll = read_roll(tmp_path / "roll.csv", f"{town}:parcels", "ML", {})
    rows = compare_roll(
        roll, layers.parcels, pools, coverage, layers.addresses, Suppression.load({}), ""
    ).rows

    assert rows.groupby("roll_status")["parcel_key"].agg(set).to_dict() == {
        "on_roll": true - omitted,
        "not_on_roll": omitted,
        "not_seen": invented,
    }
