"""Columns are understood by their values as well as their names."""

import json
import re
import shlex
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_assets.addresses.layers import load_address_layers
from pool_assets.project.errors import InputError
from pool_assets.vectors import gathering

STREETS = ["Fern Ave", "Cajon St", "Olive Ct", "Sunset Dr", "Elm Rd", "Grove Ln"]


def table(text):
    header, *rows = (line.split(",") for line in text.split(";"))
    return pd.DataFrame(rows, columns=header).map(lambda cell: cell.replace("|", ","))


def load(tmp_path, rows, role="addresses", **options):
    """Rows as lots 20 m wide, ten to a street."""
    rows = table(rows) if isinstance(rows, str) else rows
    corners = [(-117.2 + n % 10 * 2e-4, 34 + n // 10 * 4e-4) for n in range(len(rows))]
    if role == "addresses":
        file = tmp_path / "homes.csv"
        rows.assign(lon=[x for x, _ in corners], lat=[y for _, y in corners]).to_csv(
            file, index=False
        )
    else:
        file = tmp_path / "lots.parquet"
        lots = [shapely.box(x, y, x + 2e-4, y + 4e-4) for x, y in corners]
        gpd.GeoDataFrame(rows, geometry=lots, crs=4326).to_parquet(file)
    return load_address_layers(**{role: file}, **options)


def mailed(layers):
    parts = layers.addresses[["number", "street", "unit", "city", "region", "postcode"]]
    return [" ".join(filter(None, row)) for row in parts.values.tolist()]


def offered_options(error):
    options = re.findall(r"--column ('[^']*'|\S+)", str(error.value))
    return [dict([shlex.split(option)[0].split("=", 1)]) for option in options]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AddNum,PrefixDir,StreetName,StreetType,SuffixDir;1940,E,5625,,S", "1940 E 5625 S"),
        ("Number,PreDir,PreType,StreetName,PostType;12,North,Avenue,52,", "12 North Avenue 52"),
        ("AddNum_Pre,Add_Number,St_Name,St_PosTyp;86,78,Palo Alto,St", "86-78 Palo Alto St"),
        ("NumPrefix,HouseNum,StreetName,StreetType;N,1234,Oak,Rd", "N1234 Oak Rd"),
        ("HSE_NBR,HSE_FRAC_NBR,HSE_DIR_CD,STR_NM,STR_SFX_CD;9,1/2,W,3RD,ST", "9 1/2 W 3RD ST"),
        (
            "Add_Number,St_PreMod,St_PreTyp,St_PreSep,St_Name,St_PosTyp,St_PosMod;"
            "5,Old,Avenue,of the,Pines,,Extension",
            "5 Old Avenue of the Pines Extension",
        ),
        (
            "Add_Number,St_PreDir,St_Name,St_PosTyp,LSt_PreDir,LSt_Name,LSt_Type;"
            "5,North,Main,Street,N,MAIN,ST",
            "5 North Main Street",
        ),
        ("NUM,PREDIR,FULL_STREET,ST_TYPE;5,N,North Main Street,ST", "5 North Main Street"),
        ("NUM,PREDIR,STREET,ST_TYPE;5,N,North Shore,DR;6,S,Main,ST", "5 N North Shore DR"),
        ("numero,tipo_via,nombre_via;5,CL,MAYOR;7,AV,CASTILLA", "5 CL MAYOR"),
        ("Straße,Nr;Lindenweg,5", "5 Lindenweg"),
        ("OBJECTID,NUMBER,STREET,ROAD_TYPE;1,5,Main St,Private", "5 Main St"),
        ("NO,STREET,EXEMPT,TWP_DIR,STATE;5,Main St,N,S,CT;9,Oak Rd,N,N,CT", "5 Main St CT"),
        ("ADDR,SUFFIX;12 MAIN,ST;14 OAK,AVE", "12 MAIN ST"),
        (
            "ADDRNUM,FULLNAME,UNITTYPE,UNITID,ZIPCODE;5,Elm St,APT,4,92373;7,Elm St,,,",
            "5 Elm St 4 92373",
        ),
        ("house_number,street;120,9 Mile Rd", "120 9 Mile Rd"),
        ("No,Street;1,12 Main St", "12 Main St"),
        ("ADDRNUM,PREADDRNUM,FULLNAME,KIND;12,W,FERN,AVE", "12 W FERN AVE"),
        ("NO,DIR,DIR_SUFFIX,NAME,KIND;5,N,HWY,59,;7,,,OAK,DR;9,,,ELM,ST", "5 N HWY 59"),
        ("ADDRESS;N1234 County Road K;W180N8085 Town Hall Rd", "N1234 County Road K"),
        ("PROP_LOC;OAK ST 12;MAIN ST N 7", "12 OAK ST"),
        ("NUM,STREET,TOWN,ZIP_CITY;5,Oak St,Penn Twp,Irwin", "5 Oak St Irwin"),
        ("NUM,STREET,CITY,CITY_DECODE;5,Oak St,RAL,RALEIGH", "5 Oak St RALEIGH"),
        ("AddNum,StreetName,Updated;1|940,Oak St,2026-03-14", "1940 Oak St"),
        ("SitusNo,SitusStreet,SitusCity,SitusZIP;5,Oak St,PASADENA CA,0", "5 Oak St PASADENA CA"),
        ("SITEADD,CITY,SCITY,MCITY;5 Oak St,wayne-east,DETROIT,MIAMI", "5 Oak St DETROIT"),
        ("Location;18 R Ash St", "18 R Ash St"),
        ("Location;12 Oak Flat Rd", "12 Oak Flat Rd"),
        ("SITUS1,SITUS2;12 Main St,REDLANDS CA 92373", "12 Main St REDLANDS CA 92373"),
        (
            "A,B,C,D,E,F;" + ";".join(f"{n}1,Oak,St,Redlands,CA,92373" for n in (4, 2, 7)),
            "41 Oak St Redlands CA 92373",
        ),
    ],
)
def test_an_address_in_parts_is_read_whole(tmp_path, text, expected):
    assert mailed(load(tmp_path, text))[0] == expected


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.booleans(), min_size=3, max_size=3), st.booleans(), st.randoms())
def test_parts_in_order_need_no_names(tmp_path_factory, present, counted, random):
    names = ["FERN", "PARK", "59", "LAKE VIEW", "3RD", "NORTH SHORE", "RIVER", "CAJON"]
    columns = {
        "number": ["12", "340", "7", "1940", "88B", "46", "903", "77"],
        "before": ["W", "", "N", "E", "", "S", "", ""],
        "pretype": ["", "", "HWY", "", "", "", "", ""],
        "name": random.sample(names, len(names)),
        "type": ["AVE", "ST", "", "LN", "CT", "KNL", "RD", "DR"],
        "after": ["", "", "", "S", "NW", "", "", ""],
    }
    for name, is_present in zip(("before", "pretype", "after"), present, strict=True):
        if not is_present:
            del columns[name]
    whole = [" ".join(filter(None, row)) for row in zip(*columns.values(), strict=True)]
    columns = ({"row": list("12345678")} if counted else {}) | columns
    rows = pd.DataFrame({f"F{place}": cells for place, cells in enumerate(columns.values())})
    assert mailed(load(tmp_path_factory.mktemp("a"), rows)) == whole


