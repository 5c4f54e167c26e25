"""Encodings, files that stop early, and the raw rows of every sheet."""

import pytest
import xlsxwriter

from pool_assets.project.errors import InputError
from pool_assets.vectors.read import read_layer
from pool_assets.vectors.rows import read_rows
from pool_assets_tests.vectors.files import addresses, pack, save

STREETS = ["Cañada Road", "O’Brien Street", "Rue de l'Église", "Großstraße", "Nº 5", "189½ Elm"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("plain_rows", [0, 5_000])
def test_accents_are_whole_in_every_encoding_however_far_down(tmp_path, encoding, plain_rows):
    for street in STREETS if not plain_rows else STREETS[:1]:
        rows = ['"lon"\tlat\tstreet', *["-71.1\t42.3\tMain St"] * plain_rows, f"-71\t42\t{street}"]
        (tmp_path / "a.txt").write_bytes("\r\n".join([*rows, ""]).encode(encoding))
        assert read_layer(tmp_path / "a.txt", role="addresses").frame["street"].iloc[-1] == street


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-8"])
@pytest.mark.parametrize("stated", [None, "ANSI 1252"])
@pytest.mark.parametrize("zipped", [False, True])
def test_a_shapefile_needs_no_usable_code_page(tmp_path, encoding, stated, zipped):
    file = tmp_path / "a.shp"
    addresses().rename(columns={"unit": "año"}).to_file(file, encoding=encoding)
    file.with_suffix(".cpg").unlink()
    if stated:
        file.with_suffix(".cpg").write_text(stated)
    if zipped:
        file = pack(tmp_path / "a.zip", list(tmp_path.iterdir()))
    frame = read_layer(file, role="addresses").frame
    assert (frame["street"][1], frame["año"][1]) == ("San Román Avenue", "Apt 4")


@pytest.mark.parametrize("lost", [2, 6, 9, 17])
def test_a_table_that_stops_in_the_middle_of_a_row_is_refused(tmp_path, lost):
    text = "lon,lat,street,zip" + '\n-71.1,42.3,"Main St",02134' * 300
    (tmp_path / "a.csv").write_text(text)
    assert len(read_layer(tmp_path / "a.csv", role="addresses").frame) == 300
    (tmp_path / "a.csv").write_text(text[:-lost])
    with pytest.raises(InputError, match=r"cut short.*line 301"):
        read_layer(tmp_path / "a.csv", role="addresses")


def test_raw_rows_come_from_every_sheet_with_their_numbers(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet("Shown").write_row(2, 0, ["Ann", 12])
        hidden = workbook.add_worksheet("Old")
        hidden.write(0, 1, "Elm St"), hidden.hide()
    rows = [("a.xlsx:Shown", 3, ["Ann", "12"]), ("a.xlsx:Old", 1, ["", "Elm St"])]
    assert list(read_rows(tmp_path / "a.xlsx")) == rows
    assert list(read_rows(f"{tmp_path}/a.xlsx:old")) == rows[1:]

    (tmp_path / "a.csv").write_text('Opt-outs\n\nname;address\nAnn;"1 Elm St\nAllston"\nBo;2 Oak\n')
    assert [row[1:] for row in read_rows(tmp_path / "a.csv", ["address"])] == [
        (1, ["Opt-outs"]),
        (3, ["name", "address"]),
        (4, ["Ann", "1 Elm St\nAllston"]),
        (5, ["Bo", "2 Oak"]),
    ]
    header, first, *_ = read_rows(save(addresses(), tmp_path, "gpkg"))
    assert (header.cells[:2], first.cells[:2]) == (["number", "street"], ["12B", "O'Brien Street"])
