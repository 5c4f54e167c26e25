from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from pool_assets.addresses.linking.property_types import classify_uses
from pool_assets_tests.addresses.linking.plans import Plan, address, building, parcel, suburb

PAIR = [parcel(0, 0, 20, 40, key="A"), parcel(20, 0, 40, 40, key="B")]
POOLS = [(10, 30), (30, 30)]


def test_gates_just_outside_their_lots_are_snapped():
    plan = suburb().only("parcels")
    links = plan.link()

    assert list(links.address_id) == plan.owners
    assert set(zip(links.link_method, links.link_status, strict=True)) == {
        ("parcel_snapped", "linked")
    }


def test_addresses_in_the_road_parcel_are_snapped():
    gates = [address(10, -5, 1), address(30, -5, 3)]
    links = Plan(POOLS, gates, [*PAIR, parcel(-400, -10, 400, 0)]).link()

    assert list(links.number) == ["1", "3"]
    assert set(links.link_status) == {"linked"}


def test_a_gate_over_the_line_goes_to_the_lot_that_has_no_other():
    links = Plan(POOLS, [address(20.2, 0.1, 1), address(30, 0, 3)], PAIR).link()

    assert list(links.number) == ["1", "3"]


def test_a_lot_without_an_address_does_not_take_its_neighbours():
    links = Plan(POOLS, [address(24, 10, 3)], PAIR).link()

    assert list(links.link_status) == ["no_address", "linked"]
    assert links.review_reason[0] == "The pool's parcel has no address."
    assert links.runner_up_address[0] == "3 Oak Street"


def test_a_key_outranks_the_position():
    swapped = [address(30, 5, 1, parcel_key="A"), address(10, 5, 3, parcel_key="B")]
    links = Plan(POOLS, swapped, PAIR).link()

    assert list(links.number) == ["1", "3"]
    assert set(links.link_method) == {"parcel_key"}


def test_a_key_that_every_parcel_has_is_no_key():
    plan = suburb(lots=10).only("parcels")
    for row in (*plan.parcels, *plan.addresses):
        row["parcel_key"] = "0"

    assert list(plan.link().address_id) == plan.owners


def test_a_pool_on_the_lot_line_is_doubtful():
    link = Plan([(19.8, 30)], [address(10, 5, 1), address(30, 5, 3)], PAIR).link().iloc[0]

    assert (link.number, link.link_status) == ("1", "doubtful")
    assert link.runner_up_address == "3 Oak Street"
    assert link.link_confidence + link.runner_up_confidence == pytest.approx(1, abs=0.01)


def test_the_main_house_is_preferred_to_a_nearer_annex():
    link = Plan([(10, 30)], [address(10, 36, "1 1/2"), address(10, 5, 1)], PAIR).link().iloc[0]

    assert (link.number, link.property_type, link.link_status) == ("1", "home", "linked")


def test_parcels_stacked_on_one_outline_are_one_shared_lot():
    lots = [parcel(0, 0, 40, 40, key=str(n)) for n in range(6)]
    flats = [address(5, 5, n + 1, parcel_key=str(n)) for n in range(6)]
    link = Plan([(20, 20)], flats, lots).link().iloc[0]

    assert (link.property_type, link.link_confidence) == ("shared", 1)


def test_a_lot_outranks_the_estate_parcel_under_it():
    homes = [address(10, 5, 1), address(30, 5, 3), address(90, 90, 99)]
    links = Plan(POOLS, homes, [parcel(-50, -50, 100, 100), *PAIR]).link()

    assert list(links.number) == ["1", "3"]
    assert set(links.link_status) == {"linked"}


def test_grounds_that_wind_among_homes_are_shared():
    homes = [parcel(x, y, x + 25, y + 25) for x in range(0, 150, 30) for y in range(0, 150, 30)]
    plots = shapely.union_all([home["geometry"] for home in homes[1:]])
    grounds = parcel(0, 0, 150, 150) | {"geometry": shapely.box(-5, -5, 150, 150) - plots}
    link = Plan([(12, 12)], [address(0, 0, 1)], [grounds, *homes[1:]]).link().iloc[0]

    assert (link.number, link.property_type) == ("1", "shared")


def test_pools_beyond_the_parcels_use_the_next_evidence():
    plan = suburb(on_roofs=True)
    plan = replace(plan, parcels=plan.parcels[:16])
    links = plan.link()

    on_parcels = np.array(plan.pools)[:, 1] < 80
    assert list(links.link_method) == list(np.where(on_parcels, "parcel", "buildings_streets"))
    assert list(links.address_id) == plan.owners


def test_a_parcel_since_divided_into_homes_is_passed_over():
    plan = replace(suburb(on_roofs=True, blocks=1), parcels=[parcel(-5, -5, 200, 90)])
    links = plan.link()

    assert list(links.address_id) == plan.owners
    assert set(links.property_type) == {"home"}


def test_a_garage_filed_as_industrial_leaves_a_home_a_home():
    plan = Plan(POOLS[:1], [address(10, 5, 1)], PAIR, [building(2, 2, 12, 12, use="industrial")])

    assert plan.link().property_type[0] == "home"


def test_uses_are_read_in_any_spelling():
    uses = {
        "SINGLE FAMILY RESIDENCE": "home",
        "1_residential": "home",
        "Townhouse": "home",
        "Duplex": "home",
        "Multi-Family Residential": "shared",
        "apartments": "shared",
        "Mobile Home Park": "shared",
        "Résidence collective": "shared",
        "Non-Residential": "non_residential",
        "3_publicServices": "non_residential",
        "Sports complex": "non_residential",
        "warehouse": "non_residential",
        "yes": "",
        "": "",
    }
    assert list(classify_uses(pd.Series(list(uses)))) == list(uses.values())
