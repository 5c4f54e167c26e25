"""Every address of a customer list counts, or the list is refused with the sheet and row."""

import geopandas as gpd
import openpyxl
import pytest
import shapely

from pool_assets.addresses.address_lists import read_entries
from pool_assets.addresses.text import PARTS
from pool_assets.project.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "list.csv").write_text(f"{text}\n", encoding="utf-8")
        return tmp_path / "list.csv"

    return save


def read_address_list(source, columns=None):
    entries = read_entries(source, columns)
    return entries.loc[entries["sure"] & (entries["number"] != ""), list(PARTS)]


def lines(source, columns=None):
    entries = read_address_list(source, columns)
    return (entries["number"] + " " + entries["street"]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        'address\n"12 Main St Apt 4, Allston, MA 02134"',
        "address\n12 Main St Apt 4, Allston, MA 02134",
        "Address 1;Address 2;City;State;Postal code\n12 Main St;Apt 4;Allston;MA;02134\n;;;;",
        "Opt-outs\nnumber,street,unit,city,region,postcode\n12,Main St,Apt 4,Allston,MA,02134",
        "Rep,Number,Street,Unit,City,State,Zip\nJo,12,Main St,Apt 4,Allston,MA,02134",
        'Name,Mailing Address\nAnn,"12 Main St Apt 4, Allston, MA 02134"',
        "No,Address,Unit,Town,State,Zip\n1,12 Main St,Apt 4,Allston,MA,02134",
        "Number,Street,Unit,Town,State,Zip\n1,12 Main St,Apt 4,Allston,MA,02134",
        "House number,Address,Unit,Town,State,Zip\n12,Main St,Apt 4,Allston,MA,02134",
        "Email Address,Mailing Address,Apt,City,State,Zip\na@b.c,12 Main St,Apt 4,Allston,MA,02134",
        "HouseNo,StreetName,StreetType,Apt #,City,State,Zip\n12,Main,St,Apt 4,Allston,MA,02134",
        'Label\n"A Customer\n12 Main St Apt 4\nAllston MA 02134"',
    ],
)
def test_a_list_needs_no_coordinates(save, text):
    expected = [["12", "Main St", "Apt 4", "Allston", "MA", "02134"]]
    assert read_address_list(save(text)).values.tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        "Name,Billing Street,Billing Zip,Service Street,Service Zip\n"
        "Ann,12 Main St,10001,14 Elm Rd,92373",
        "Billing Address,Shipping Address\n12 Main St,\n,14 Elm Rd\nPO Box 5,Same as billing",
        "Address 1,Address 2\nPO Box 7,12 Main St\nAttn: Accounts,14 Elm Rd",
        "Address 1,Address 2\n12 Main St,14 Elm Rd",
        "Address 1,Address 2\n12,Main St\n14 Elm Rd,",
        "Address,City,Address,City\n12 Main St,Boston,14 Elm Rd,Salem",
        "Address,Notes\n12 Main St,Also looks after 14 Elm Rd",
        'Address\n"12 Main St; 14 Elm Rd"',
        "Address\n12 Main St and 14 Elm Rd",
        'Address\n"P.O. Box 9, 12 Main St"\nJo Doe 14 Elm Rd',
        "Who,Where\nAnn,12 Main St\nBob,14 Elm Rd",
        "Who,A,B\nAnn,12,Main St\nBob,14,Elm Rd",
        "Ann,12,Main,St\nBob,14,Elm,Rd",
        "12 Main St\n14 Elm Rd",
        "Ann,12 Main St\nName,Address\nBob,14 Elm Rd",
        "Name,Address\nAnn,12 Main St\n\nNumber,Street,Name\n14,Elm Rd,Bob",
        "Address,Spent\n12 Main St,5\n14 Elm Rd,7\nTotal,12\n2 rows,",
        "Number,Street\n12,Main St\n14,Elm Rd\nTotal,2",
        "Name,Number,Street\nDoe, Ann,12,Main St\nBob,14,Elm Rd",
        "First Name,Last Name,Cust No,Address\nAnn,Doe,7,12 Main St\nBob,Roe,8,14 Elm Rd",
        "Customer,Ship Address\nAnn,12 Main St\nBob,14 Elm Rd\nCy Poe,Cy Poe\nDi,CA US",
        "Address,Same as billing address,Email Address 2\n12 Main St,Yes,a@b.c\n14 Elm Rd,No,",
        "Address,Cross Street,Memo Line 1\n12 Main St,Oak Ave,Thanks\n14 Elm Rd,Ash St,",
        "Address\n12 Main St/14 Elm Rd",
        "Address\nSmith-12 Main St\nRoe/14 Elm Rd",
        "Name,Address\nAnn,12 Main St, Allston\nBob,#14 Elm Rd\nCy,\nDi,unknown",
    ],
)
def test_every_address_in_a_row_counts_whatever_the_headers(save, text):
    assert lines(save(text)) == ["12 Main St", "14 Elm Rd"]


