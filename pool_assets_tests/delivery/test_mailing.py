"""The files for a mail house and a CRM, and the columns that every list carries."""

import re

import pandas as pd
import pytest

from pool_assets.delivery.completion import fill_parts, mark_mailable
from pool_assets.delivery.gates import mailable
from pool_assets.delivery.households import pool_table
from pool_assets.delivery.mailing import mail_columns, postal_street, postal_unit
from pool_assets.delivery.merging import merge_areas
from pool_assets.project.errors import InputError


def test_mail_holds_mailable_homes_with_a_pool_by_postcode_and_comes_back_as_a_list(strip):
    pools = [
        strip.pool(10, 9, street="West Home Place", unit="Apartment 4", region="California"),
        strip.pool(50, "12b", postcode="02134", addressee="=1+1", type="above_ground"),
        strip.pool(90, 3, type="spa"),
        strip.pool(130, 4, type="spa", link_confidence=0.99),
        strip.pool(140, 4, type="in_ground", condition="green"),
        strip.pool(170, 5, postcode=""),
        strip.pool(210, 6, link_status="doubtful"),
    ]
    strip.deliver(*pools)
    mail = (strip.project.deliveries / "east/latest/mail.csv").read_text().splitlines()
    assert mail == [
        "ID,Addressee,Address1,Address2,City,State,ZIP,Country",
        "a12b,'=1+1,12B MAIN ST,,REDLANDS,CA,02134,US",
        "a4,Current Resident,4 MAIN ST,,REDLANDS,CA,92373,US",
        "a9,Current Resident,9 W HOME PL,APT 4,REDLANDS,CA,92373,US",
    ]
    homes = strip.latest().set_index("number")
    assert list(homes.loc["4", ["type", "condition", "pool_count"]]) == ["in_ground", "green", "2"]

    strip.suppress("\n".join([mail[0], mail[1], mail[3], ""]))
    strip.deliver(*pools[:5], strip.pool(170, 5), strip.pool(250, 7))
    assert list(strip.latest("mail.csv")["ID"]) == ["a4", "a5", "a7"]
    assert list(strip.latest("mail_new.csv")["ID"]) == ["a5", "a7"]
    assert list(strip.latest("new_addresses.csv")["number"]) == ["7"]


@pytest.mark.parametrize(
    ("written", "postal"),
    [
        ("North Street", "NORTH ST"),
        ("Park Avenue South", "PARK AVE S"),
        ("N.W. 5th Terrace", "NW 5TH TER"),
        ("Avenue E", "AVENUE E"),
        ("West Broadway", "W BROADWAY"),
        ("East 5625 South", "E 5625 S"),
        ("Lake Shore Drive", "LAKE SHORE DR"),
        ("No Name Road", "NO NAME RD"),
        ("County Road 12.5", "COUNTY ROAD 12.5"),
        ("Calle Vista", "CALLE VISTA"),
    ],
)
def test_only_directions_and_suffixes_are_abbreviated(written, postal):
    assert postal_street(written) == postal


def test_units_and_other_countries(strip):
    assert list(map(postal_unit, ["4", "#4", "Suite #200", "Rear", ""])) == [
        "# 4", "# 4", "STE 200", "REAR", "",
    ]  # fmt: skip
    spanish = strip.pool(10, 9, street="Camino del Lago", lon=-6.3, lat=36.5, postcode="11001")
    [label] = mail_columns(
        pool_table(strip.links([spanish])).assign(household_id=""), ""
    ).to_numpy()
    assert (label[2], label[-1]) == ("9 Camino del Lago", "")


def test_a_list_with_no_postcodes_says_that_mail_is_empty_and_what_to_do():
    homes = mark_mailable(pd.DataFrame({"postcode": [""], "filled_parts": ""}), ["postcode"])
    assert re.search("mail.csv is empty.*--postcodes.*mailable_parts", mailable(homes).message)


def test_a_crm_gets_the_columns_that_it_asks_for_under_its_own_names(strip):
    strip.configure(
        "crm_columns = { Address1 = 'Street', pool_count = '=Pools', parcel_Zone = 'Zone' }"
    )
    strip.deliver(strip.pool(10, 9, parcel_Zone="@R1"))
    assert strip.latest("crm.csv").to_dict("records") == [
        {"Street": "9 MAIN ST", "'=Pools": "1", "Zone": "'@R1"}
    ]
    with pytest.raises(InputError, match=r"names 'parcel_Zone'.*one of number, street"):
        strip.deliver(strip.pool(10, 9))


