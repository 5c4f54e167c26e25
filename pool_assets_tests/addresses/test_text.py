import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.addresses.normalising import address_key, street_words
from pool_assets.addresses.spellings import DIRECTIONS, STREET_TYPES, USPS_SUFFIXES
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
        ("12 Oak Flat Rd", "12|Oak Flat Rd||||"),
        ("18 R Ash St", "18 R|Ash St||||"),
        ("18 R St NW", "18|R St NW||||"),
        ("12 r de la Paix", "12|r de la Paix||||"),
        ("A Customer, 12 Broadway, Redlands CA 92373", "12|Broadway||Redlands|CA|92373"),
        ("Broadway, Redlands CA 92373", "|Broadway||Redlands|CA|92373"),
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
        ("7 W 42nd St", "7 W 42 ST", "7 West Forty-Second Street", "7 W42nd St", "7 W 42 nd St"),
        ("7 So. 05TH Ave", "7 South Fifth Avenue", "7 S 5 Av"),
        ("7 No. Thirteenth St", "7 N 13th St"),
        ("7 E 125th St", "7 East One Hundred Twenty-Fifth Street"),
        ("7 Hwy 59", "7 SR 59", "7 State Route 59", "7 US-59", "7 U.S. Highway 59", "7 TX 59"),
        ("7 CR 12", "7 County Road 12", "7 Co. Rd. No. 12", "7 CR12", "7 C.R. 12"),
        ("7 FM 1960 W", "7 Farm to Market Road 1960 West"),
        ("7 Martin Luther King Jr. Blvd", "7 Martin Luther King Boulevard", "7 MLK Blvd"),
        ("7 Park Vw Knl", "7 Parkview Knoll"),
        ("7 Willow Cr Frst Bldg 2", "7 Willow Creek Forest Building 2"),
    ],
)
def test_spellings_of_one_address_share_a_key(spellings):
    assert len(set(keys(*spellings))) == 1


def test_different_addresses_do_not():
    lines = ["12 Main St", "12B Main St", "12 Main Ave", "12 N Main St", "12 S Main St"]
    lines += ["12 Main St #1", "12 Main St #2", "12 1/2 Main St", "12-14 Main St", "1214 Main St"]
    lines += ["12 CR 12", "12 Hwy 12", "12 12th St", "12 112th St", "12 Oak Pl", "12 Oak Plaza"]
    assert len(set(keys(*lines))) == len(lines)
    assert keys("") == [""]


@given(st.text(max_size=60))
def test_any_text_gives_a_key_that_ignores_padding(line):
    assert keys(line) == keys(f"  {line} ")


def test_every_spelling_of_a_suffix_or_direction_meets_its_abbreviation():
    assert len(set(USPS_SUFFIXES.values())) == 202
    for spelling, abbreviation in (STREET_TYPES | DIRECTIONS).items():
        assert street_words(f"Elm {spelling}") == street_words(f"ELM {abbreviation.upper()}.")


@given(st.integers(1, 999), st.sampled_from(["", "st", "ND", "rd", "Th"]), st.integers(1, 4))
def test_a_numbered_street_keeps_its_number_whatever_its_ending_or_padding(number, ending, width):
    assert street_words(f"W {number:0{width}}{ending} Ave") == ["west", str(number), "avenue"]
