"""An address on a suppression list reaches no client file."""

import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pool_assets import lineage
from pool_assets.delivery.columns import PARTS
from pool_assets.delivery.store import latest_delivery
from pool_assets.delivery.suppression import Suppression
from pool_assets.project.errors import InputError

SPELLINGS = {
    "direction": [[""], ["N", "North", "N."], ["SW", "Southwest", "S.W."]],
    "name": [["Main"], ["O'Brien", "OBrien", "O’Brien"], ["Peña", "Pena"], ["1st", "First"]],
    "kind": [["St", "Street", "St."], ["Ave", "Avenue", "Av"], ["Blvd", "Boulevard"]],
}
homes = st.tuples(st.integers(1, 4), *map(st.sampled_from, SPELLINGS.values()))


def table(*rows):
    return pd.DataFrame([f"{row}||||".split("|")[:6] for row in rows], columns=PARTS)


@st.composite
def spelled(draw, home):
    number, *parts = home
    street = draw(st.sampled_from([" ", "  "])).join(draw(st.sampled_from(p)) for p in parts)
    return f"{number}|{draw(st.sampled_from([str.upper, str.lower, str]))(street)}"


@given(st.lists(homes, min_size=1, max_size=4), st.lists(homes, max_size=6), st.data())
def test_any_spelling_of_a_listed_home_matches_and_no_other_home_does(listed, others, data):
    def same(ours, theirs):
        directions = ours[1] == theirs[1] or [""] in (ours[1], theirs[1])
        return directions and (ours[0], *ours[2:]) == (theirs[0], *theirs[2:])

    def write(rows):
        return table(*(data.draw(spelled(home)) for home in rows))

    matched = Suppression(write(listed)).matches(write(listed + others))
    assert list(matched) == [any(same(h, entry) for entry in listed) for h in listed + others]


@pytest.mark.parametrize(
    ("entry", "address", "matches"),
    [
        ("12|Main", "12|Main Street", True),
        ("12|Main St Redlands", "12|Main Street", True),
        ("12|Rue Haute Cannes", "12|r. Haute", True),
        ("12|Main St", "12|Main St|Apt 4", True),
        ("12|Main St|#4", "12|Main St|Apt 4", True),
        ("12|Main St|#4", "12|Main St", True),
        ("12|Main St|#4", "12|Main St|Apt 5", False),
        ("12B|Main St", "12|Main St|Unit B", True),
        ("12|Main St|b", "12 B|Main St", True),
        ("12|Main St", "12B|Main St", False),
        ("12B|Main St", "12|Main St", False),
        ("12|Main St", "112|Main St", False),
        ("12|Main St|Bldg 2 Apt 4", "12|Main St|4", True),
        ("12|N Main St", "12|S Main St", False),
        ("12|North Ridge Rd", "12|Northridge Road", True),
        ("12|N Park", "12|Park Ave", True),
        ("1940|E 5625", "1940|East 5625 South", True),
        ("18|R Ash St", "18 R|Ash St", True),
        ("12|Mt View Ave", "12|Mountain View Ave", True),
        ("12|MLK Blvd", "12|Dr Martin Luther King Jr Blvd", True),
        ("12|Oaks Dr", "12|The Oaks Dr", True),
        ("123.5|Main St", "123 1/2|Main St", True),
        ("W180 N8085|Town Hall Rd", "W180N8085|Town Hall Rd", True),
        ("N1234|County Road K", "W1234|County Road K", False),
        ("12|42nd St", "12|43rd St", False),
        ("12|Avenue B", "12|Avenue D", False),
        ("12|Hwy 59", "12|Hwy 58", False),
        ("12|Fen Rd", "12|Fern Ave", False),
        ("12|Oak Dr", "12|Oak Ridge Dr", False),
        ("12|E St", "12|North E Street", True),
        ("12|North St", "12|South St", False),
        ("12|Avenue E", "12|Avenue N", False),
        ("12|Main St||LA", "12|Main St||Los Angeles", True),
        ("12|Main St||||2134", "12|Main St||||02134-1234", True),
        ("12|Main St||Boston||02143", "12|Main St||BOSTON||02134", True),
        *(
            (f"12|Main St||||{slip}", "12|Main St||Redlands||92373", True)
            for slip in ("CA 92373", "92373-12", "9237", "99999", "9.2373E+04")
        ),
        ("12|Main St||||92374-1234", "12|Main St||||92373", False),
        ("12|Main St||Salem||01970", "12|Main St||Boston||02134", False),
    ],
)
def test_what_counts_as_the_same_home(entry, address, matches):
    assert list(Suppression(table(entry)).matches(table(address))) == [matches]


