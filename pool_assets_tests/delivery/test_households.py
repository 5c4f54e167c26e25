"""Which list each pool lands in, and what a household's row says."""

import geopandas as gpd
import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.delivery import gates
from pool_assets.delivery.columns import MEANINGS, ROLL_COLUMNS, ROLL_MEANINGS, TABLES
from pool_assets.delivery.households import place_pools, pool_table
from pool_assets.project.errors import GateError, InputError


def test_every_pool_lands_in_one_place_and_a_household_has_one_row(strip):
    delivery = strip.deliver(
        strip.pool(10, 10, area_m2=30.0, link_confidence=0.9),
        strip.pool(20, 10, area_m2=12.5),
        strip.pool(60, 9, property_type="unknown", score=np.nan, origin="reviewer"),
        strip.pool(500, 100),
        strip.pool(90, 14, link_status="doubtful", review_reason="Two houses are as near."),
        strip.pool(120, "", street="", address_id="", link_status="no_address"),
        strip.pool(150, "", street="", address_id="", link_status="pending"),
    )
    homes = strip.latest()
    assert list(homes["number"]) == ["9", "10", "100"]
    assert list(homes["pool_count"]) == ["1", "2", "1"]
    assert list(homes["area_m2"]) == ["", "42.5", ""]
    assert list(homes["pool_homes_nearby"]) == ["1", "1", "0"]
    assert list(homes["confirmed"]) == ["True", "False", "False"]
    assert homes["pool_id"][1] == "p20-100"
    review = strip.latest("needs_review.csv")
    assert list(review["link_status"]) == ["doubtful", "no_address", "pending"]
    assert all(review["review_reason"])
    assert (delivery.counts["pools"], delivery.counts["pools_at_homes"]) == (7, 4)


def test_case_23_same_text_far_apart_flats_and_a_school(strip):
    strip.deliver(
        strip.pool(10, 12, address_id="west"),
        strip.pool(610, 12, address_id="east", street="MAIN ST."),
        strip.pool(200, 30, property_type="shared", link_status="doubtful"),
        strip.pool(300, 40, property_type="non-residential"),
        strip.pool(310, 40, property_type="unknown"),
        strip.pool(400, 12, address_id="next town", city="Mentone", postcode="92359"),
    )
    assert list(strip.latest()["household_id"]) == ["next town"]
    review = strip.latest("needs_review.csv")
    assert sorted(review["pool_id"]) == ["p10-100", "p610-100"]
    assert all("same text" in reason for reason in review["review_reason"])
    shared = strip.latest("shared_and_non_residential.csv")
    assert shared[["number", "pool_count"]].to_numpy().tolist() == [["30", "1"], ["40", "2"]]


def test_a_far_twin_without_a_pool_casts_doubt_until_a_reviewer_settles_it(strip):
    pools = [strip.pool(10, 12), strip.pool(50, 14, link_method="reviewer")]
    twins = [strip.pool(610, 12, address_id="x"), strip.pool(650, 14, address_id="y")]
    strip.deliver(*pools, addresses=strip.records(pools + twins))
    assert list(strip.latest()["number"]) == ["14"]
    assert list(strip.latest("needs_review.csv")["number"]) == ["12"]


def test_two_records_of_one_letterbox_are_one_household(strip):
    strip.deliver(strip.pool(10, 12, address_id="roof"), strip.pool(25, 12, address_id="gate"))
    assert strip.latest()[["household_id", "pool_count"]].to_numpy().tolist() == [["gate", "2"]]


def test_placing_ignores_order_and_lists_no_address_twice(strip):
    kinds = st.tuples(
        st.sampled_from([10, 40, 600]),
        st.sampled_from([1, 2]),
        st.sampled_from(["linked", "linked", "doubtful"]),
        st.sampled_from(["home", "unknown", "shared"]),
    )

    @given(st.lists(kinds, min_size=1, max_size=6))
    def check(drawn):
        pools = [
            strip.pool(x, number, y, address_id=f"{x}/{number}", link_status=s, property_type=kind)
            for y, (x, number, s, kind) in enumerate(drawn)
        ]
        forward, backward = (
            place_pools(pool_table(strip.links(order)), np.zeros(len(pools), bool))
            for order in (pools, pools[::-1])
        )
        assert forward.equals(backward[::-1].reset_index(drop=True))
        homes = forward[forward["destination"] == "homes"]
        assert (homes.groupby("number")["household_id"].nunique() == 1).all()
        assert set(homes["link_status"]) <= {"linked"}
        assert "shared" not in set(homes["property_type"])

    check()