def test_neighbours_that_agree_fill_a_missing_part(strip):
    def street(west, postcodes):
        return [strip.pool(west + 9 * n, n, postcode=code) for n, code in enumerate(postcodes)]

    records = strip.records(street(0, ["92373-1111"] * 6) + street(700, ["92374", "92375"] * 3))
    pools = [
        strip.pool(20, 50, postcode="", city="", region=""),
        strip.pool(720, 51, postcode="", city=""),
        strip.pool(30, 52, postcode="", city="Mentone"),
        strip.pool(3000, 53, postcode=""),
    ]
    filled = fill_parts(pool_table(strip.links(pools)), None, records)
    assert filled[["city", "postcode", "filled_parts"]].to_numpy().tolist() == [
        ["Redlands", "92373", "city region postcode"],
        ["Redlands", "", "city"],
        ["Mentone", "", ""],
        ["Redlands", "", ""],
    ]
    delivery = strip.deliver(pools[0], addresses=records)
    assert "the postcode of 1" in next(g.message for g in delivery.gates if g.name == "mailable")


def test_a_shared_property_is_one_row_under_its_own_address(strip):
    def flat(x, number, unit="", **changes):
        changes |= {"address_id": f"{number}/{unit}", "property_type": "shared"}
        return strip.pool(x, number, unit=unit, **changes)

    pools = [
        flat(10, 30, "Apt 4"),
        flat(120, 30, "Apt 9", street="MAIN ST"),
        flat(300, 57, parcel_key="007-1"),
        flat(400, 63, parcel_key="007-1"),
        flat(600, 81, parcel_key="007-2"),
        flat(700, 91, parcel_key="007-3"),
    ]
    residents = [flat(610, 85, unit, parcel_key="007-2") for unit in "AB"]
    parcels = pd.DataFrame(
        {
            "parcel_key": ["007-1", "007-3"],
            "site_number": ["51", "93"],
            "site_street": "Main Street",
        }
    )
    strip.suppress("address\n93 Main St\n")
    delivery = strip.deliver(*pools, addresses=strip.records(pools + residents), parcels=parcels)
    rows = strip.latest("shared_and_non_residential.csv")
    assert rows[["number", "unit", "pool_count", "parcel_key"]].to_numpy().tolist() == [
        ["30", "", "2", ""],
        ["51", "", "2", "007-1"],
        ["85", "", "1", "007-2"],
    ]
    assert [delivery.counts[n] for n in ("shared", "shared_properties", "suppressed")] == [5, 3, 1]


def test_every_list_carries_the_type_the_parcel_and_the_owner_even_when_merged(strip):
    known = {"type": "spa", "condition": "covered", "type_confidence": 0.91234}
    known |= {"parcel_key": "0171-053", "parcel_Zone": "R1", "owner_address": "5 Far Rd, Reno NV"}
    strip.suppress("address\n6 Far Rd\n")
    strip.deliver(
        strip.pool(10, 1, **known),
        strip.pool(100, 2, link_status="doubtful", **known),
        strip.pool(200, 3, property_type="shared", **known),
        strip.pool(300, 4, owner_address="6 Far Road, Reno NV"),
    )
    strip.deliver(strip.pool(700, 9), area="west")
    merge_areas(strip.project, "county", ["east", "west"])
    for area in ("east", "county"):
        for name in ("addresses.csv", "needs_review.csv", "shared_and_non_residential.csv"):
            row = strip.latest(name, area).iloc[0]
            assert row[list(known)].to_dict() == known | {"type_confidence": "0.912"}
    assert list(strip.latest(area="county")["owner_address"])[1:] == ["", ""]
    assert "parcel_Zone" in set(strip.latest("data_dictionary.csv")["column"])


def test_a_lot_with_a_placeholder_for_its_number_is_not_mailable():
    lots = pd.DataFrame({"number": ["0", "-1", "", "10"]})
    assert mark_mailable(lots, ["number"])["mailable"].tolist() == [False, False, False, True]