@pytest.mark.parametrize(
    ("line", "suppressed", "left"),
    [
        ("12 Main St Salem", ["12|Main Street||Salem", "12|Main St"], ["12|Main Ave||Salem"]),
        ("12 Main Salem", ["12|Main Street||Salem"], ["12|Maine St||Salem"]),
        ("12 Main Salem MA 01970", ["12|Main Street||Salem"], ["12|Main St||Boston||02134"]),
        ("12 Main St, gate 1234", ["12|Main St||Redlands||92373"], []),
        ("12 Main St, PO Box 4, Reno NV 89501", ["12|Main St||Redlands||92373"], []),
        ("12 Main St Key West", ["12|N Main St||Key West"], ["12|Main Ave||Key West"]),
        ("12 Avenida Salem", ["12|Avenida Salem||Salem"], ["12|Avenida Sol||Salem"]),
        ("12-14 Main St", ["12|Main St", "14|Main St", "12-14|Main St"], ["13|Main St"]),
        ("12–16 Main St", ["12|Main St", "14|Main St", "16|Main St"], ["18|Main St"]),
        ("12 - 15 Main Salem", ["12|Main St||Salem", "13|Main St", "15|Main St"], ["16|Main St"]),
        ("12 & 16 Main St", ["12|Main St", "16|Main St"], ["14|Main St"]),
        ("12, 16 Main St", ["12|Main St", "16|Main St"], ["14|Main St"]),
        ("14 Main St", ["12-14|Main St", "12A-16|Main St"], ["16-18|Main St"]),
        ("37-40 Main St", ["37-40|Main St"], ["37-42|Main St"]),
        ("94-1021 Main St", ["94-1021|Main St"], ["94-1023|Main St", "500|Main St"]),
        ("12 - 108 Street", ["12|108 St"], ["108|St Marys Rd"]),
        ("189 1/2 Main St", ["189 1/2|Main St"], ["189|Main St", "2|Main St"]),
    ],
)
def test_a_loosely_written_line_suppresses_each_home_it_may_mean(tmp_path, line, suppressed, left):
    (tmp_path / "list.csv").write_text(f'address\n"{line}"\n', encoding="utf-8")
    matched = Suppression.load({str(tmp_path / "list.csv"): {}}).matches(table(*suppressed, *left))
    assert list(matched) == [True] * len(suppressed) + [False] * len(left)


@pytest.mark.parametrize(
    ("line", "address", "near"),
    [
        ("7 W 42 ST", "7|W 42nd St", False),
        ("7 05TH AVE", "7|Fifth Avenue", False),
        ("7 Thirteenth St", "7|13th Street", False),
        ("7 Hwy 59", "7|State Highway 59", False),
        ("7 SR 59", "7|State Route 59", False),
        ("7 CR 12", "7|County Road 12", False),
        ("7 So. Olive", "7|South Olive Ave", False),
        ("7 No. Olive", "7|N Olive Ave", False),
        ("3712 80th St", "37-12|80 Street", False),
        ("37-02 80th St", "3702|80 Street", False),
        ("1233W Olive", "1233|West Olive Avenue", False),
        ("7 Oak Knl", "7|Oak Knoll", False),
        ("7 Red Blf", "7|Red Bluff", False),
        ("7 Pine Frst", "7|Pine Forest", False),
        ("7 Willow Cr", "7|Willow Creek", False),
        ("7 Martin Luther King Blvd", "7|Martin Luther King Jr Boulevard", False),
        ("7 Willow Cr", "7|Willow Circle", True),
        ("7 Fen Ave", "7|Fern Avenue", True),
        ("7 Fen Ave Redlands", "7|W Fern Avenue", True),
        ("7 Sunset Rd", "7|Sunset Drive", True),
        ("7 Sunset Drvie", "7|Sunset Drive", True),
        ("7 Main Redlands", "7|Main St", True),
        ("7 Fith St", "7|5th St", True),
        ("7 Hwy 12", "7|County Road 12", True),
        ("7 Brodway", "7|Broadway", True),
        ("7 Calle Mayor", "7|Avenida Mayor", True),
        ("7 Sann Bernadino Ave", "7|San Bernardino Ave", True),
    ],
)
def test_respelt_streets_match_and_misspelt_ones_nearly_match(tmp_path, line, address, near):
    (tmp_path / "list.csv").write_text(f"address\n{line}\n")
    next_door = address.replace("|", "1|", 1)
    pairs = Suppression.load({str(tmp_path / "list.csv"): {}}).pairs(table(address, next_door))
    assert pairs[["row", "near"]].values.tolist() == [[0, near]]


@given(st.sampled_from(["Fern", "Sunset", "Buena Vista", "Brookside", "La Paloma"]), st.data())
def test_no_single_slip_in_a_streets_name_lets_a_home_be_mailed(name, data):
    at = data.draw(st.integers(1, len(name) - 2))
    letter = data.draw(st.sampled_from("abcdefghijklmnopqrstuvwxyz"))
    slips = ["", letter, letter + name[at]]
    typed = [name[:at] + slip + name[at + 1 :] for slip in slips]
    typed.append(name[:at] + name[at + 1] + name[at] + name[at + 2 :])
    for street in typed:
        matched = Suppression(table(f"7|{street} Ave")).matches(
            table(f"7|{name} Avenue", f"9|{name} Avenue", "7|Cajon Avenue")
        )
        assert list(matched) == [True, False, False], street


