"""Address tables as people save them."""

import datetime
import unicodedata

import pytest
import xlsxwriter

from pool_assets.addresses.layers import load_address_layers
from pool_assets.project.errors import InputError

CLEAN = """\
lon,lat,number,street,unit,postcode
-71.1312,42.3539,12B,O'Brien Street,,02134
-71.1315,42.3541,189 1/2,San Román Avenue,Apt 4,02134
-71.132,42.3545,7,Main St,,
"""
HEADER, *LINES = CLEAN.splitlines()
CONTINENTAL = CLEAN.replace(",", ";").replace(".", ",")
SAME_AS_CLEAN = {
    "semicolons and decimal commas": CONTINENTAL,
    "Excel's separator line": f"sep=;\n{CONTINENTAL}",
    "quoted decimal commas": '"' + CONTINENTAL.replace(";", '","').replace("\n", '"\n"')[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "a BOM": f"\ufeff{CLEAN}",
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "upper-case header": "\n".join([HEADER.upper(), *LINES]),
    "plain English": "\n".join(["Longitude,Latitude,House No.,Street Name,Apt #,ZIP Code", *LINES]),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "a title": f'"Addresses, March"\nExported by the city, 2024,,,,\n\n{CLEAN}',
    "spaces and quotes": CLEAN.replace(",Main St", ',"Main St"').replace(",", ", "),
    "short rows": CLEAN.replace("Main St,,", "Main St"),
    "trailing separators": CLEAN.replace("02134\n", "02134,,\n"),
    "an index column": "\n".join([f",{HEADER}", *(f"{n},{line}" for n, line in enumerate(LINES))]),
    "text guards": CLEAN.replace("02134", '="02134"').replace("12B", "'12B"),
    "a typographic minus": CLEAN.replace("-71", "−71"),
    "hemispheres": CLEAN.replace("-71.132,42.3545", "71°07'55.2''W,42.3545 N"),
    "accents apart, as macOS stores them": unicodedata.normalize("NFD", CLEAN),
    "cells padded with NULs": CLEAN.replace("Street", "Street\0\0"),
    "a repeated header": CLEAN.replace("02134\n", f"02134\n{HEADER}\n"),
    "null words": CLEAN.replace("St,,", "St,NULL,n/a"),
}


def load(tmp_path, text, name="a.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return load_address_layers(addresses=tmp_path / name)


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    value, style = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(row, column, value, workbook.add_format({"num_format": style}))
    return path


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_an_untidy_table_gives_the_same_addresses(tmp_path, text):
    clean, untidy = load(tmp_path, CLEAN), load(tmp_path, text)
    assert len(clean.addresses) == 3
    assert untidy.addresses.to_wkt().equals(clean.addresses.to_wkt())
    assert untidy.notes["addresses"]["left_out"] == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-32"), "not text in one of UTF-8"),
        (CLEAN.encode()[:-6], "cut short: it stops in the middle of line 4"),
        (CLEAN.replace("San", '"San').encode(), "quotation mark on line 3"),
        (CLEAN.replace(",,02134", ',,"02134').encode(), "quotation mark on line 2"),
        (CLEAN.replace("unit", "street").encode(), "two columns named 'street'"),
        (b"lon,lat,depth\n-71.1,42.3,4", "no street or address column.*'depth'"),
        (CLEAN.replace("lon,lat", "a,b").encode(), "no coordinates.*'a', 'b'"),
        ("\n".join([HEADER, *(line.replace(".", ",") for line in LINES)]).encode(), "more cells"),
        (HEADER.encode(), "no rows"),
    ],
)
def test_an_ambiguous_table_gets_a_message_that_names_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_address_layers(addresses=tmp_path / "a.csv")


def test_a_ragged_row_deep_in_a_large_file_loses_and_repeats_nothing(tmp_path):
    rows = [f"-71.1,42.3,{number},Main St,{'x' * 200}" for number in range(12_000)]
    rows[100] += "\n"
    rows[11_500] = "-71.1,42.3,11500,Main St"
    layers = load(tmp_path, "\n".join(["lon,lat,number,street,note", *rows]))
    assert layers.addresses["number"].tolist() == list(map(str, range(12_000)))
    assert layers.notes["addresses"]["left_out"] == {}


def test_rows_left_out_are_counted_and_explained(tmp_path):
    rows = [",,1,A St,,", "0,0,2,A St,,", "-71,423,3,A St,,", "-71,42,,,,02134", LINES[0]]
    rows += ["-71,42,14-Dec,A St,,", "-71,42,5,King, Jr Blvd,,02134"]
    layers = load(tmp_path, CLEAN + "\n".join(rows))
    assert layers.notes["addresses"]["left_out"] == {
        "missing or unreadable coordinates": 2,
        "coordinates that are not on Earth": 1,
        "no number and no street": 1,
        "the same address at the same spot as an earlier row": 1,
        "a house number that a spreadsheet turned into a date": 1,
        "more cells than the header has": 1,
    }
    assert "; 2 left out (missing or unreadable coordinates)" in layers.describe()[0]


def test_postcodes_and_numbers_keep_their_form(tmp_path):
    cells = [("12B", "02134"), ("189 1/2", "94102.0"), ("7.0", ""), ("208.5", "2134"), ("007", "")]
    rows = [f"-71.1,42.3,{number},Main St,{postcode}" for number, postcode in cells]
    homes = load(tmp_path, "\n".join(["lon,lat,number,street,zip", *rows])).addresses
    assert homes["number"].tolist() == ["12B", "189 1/2", "7", "208.5", "007"]
    assert homes["postcode"].tolist() == ["02134", "94102", "", "02134", ""]


def test_a_four_digit_postcode_gains_no_zero_where_it_is_whole(tmp_path):
    sydney = load(tmp_path, "lon,lat,number,street,zip\n151.2,-33.9,1,George St,2000")
    assert sydney.addresses["postcode"].tolist() == ["2000"]


def test_numeric_columns_and_cells_read_as_their_owner_sees_them(tmp_path):
    rows = [
        ["Pool homes"],
        [],
        ["lon", "lat", "number", "street", "postcode"],
        [2.1, 48.1, "12B", "Main St", (2134, "00000")],
        [2.1, 48.1, (189.5, "# ?/?"), "Main St", 94102.0],
        [2.1, 48.1, 7, "Main St", None, "a note beside the table"],
        [2.1, 48.1, (datetime.date(2024, 12, 14), "d-mmm"), "Main St", None],
    ]
    file = write_workbook(tmp_path / "a.xlsx", Notes=[["Sent in March"]], Data=rows, Sheet3=[])
    layers = load_address_layers(addresses=file)
    expected = [["12B", "02134"], ["189 1/2", "94102"], ["7", ""]]
    assert layers.addresses[["number", "postcode"]].values.tolist() == expected
    assert "date" in layers.describe()[0]

    floats = layers.addresses.assign(number=[12.0, 7.0, None], postcode=[94102.0, None, 94102.0])
    floats.to_file(tmp_path / "a.gpkg")
    homes = load_address_layers(addresses=tmp_path / "a.gpkg").addresses
    assert homes[["number", "postcode"]].values.tolist() == [
        ["12", "94102"],
        ["7", ""],
        ["", "94102"],
    ]
