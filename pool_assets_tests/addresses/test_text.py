import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.addresses.normalising import address_key
from pool_assets.addresses.text import split_lines


def keys(*lines):
    parts = split_lines(pd.Series(lines, dtype="str"))
    return address_key(parts["number"], parts["street"], parts["unit"]).tolist()


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("12 Main St Apt 4, Redlands, CA 92373", "12|Main St|Apt 4|Redlands|CA|92373"),
        ("12 Main St Redlands CA 92373", "12|Main St||Redlands|CA|92373"),
        ("12 Main St Redlands, CA 92373", "12|Main St||Redlands|CA|92373"),
        ("12 Main St Redlands, CA", "12|Main St||Redlands|CA|"),
        ("12 Main St Redlands CA", "12|Main St||Redlands|CA|"),
        ("12 Main St NE", "12|Main St NE||||"),
        ("12 Oak Ridge Ct", "12|Oak Ridge Ct||||"),
        ("12 Oak Ridge Dr Yucaipa CA 92399", "12|Oak Ridge Dr||Yucaipa|CA|92399"),
        ("12 Main St Grove City OH 43123", "12|Main St||Grove City|OH|43123"),
        ("12 Main St\nRedlands, CA 92373-1234, USA", "12|Main St||Redlands|CA|92373-1234"),
        ("189 1/2 N. Oak Avenue #B", "189 1/2|N. Oak Avenue|#B|||"),
        ("7 E St", "7|E St||||"),
        ("100 County Road 12, TX 77000", "100|County Road 12|||TX|77000"),
        ("3 Flat Rock Rd", "3|Flat Rock Rd||||"),
        ("Jo Doe, 4 Elm Ct, Yucaipa, California", "4|Elm Ct||Yucaipa|California|"),
        ("Unit 3, 14 High St, Leeds LS1 4AB", "14|High St|Unit 3|Leeds||LS1 4AB"),
        ("12 bis rue de la Paix 75002 Paris", "12 bis|rue de la Paix||Paris||75002"),
        ("Calle Mayor 12, 28013 Madrid", "12|Calle Mayor||Madrid||28013"),
        ("", "|||||"),
    ],
)
def test_a_one_line_address_is_split(line, parts):
    assert split_lines(pd.Series([line])).values.tolist() == [parts.split("|")]


@pytest.mark.parametrize(
    "spellings",
    [
        ("12 North Main Street", "12 N. MAIN ST.", " 12  n main st "),
        ("12B O'Brien Avenue", "12-b O Brien Ave", "12b O’Brien Av"),
        ("189 1/2 San Román Blvd", "189½ SAN ROMAN BOULEVARD"),
        ("5 Saint Mary's Road Apt. 4", "5 St Marys Rd #4", "5 St. Mary's Rd, Unit 04"),
        ("9 North West First St", "9 NW 1st Street", "9 N.W. 1st St"),
        ("CL MAR ALBORAN 125", "Calle Mar Alborán, 125", "C/ Mar Alborán 125"),
    ],
)
def test_spellings_of_one_address_share_a_key(spellings):
    assert len(set(keys(*spellings))) == 1


def test_different_addresses_do_not():
    lines = ["12 Main St", "12B Main St", "12 Main Ave", "12 N Main St", "12 S Main St"]
    lines += ["12 Main St #1", "12 Main St #2", "12 1/2 Main St", "12-14 Main St", "1214 Main St"]
    assert len(set(keys(*lines))) == len(lines)
    assert keys("") == [""]


@given(st.text(max_size=60))
def test_any_text_gives_a_key_that_ignores_padding(line):
    assert keys(line) == keys(f"  {line} ")
