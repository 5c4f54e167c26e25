from dataclasses import replace

import numpy as np
import pytest
import shapely

from pool_assets.addresses.linking import address_gaps
from pool_assets_tests.addresses.linking.plans import Plan, address, building, parcel, suburb

EVIDENCE = [("parcels",), ("buildings", "streets"), ("buildings",), ("streets",), ()]


def rear_neighbours(lots_a_side):
    """The pool is 18 m behind its own address and 9 m from the address over the back fence."""
    plan = Plan([(0, 18)], [])
    for lot in range(-lots_a_side, lots_a_side + 1):
        x = 20 * lot
        plan.addresses.extend(
            [address(x, 0, 20 + 2 * lot), address(x, 27, 21 + 2 * lot, "Elm Way")]
        )
        plan.parcels.extend([parcel(x - 10, -8, x + 10, 22), parcel(x - 10, 22, x + 10, 45)])
    return plan


@pytest.mark.parametrize("lots_a_side", [0, 1, 4])
def test_a_pool_nearer_the_rear_neighbour_is_its_own_lots_or_doubtful(lots_a_side):
    plan = rear_neighbours(lots_a_side)
    with_parcels, alone = plan.link().iloc[0], plan.only().link().iloc[0]

    assert (with_parcels.address_id, with_parcels.link_status) == ("20 Oak Street", "linked")
    assert with_parcels.link_distance_m == 18
    assert alone.link_status == "doubtful"
    assert alone.link_confidence < 0.7
    assert {alone.address_id, alone.runner_up_id} == {"20 Oak Street", "21 Elm Way"}


@pytest.mark.parametrize(
    ("evidence", "on_roofs"),
    [*((each, True) for each in EVIDENCE), *((each, False) for each in EVIDENCE[:-1])],
)
def test_pools_in_a_block_with_no_addresses_get_none(evidence, on_roofs):
    plan = suburb(on_roofs=on_roofs, unaddressed=[1]).only(*evidence)
    links = plan.link()
    in_gap = np.array(plan.owners) == ""

    assert set(links.link_status[in_gap]) == {"no_address"}
    assert set(links.number[in_gap]) == {""}
    assert (links.address_id == plan.owners)[~in_gap].mean() >= 0.85
    gaps = address_gaps(links, plan.layers())
    assert gaps.pools.sum() == in_gap.sum()
    assert shapely.contains(gaps.union_all(), links.geometry.to_numpy()[in_gap]).all()


def test_gate_points_alone_hold_back_most_pools_of_a_block_with_no_addresses():
    # Nothing but the other pools shows which side of a line of gates its lots are on.
    plans = [suburb(seed, unaddressed=[1]).only() for seed in range(6)]
    in_gap = [plan.link().link_status[np.array(plan.owners) == ""] for plan in plans]

    assert (np.concatenate(in_gap) == "linked").mean() < 0.25


@pytest.mark.parametrize("evidence", [("parcels",), ()])
def test_the_same_text_far_apart_is_two_households(evidence):
    homes = [address(x, 0, 12, address_id=f"at {x}") for x in (0, 600)]
    lots = [parcel(x - 10, -10, x + 10, 25) for x in (0, 600)]
    links = Plan([(0, 10), (600, 10)], homes, lots).only(*evidence).link()

    assert list(links.address_id) == ["at 0", "at 600"]
    assert list(links.property_type) == ["home", "home"]


RING = 20 * np.exp(2j * np.pi * np.arange(24) / 24)
FLATS = {
    "on one point": [address(0, 15, 5, unit=str(n), address_id=str(n)) for n in range(12)],
    "one number": [address(z.real, z.imag, 5, address_id=str(z)) for z in RING[::3]],
    "own numbers": [address(z.real, z.imag, n + 1) for n, z in enumerate(RING)],
}


@pytest.mark.parametrize("flats", FLATS)
@pytest.mark.parametrize("evidence", [("parcels",), ("buildings",), ()])
def test_a_pool_amid_flats_is_shared(flats, evidence):
    blocks = [building(-25, 10, 25, 25), building(-25, -25, 25, -10)]
    plan = Plan([(1, 2)], FLATS[flats], [parcel(-30, -30, 30, 30)], blocks)

    assert plan.only(*evidence).link().property_type[0] == "shared"


@pytest.mark.parametrize(
    "school",
    [
        {"parcels": [parcel(-40, -40, 40, 40, use="Public School")]},
        {"buildings": [building(-15, 10, 15, 25, use="school")]},
        {"buildings": [building(-35, 10, 35, 35)]},
        {"addresses": [address(0, 20, 1, use="Educational")]},
        {
            "parcels": [parcel(-40, -40, 40, 40)],
            "buildings": [building(0, 9, 20, 30, use="school")],
        },
    ],
)
def test_a_schools_pool_is_not_a_home(school):
    plan = replace(Plan([(0, 0)], [address(0, 20, 1)]), **school)

    assert plan.link().property_type[0] == "non_residential"