def test_an_address_that_exists_is_no_slip_for_its_neighbour():
    listed, home = table("12|Main St"), table("12|Maine St")
    assert Suppression(listed).matches(home).all()
    assert not Suppression(listed).recognise(table("12|Main Street")).matches(home).any()


def test_a_postcode_taken_from_a_map_cannot_free_an_address():
    address = table("12|Main St||||02134").assign(filled_parts="postcode")
    assert Suppression(table("12|Main St||||02135")).matches(address).all()


def test_an_opt_out_is_in_no_client_file_and_is_accounted_for(strip):
    home, neighbour = strip.pool(10, 7, street="Quince Lane"), strip.pool(40, 9)
    pools = [
        home,
        strip.pool(20, 7, street="Quince Lane", link_status="doubtful"),
        strip.pool(30, 7, street="Quince Lane", address_id="b7", property_type="shared"),
        neighbour | {"runner_up_id": "a7", "runner_up_address": "7 Quince Lane"},
        strip.pool(70, 11, link_status="doubtful", runner_up_id="a9", runner_up_address="9 Main"),
        strip.pool(90, 13, link_status="doubtful", runner_up_id="?", runner_up_address="Quince"),
    ]
    vanished = strip.pool(200, 8, street="Quince Lane")
    strip.deliver(home, neighbour, vanished)
    strip.suppress('Name,Address\nA,"7 QUINCE LN., Redlands"\nB,8 quince ln\nC,PO Box 12\nD,\n')
    delivery = strip.deliver(*pools, addresses=strip.records(pools[:4]))

    with zipfile.ZipFile(delivery.folder / "addresses.xlsx") as book:
        everything = b"".join(map(book.read, book.namelist()))
    everything += b"".join(file.read_bytes() for file in delivery.folder.iterdir())
    for secret in ("Quince", "opt_outs", home["pool_id"], f"{home['lon']:.5f}"[:-1]):
        assert secret.encode() not in everything
    counts = delivery.counts
    assert (counts["suppressed"], counts["homes"], counts["gone"], counts["pools"]) == (3, 1, 0, 6)
    assert list(strip.latest()["pool_homes_nearby"]) == ["0"]
    assert list(strip.latest("needs_review.csv")["runner_up_address"]) == ["9 Main", ""]
    assert lineage.trace(strip.project, home["pool_id"])[0]["destination"] == "suppressed"


def test_editing_the_projects_list_delivers_again(strip):
    pools = strip.pool(10, 7), strip.pool(40, 9)
    strip.configure(delivery="suppress = ['customers.csv']")
    for rows, left in (("", ["7", "9"]), ("7;Main St\n", ["9"])):
        (strip.project.root / "customers.csv").write_text(f"NUMBER;STREET\n{rows}")
        strip.deliver(*pools, fingerprint="same")
        assert list(strip.latest()["number"]) == left


def test_a_list_that_cannot_be_read_or_understood_blocks(strip):
    first = strip.deliver(strip.pool(10, 7))
    lists = {
        "name,phone\nA,555\n": "suppression list",
        "address\n7 Main St\nthe blue house\n": "such as: the blue house",
        "number,street\n7,Main St\n14-Dec,Main St\n": "into a date, such as 14-Dec",
    }
    for content, cause in lists.items():
        strip.suppress(content)
        with pytest.raises(InputError, match=cause):
            strip.deliver(strip.pool(10, 7))
    (strip.project.root / "opt_outs.csv").unlink()
    with pytest.raises(InputError, match=r"suppression list.*opt_outs\.csv"):
        strip.deliver(strip.pool(10, 7))
    assert latest_delivery(strip.project, "east").name == first.name


def test_the_analyst_alone_learns_what_each_row_of_a_list_did(strip):
    pools = [strip.pool(10, 7), strip.pool(40, 9, street="Fern Avenue"), strip.pool(70, 11)]
    records = strip.records([*pools, strip.pool(100, 13)])
    strip.suppress("Address\n7 Main St\n9 Fen Ave\n\n13 Main St\n15 Elm Rd\nPO Box 3\n")
    delivery = strip.deliver(*pools, addresses=records)
    report = pd.read_csv(strip.project.root / "reports/east/suppression.csv", dtype=str).fillna("")
    assert report[["row", "result", "pools", "pool_ids"]].to_numpy().tolist() == [
        ["2", "matched", "1", "p10-100"],
        ["3", "nearly matched", "1", "p40-100"],
        ["5", "matched", "0", ""],
        ["6", "unmatched", "0", ""],
        ["7", "unmatched", "0", ""],
    ]
    assert report["matched_address"][1] == "9 Fern Avenue Redlands CA 92373"
    assert list(strip.latest()["number"]) == ["11"]
    assert "suppression.csv" not in str(delivery.manifest)

    strip.suppress("Address\n13 Main St\n15 Elm Rd\n")
    strip.deliver(*pools, addresses=records)
    [warning] = [gate for gate in latest_delivery(strip.project, "east").gates if not gate.passed]
    assert "opt_outs.csv matches nothing" in warning.message
