"""Reading a tax roll as assessors' systems and spreadsheets write it."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.addresses.parcel_keys import KeyMatcher
from pool_assets.addresses.tax_roll import read_roll
from pool_assets.project.errors import InputError

KEYS = [f"0171-053-{n:02}" for n in range(1, 31)]
POOLS = KEYS[:4]


@pytest.fixture
def read(tmp_path):
    def read(*lines, keys=KEYS, **mapping):
        (tmp_path / "parcels.csv").write_text("\n".join(["APN", *keys, ""]))
        (tmp_path / "roll.csv").write_text("\n".join([*lines, ""]))
        columns = {f"roll.{ours}": theirs for ours, theirs in mapping.items()}
        roll = read_roll(tmp_path / "roll.csv", tmp_path / "parcels.csv", "APN", columns)
        return roll.pools["parcel_key"].tolist()

    return read


def rows(yes, no, spell=str):
    return [
        f"{spell(key)},{yes[n % len(yes)] if n < 4 else no[n % len(no)]}"
        for n, key in enumerate(KEYS)
    ]


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("APN,POOL", ["Y", "yes"], ["N", ""]),
        ("Tax ref,HasPool", ["1", "2.0", "-1"], ["0", "0.00"]),
        ("Parcel No,Swimming pool", ["T"], ["F"]),
        ("APN,POOL_CD", ["G", "F", "V"], ["", "NONE", "N"]),
        ("APN,Pool (sq ft)", ['"1,200"', "450"], ["0"]),
        ("APN,FEATURE", ["POOL GUNITE", "Swimming pool"], ["GARAGE", "POOL HOUSE", "NO POOL"]),
    ],
)
def test_flags_counts_codes_and_features_give_the_same_pools(read, header, yes, no):
    assert read("County roll", "", header, *rows(yes, no), "Total,4") == POOLS


@pytest.mark.parametrize("top", [["APN"], [], ["Pools of 2026", "Lot ref"]])
def test_a_list_of_only_pools_is_read_whatever_heads_it(read, top):
    assert read(*top, *POOLS) == POOLS


@given(
    st.lists(st.tuples(st.integers(1, 999), st.integers(0, 999), st.integers(1, 99)), min_size=1),
    st.sampled_from(
        [
            "{:04}{:03}{:02}", "{}{:03}{:02}", "{}{:03}{:02}.0", "{}-{}-{}", "{:04} {:03} {:02}",
            "'{:04}{:03}{:02}", '="{:04}{:03}{:02}"', "{:04}-{:03}-{:02}-0000", "{:04}-{:03}{:02}",
        ]
    ),
)  # fmt: skip
def test_keys_match_however_they_are_spelt(parts, form):
    keys = pd.Series(["{:04}-{:03}-{:02}".format(*each) for each in parts])
    assert KeyMatcher(keys)(pd.Series([form.format(*each) for each in parts])).equals(keys)


def test_dashes_matter_where_keys_vary_in_length(read):
    keys = ["189-8", "18-98", "3-12", "4-45", "7-1", "20-5", "21-5"]
    assert KeyMatcher(pd.Series(keys))(pd.Series(["1-898", "205"])).tolist() == ["", "20-5"]
    assert read("APN", "018-098", "12-Mar", "Apr-45", keys=keys) == keys[1:4]
    with pytest.raises(InputError, match=r"'1898' .* may be any of the parcels '189-8', '18-98'"):
        read("APN", "1898", "205", keys=keys)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["APN", *(f"9-{n}" for n in range(20)), KEYS[0]], "Only 1 of the 21 keys"),
        (["APN,POOL", *rows("Y", "N", lambda key: "1.71053E+07")], "rounded numbers"),
        (["APN,POOL", *rows(["Y", "maybe"], "N")], "whether 'maybe'"),
        (["APN,POOL25,POOL26", *rows(["Y,N"], ["N,N"])], "disagree"),
        (["APN,XF3", *rows("Y", "N")], "roll.pool=XF3"),
        (["APN,VALUE", *rows(["90000"], ["80000"])], "lists 100% of the parcels"),
        (["APN,POOL,YEAR", *rows(["Y,2025"], ["N,2025"]), f"{KEYS[0]},N,2026"], "says both"),
        (["APN,POOL"], "no parcel keys"),
    ],
)
def test_a_roll_that_is_unclear_is_refused_with_the_cause(read, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(*lines)


def test_a_mapping_settles_what_is_unclear(read):
    assert read("APN,XF3", *rows("Y", "N"), pool="XF3") == POOLS
    assert read("APN,XF3", *rows("Y", "N"), pool="") == KEYS
    assert read("APN,POOL", *rows("PH", "AS"), pool_values="p, h") == POOLS


def test_a_parcel_with_a_row_for_each_building_has_a_pool_if_any_does(read):
    assert read("APN,POOL,CARD", *rows(["Y,1"], ["N,1"]), f"{KEYS[0]},N,2") == POOLS