def test_real_counties_layouts_are_read_whole(real_data, tmp_path):
    lines = (real_data / "county_layouts.jsonl").read_text().splitlines()
    for layout in map(json.loads, lines[::10]):
        rows = pd.DataFrame(layout["rows"], columns=layout["header"])
        assert mailed(load(tmp_path, rows)) == layout["addresses"], layout["header"]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("NO,NAME,TYPE,DIR;5,King,St,W;9,Oak,Rd,", ["5 W King St", "5 King St W", "5 King St"]),
        ("K,CITY,STREET;15,Ayr,King St;9,Ayr,Oak Rd", ["15 King St Ayr", "King St Ayr"]),
        ("NUMBER,STREET,FULL_ADDRESS;5,King St,7 Elm Rd", ["7 Elm Rd", "5 King St"]),
    ],
)
def test_an_unclear_column_is_refused_with_options_that_work(tmp_path, text, readings):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    answers = [load(tmp_path, text, columns=option) for option in offered_options(error)]
    assert [mailed(layers)[0] for layers in answers] == readings


def test_a_full_address_completes_the_parts_and_reports_rows_that_contradict_it(tmp_path):
    rows = [f"{n},Oak,St,,{n} Oak Street| Redlands| CA 92373" for n in range(20, 40, 2)]
    rows += ["78,Oak,St,,86-78 OAK ST", "5,King,St,W,5 W KING ST", "6,Oak,St,,6 OAK ST APT 2"]
    rows += ["7,Oak,St,,7 OAK ST REDLANDS", "8,Oak,St,,9 Oak St"]
    layers = load(tmp_path, ";".join(["NUMBER,NAME,TYPE,DIR,FULL_ADDRESS", *rows]))
    assert mailed(layers)[9:] == [
        *("38 Oak St Redlands CA 92373", "86-78 OAK ST", "5 W KING ST"),
        *("6 Oak St APT 2", "7 Oak St", "8 Oak St"),
    ]
    assert "2 completed from 'FULL_ADDRESS'; 1 do not agree" in layers.describe()[0]