def test_a_polygon_layer_fills_blanks_and_overwrites_nothing(strip):
    postcodes = gpd.GeoDataFrame(
        {"postcode": ["02134", "02135", ""], "city": ["", "", "Boston"], "region": ""},
        geometry=[strip.box(0, 300), strip.box(200, 400), strip.box(0, 500)],
    )
    delivery = strip.deliver(
        strip.pool(10, 1, postcode="", city=""),
        strip.pool(50, 2),
        strip.pool(250, 3, postcode=""),
        strip.pool(700, 4, postcode="", city=""),
        postcodes=postcodes,
    )
    columns = ["postcode", "city", "filled_parts", "mailable", "missing_parts"]
    assert strip.latest()[columns].to_numpy().tolist() == [
        ["", "", "", "False", "city postcode"],
        ["02134", "Boston", "city postcode", "True", ""],
        ["92373", "Redlands", "", "True", ""],
        ["", "Redlands", "", "False", "postcode"],
    ]
    [mailable] = [gate for gate in delivery.gates if gate.name == "mailable"]
    assert (mailable.passed, mailable.blocking) == (False, False)
    assert "2 lack the postcode" in mailable.message


def test_case_13_no_pools_give_headers_and_a_warning(strip):
    delivery = strip.deliver()
    contract = {"number", "street", "unit", "city", "region", "postcode", "lon", "lat"}
    for name in ("addresses.csv", "needs_review.csv"):
        assert strip.latest(name).empty
        assert set(strip.latest(name)) > contract | {"link_method", "link_confidence"}
    assert [(gate.name, gate.blocking) for gate in delivery.gates if not gate.passed] == [
        ("pool_density", False)
    ]
    full = strip.deliver(strip.pool(10, 1))
    assert delivery.read("homes").dtypes.equals(full.read("homes").dtypes)
    assert strip.deliver().counts["gone"] == 1


def test_case_16_and_18_text_stays_text(strip):
    delivery = strip.deliver(
        strip.pool(10, "12B", postcode="02134", street="=1+1"),
        strip.pool(50, "189 1/2", postcode="", street='Calle Ñ, "Alta"'),
    )
    assert strip.latest()[["number", "street", "postcode"]].to_numpy().tolist() == [
        ["12B", "'=1+1", "02134"],
        ["189 1/2", 'Calle Ñ, "Alta"', ""],
    ]
    sheet = openpyxl.load_workbook(delivery.folder / "addresses.xlsx")["Homes"]
    cells = [sheet[name] for name in ("A2", "B2", "F2", "A3")]
    assert [cell.value for cell in cells] == ["12B", "=1+1", "02134", "189 1/2"]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    assert list(delivery.read("homes")["street"]) == ["=1+1", 'Calle Ñ, "Alta"']
    with pytest.raises(InputError, match="cannot be an area name"):
        strip.deliver(area="../x")


def test_the_dictionary_explains_every_column():
    delivered = {column for columns in (*TABLES.values(), ROLL_COLUMNS) for column in columns}
    assert set(MEANINGS | ROLL_MEANINGS) == delivered


def test_a_lost_pool_fails_the_accounting_gate(strip):
    delivery = strip.deliver(strip.pool(10, 1), strip.pool(50, 2, link_status="doubtful"))
    tables = {name: delivery.read(name) for name in ("homes", "needs_review", "shared", "pools")}
    ids = tables["pools"]["pool_id"]
    assert gates.accounting(ids, tables, ids[:0]).passed
    assert not gates.accounting(ids, tables, ids[:1]).passed
    with pytest.raises(GateError, match="2 pools came in, but the lists hold 1"):
        gates.enforce([gates.accounting(ids, tables | {"homes": tables["homes"][:0]}, ids[:0])])
