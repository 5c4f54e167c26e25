"""The report's search, in Chromium, on one delivery that all the queries share."""

import pytest

HOMES = [
    ("1510", "Robinhood Lane", {"postcode": ""}),
    ("151", "Robinhood Lane", {}),
    ("7", "Clifton Court", {}),
    ("7", "Clifton Avenue", {"city": "Hartford", "region": "CT"}),
    ("4", "4th Street", {}),
    ("104", "4th Street", {}),
    ("9", "Twenty-First Ave", {}),
    ("20", "W Home Place", {}),
    ("20", "E Home Place", {}),
    ("30", "Redlands Boulevard", {}),
    ("31", "Sunset Blvd", {"parcel_key": "0171-042-09"}),
    ("12B", "McKinley Dr", {}),
    ("40", "St. Mary's Park Vw", {"unit": "4"}),
    ("50", "State Route 38", {}),
    ("60", "County Road 12", {}),
    ("70", "California Street", {"city": "", "region": "", "postcode": ""}),
]
ROBINHOOD = ["151 Robinhood Lane", "1510 Robinhood Lane"]
FOURTH = ["4 4th Street", "104 4th Street"]
EXACT = {
    "Robinhood Ln": ROBINHOOD,
    "robin hood la": ROBINHOOD,
    "151 Robinhood": ROBINHOOD[:1],
    "151 Robinhood Ln., Redlands, California 92373-1234": ROBINHOOD[:1],
    "1510 Robinhood Ln, Redlands, CA 92373": ROBINHOOD[1:],
    "Clifton Ct": ["7 Clifton Court"],
    "Hartford, CT": ["7 Clifton Avenue"],
    "Fourth Street": FOURTH,
    "4 fourth st": FOURTH[:1],
    "104 4 St": FOURTH[1:],
    "21st Avenue": ["9 Twenty-First Ave"],
    "West Home Place": ["20 W Home Place"],
    "20 E. Home Pl": ["20 E Home Place"],
    "Redlands Blvd": ["30 Redlands Boulevard"],
    "California": ["70 California Street"],
    "12-b Mc Kinley Drive": ["12B McKinley Dr"],
    "40 Saint Marys Parkview, Apt #4": ["40 St. Mary's Park Vw 4"],
    "0171-042-09": ["31 Sunset Blvd"],
    "17104209": ["31 Sunset Blvd"],
    "Hwy 38": ["50 State Route 38"],
    "SR 38": ["50 State Route 38"],
    "60 CR 12": ["60 County Road 12"],
}
CLOSEST = {
    "Pat Example, 1510 N Robinhood Ln Apt 151, Redlands CA 92373, USA": ROBINHOOD[1:],
    "70 California St, Redlands, CA 92373": ["70 California Street"],
    "20 West Home Place, Redlands, CA 92374": ["20 W Home Place"],
    "Robinhod Lane": ROBINHOOD,
}
ABSENT = ["15 Robinhood Ln", "30 Oak St, Redlands, CA 92373", "Fifth Street", "constructor"]
SEARCH = """text => {
    const [box, rows] = ["#search", "#rows"].map(part => document.querySelector(part));
    Object.assign(box, {value: text}).dispatchEvent(new Event("input"));
    const found = [...rows.querySelectorAll("b")].map(address => address.textContent);
    return [found, document.querySelector("#inexact").hidden];
}"""


@pytest.fixture
def search(strip, page):
    strip.configure(delivery="pictures = false")
    pools = [
        strip.pool(20 + 40 * n, number, street=street, address_id=f"a{n}", **parts)
        for n, (number, street, parts) in enumerate(HOMES)
    ]
    page.goto((strip.deliver(*pools).folder / "report.html").as_uri())
    return lambda text: page.evaluate(SEARCH, text)


def test_case_53_addresses_are_found_as_people_type_them(search):
    expected = {text: [found, True] for text, found in EXACT.items()}
    expected |= {text: [found, False] for text, found in CLOSEST.items()}
    expected |= {text: [[], True] for text in ABSENT}
    assert {text: search(text) for text in expected} == expected

    pasted = "151 Robinhood Lane, Redlands, CA 92373"
    lost = [end for end in range(1, len(pasted)) if ROBINHOOD[0] not in search(pasted[:end])[0]]
    assert not lost, "the home stays in the list while its address is typed"