def town(count=60):
    return [f"{100 + 2 * n} {STREETS[n // 10 % 6]}" for n in range(count)]


def mailing(count=60, every=6, away=("9 Palm Way", "Miami", "FL", "33101")):
    rows = [(line, "Redlands", "CA", "92373") for line in town(count)]
    rows[1::every] = [away] * len(rows[1::every])
    return [list(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("role", ["parcels", "addresses"])
@pytest.mark.parametrize("count", [3, 60])
@pytest.mark.parametrize(
    "header",
    [
        "TAXPAYER=name ADDRESS1=line CITY=city ZIP=zip PROP_LOC=site",
        "OWNER=name OWNER_ADDR=line CITY=city ZIP=zip ADDRESS=site",
        "OWNER=name OWNER_ADDR=line ADDRESS=site CITY=city ZIP=zip",
        "SITUS=site NAME=name ADDRESS=line CITY=city ZIP=zip",
        "ADDRESS=site OWN1=name MAIL_ADDR=line MAIL_CITY=city MAIL_ZIP=zip",
        "A=name B=line CITY=city ZIP=zip E=site",
    ],
)
def test_the_site_takes_none_of_the_owners_parts(tmp_path, role, count, header):
    line, city, _, postcode = mailing(count)
    cells = {"name": "A Owner", "line": line, "city": city, "zip": postcode, "site": town(count)}
    rows = pd.DataFrame({k: cells[v] for k, v in (pair.split("=") for pair in header.split())})
    layers = load(tmp_path, rows, role)
    assert mailed(layers) == town(count)
    assert layers.addresses["owner_address"][1] == "9 Palm Way, Miami, 33101"
    assert set(layers.addresses["addressee"]) == {""}


@pytest.mark.parametrize("role", ["parcels", "addresses"])
@pytest.mark.parametrize(
    ("away", "cause"),
    [
        (("PO Box 12", "Redlands", "CA", "92373"), "post office boxes"),
        (("9 Palm Way", "Miami", "FL", "33101"), "faraway towns"),
        (None, "not those of the neighbours"),
    ],
)
def test_a_plain_column_of_owners_addresses_gives_itself_away(tmp_path, role, away, cause):
    line, city, state, postcode = mailing(away=away or ("", "Redlands", "CA", "92373"))
    line = [text or f"{n} Other{n} St" for n, text in enumerate(line)]
    rows = pd.DataFrame({"address": line, "city": city, "state": state, "zip": postcode})
    with pytest.raises(InputError, match=f"may be the owner's.*{cause}"):
        load(tmp_path, rows, role)


def test_country_homes_on_roads_of_their_own_are_not_taken_for_owners(tmp_path):
    # Half the homes have one neighbour, 50 m off and round the corner.
    rows = [
        f"-100,{40 + n // 3 * 0.01 + n % 3 // 2 * 0.004 + n % 3 * 4e-4},5 R{n} Rd"
        for n in range(60)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["lon,lat,address", *rows[:30], *rows[32::3], ""]))
    assert len(load_address_layers(addresses=tmp_path / "a.csv").addresses) == 40


def test_an_owners_address_in_parts_is_set_aside_whole(tmp_path):
    line, city, state, _ = mailing()
    number, street = pd.Series(line).str.split(" ", n=1, expand=True).T.values
    site = pd.Series(town()).str.split(" ", n=1, expand=True).set_axis(["ADRNO", "ADRSTR"], axis=1)
    owner = {"OWNER": "A Owner", "HOUSE_NO": number, "STREET": street, "CITY": city, "ST": state}
    layers = load(tmp_path, pd.DataFrame(owner).join(site), "parcels")
    assert mailed(layers) == town()
    assert layers.addresses["owner_address"][1] == "9 Palm Way, Miami, FL"


def test_a_second_copy_of_the_owners_postcode_is_not_the_sites(tmp_path):
    line, city, state, postcode = mailing()
    place = [f"{name}, {code}" for name, code in zip(city, state, strict=True)]
    owner = {"OWNER_NAME": "", "ST_ADDRESS": line, "CITY_STATE": place, "ZIP_CODE": postcode}
    rows = pd.DataFrame({"PROP_LOC": town()} | owner | {"ZIP5": postcode})
    assert mailed(load(tmp_path, rows, "parcels")) == town()


def test_a_site_keeps_its_own_town_beside_the_owners(tmp_path):
    line, city, state, _ = mailing()
    site = {"ADDRESS": town(), "CITY": "Redlands", "ZIP": "92373", "OWNER": "A Owner"}
    rows = pd.DataFrame(site | {"MAILADDR": line, "MAILCITY": city, "MAILSTATE": state})
    layers = load(tmp_path, rows, "parcels", columns={"addressee": "OWNER"})
    assert mailed(layers)[1] == "102 Fern Ave Redlands 92373"
    assert layers.parcels.loc[1, ["owner_address", "addressee"]].tolist() == [
        "9 Palm Way, Miami, FL",
        "A Owner",
    ]
    assert mailed(load(tmp_path, pd.DataFrame(site), "parcels"))[1] == "102 Fern Ave Redlands 92373"


def test_parcels_with_only_the_owners_address_have_no_site_address(tmp_path):
    rows = pd.DataFrame({"APN": "1", "TAXPAYER": "A Owner", "ADDRESS1": mailing()[0]})
    rows.loc[3:9, "ADDRESS1"] = "PO BOX 7"
    with pytest.raises(InputError) as error:
        load(tmp_path, rows, "parcels")
    layers = load(tmp_path, rows, "parcels", columns=offered_options(error)[1])
    assert layers.addresses.empty
    assert layers.parcels["owner_address"][3] == "PO BOX 7"


def test_parcels_keep_their_keys_as_written_and_the_columns_asked_for(tmp_path):
    rows = table("OBJECTID,VALUE,ML,UseCode;1,250100,007-12,0104;2,310900,007-13,101;3,9950,8-1,9")
    lots = load(tmp_path, rows, "parcels", parcel_columns=["usecode"]).parcels
    assert lots[["parcel_key", "parcel_UseCode"]].values[0].tolist() == ["007-12", "0104"]
    long_keys = pd.DataFrame({"PIN": [1.7105312e16, 12.0]})
    keys = load(tmp_path, long_keys, "parcels").parcels["parcel_key"]
    assert keys.tolist() == ["17105312000000000", "12"]
    with pytest.raises(InputError, match=r"no column 'ACRES'.*'UseCode'"):
        load(tmp_path, rows, "parcels", parcel_columns=["ACRES"])


def test_a_wide_file_is_narrowed_without_losing_a_part_that_starts_late(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "_NARROW_FROM_BYTES", 1)
    rows = pd.DataFrame({"A": range(20_000, 0, -2), "B": "", "C": "Oak", "D": "St", "NOTE": "x"})
    rows.loc[9_999, "B"] = "W"
    assert mailed(load(tmp_path, rows))[-2:] == ["4 Oak St", "2 W Oak St"]


def test_later_sources_fill_the_gaps_of_earlier_ones(tmp_path):
    county, osm = Path(tmp_path, "county.csv"), Path(tmp_path, "osm.csv")
    county.write_text("lon,lat,address\n-117.2,34,1 Oak St\n-117.2003,34,3 Oak St\n")
    osm.write_text(
        "lon,lat,number,street,zip\n-117.2001,34,1,Oak Street,92373\n"
        "-117.20031,34,33,Oak Street,92373\n-117.2006,34,5,Oak Street,92373\n"
    )
    layers = load_address_layers(addresses=[county, osm])
    assert mailed(layers) == ["1 Oak St 92373", "3 Oak St", "5 Oak Street 92373"]
    assert layers.addresses["address_source"].tolist() == ["county.csv", "county.csv", "osm.csv"]
    assert layers.describe()[1].endswith("2 left out (an earlier source has that home)")
    alone = load_address_layers(addresses=county).addresses
    assert layers.addresses["address_id"][:2].equals(alone["address_id"])