def test_one_address_never_takes_the_town_or_postcode_of_another(save):
    text = "Service Address,Billing Address,Billing Zip,City\n12 Main St,14 Elm Rd,10001,Rye"
    assert read_address_list(save(text))[["city", "postcode"]].values.tolist() == [
        ["", ""],
        ["", "10001"],
    ]
    boxed = save("Address 1,Address 2,Zip\nPO Box 7,12 Main St,92375")
    assert read_address_list(boxed)["postcode"].tolist() == [""]
    for other in ("PO Box 7", "14 Elm Rd"):
        billed = save(f"Pool Address,Bill To,City,Zip\n12 Main St,{other},Rye,10580")
        assert set(read_address_list(billed)["postcode"]) == {""}


@pytest.mark.parametrize(
    "text", ["A Customer, 12 Broadway, Redlands CA 92373", "12 Broadway", "Wo,Tür\nBroadway,12"]
)
def test_a_list_with_no_known_header_needs_no_street_types(save, text):
    assert lines(save(text)) == ["12 Broadway"]


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("A Customer, 12 Broadway, Redlands CA 92373", ["12 Broadway"]),
        ("A Customer\n12345 Broadway\nRedlands, CA 92373", ["12345 Broadway"]),
        ("100 County Road 12 Salem", ["100 County Road 12 Salem"]),
        ("12 W 42 St Apt 4 New York NY 10036", ["12 W 42 St"]),
        ("12 N 7 Oaks Dr", ["12 N 7 Oaks Dr"]),
        ("12 rue Haute, 06400 Cannes", ["12 rue Haute"]),
        ("Calle Mayor 12, 28013 Madrid", ["12 Calle Mayor"]),
        ("Apt 4, 12 Main St", ["12 Main St"]),
        ("1,189 Main St", ["1189 Main St"]),
        ("One Park Pl", ["1 Park Pl"]),
        ("12Main St", ["12 Main St"]),
        ("1940 E 5625 S", ["1940 E 5625 S"]),
        ("N1234 County Road K", ["N1234 County Road K"]),
        ("A Customer, W180 N8085 Town Hall Rd", ["W180 N8085 Town Hall Rd"]),
        ("5S123 Elm Ct", ["5S123 Elm Ct"]),
        ("123-1/2 Main St", ["123-1/2 Main St"]),
    ],
)
def test_a_name_a_unit_or_a_postcode_is_not_the_house_number(save, cell, found):
    assert lines(save(f'Address\n"{cell}"')) == found


def test_every_sheet_counts_hidden_or_not_and_so_does_a_layer(tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Customers": [["Address"], ["12 Main St"]],
        "Old": [["Kunde", "Wo"], ["Bob", "14 Elm Rd"], ["Cy", "16 Broadway"]],
        "Read me": [["Exported in Spring 2024"]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(file := tmp_path / "crm.xlsx")
    assert read_entries(file)[["number", "sheet", "row"]].values.tolist() == [
        ["12", "crm.xlsx:Customers", 2],
        ["14", "crm.xlsx:Old", 2],
        ["16", "crm.xlsx:Old", 3],
    ]
    assert lines(f"{file}:customers") == ["12 Main St"]
    layer = {"number": [12.0], "street": ["Main St"], "geometry": [shapely.Point(1, 2)]}
    gpd.GeoDataFrame(layer, crs=4326).to_file(tmp_path / "list.gpkg")
    assert lines(tmp_path / "list.gpkg") == ["12 Main St"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Address\n7 Main St\nthe blue house", r"the blue house \(list.csv, row 3\)"),
        ('Address\n"Broadway, Redlands CA 92373"', "row 2"),
        ("Address\nW 42 St", "row 2"),
        ("Address\nCounty Road 12", "row 2"),
        ("Billing Address,Service Address\n7 Main St,Broadway", "Broadway"),
        ("Who,Where\nAnn,7 Main St\nBob,Fern Ave", r"Fern Ave \(list.csv, row 3\)"),
        ("Number,Street\n7,Main St\n9,", "row 3"),
        ("Number,Street\n7,Main St\n14-Dec,Main St", "row 3.*into a date, such as 14-Dec"),
        ("Hs,Street\n7,Main St", "suppress.number"),
        ("id,name\n1,Ann", "No address was found"),
    ],
)
def test_a_row_that_should_hold_an_address_and_does_not_is_named(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_address_list(save(text))


@pytest.mark.parametrize("number", ["1189.0", "1,189", "1.189", "1 189", "1,189.00", "1.189E+03"])
def test_a_spreadsheets_number_format_leaves_the_house_number(save, number):
    assert lines(save(f'Number,Street\n"{number}",Main St')) == ["1189 Main St"]


def test_a_mapped_column_is_used(save):
    assert lines(save("Hs,Street\n7,Main St"), {"suppress.number": "Hs"}) == ["7 Main St"]
