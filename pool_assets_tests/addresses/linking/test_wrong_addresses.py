from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_assets_tests.addresses.linking.plans import Plan, address, parcel, suburb

CROSS_STREET = "The house number fits the cross street, not its own."


@pytest.mark.parametrize("evidence", [("buildings", "streets"), ("buildings",), ()])
@pytest.mark.parametrize("on_roofs", [False, True])
def test_a_pool_whose_own_address_is_missing_is_seldom_given_a_neighbours(evidence, on_roofs):
    plan = suburb(on_roofs=on_roofs, blocks=12, lots=16).only(*evidence)
    lost = set(plan.owners[::4])
    kept = [record for record in plan.addresses if record["address_id"] not in lost]
    is_linked = replace(plan, addresses=kept).link().link_status == "linked"
    is_lost = np.isin(plan.owners, list(lost))

    assert is_linked[is_lost].mean() < 0.05
    assert is_linked[~is_lost].mean() > (0.95 if evidence or on_roofs else 0.6)


def corner(oak_start, elm_start, step, *filings):
    """For each filing, a corner lot from which Oak Street runs east and Elm Way runs north."""
    plan = Plan([], [])
    for x, filed_as in zip(range(0, 9000, 1000), filings, strict=False):
        plan.pools.append((x, 12))
        plan.parcels.append(parcel(x - 10, -8, x + 10, 25))
        plan.addresses.append(address(x, 0, *filed_as))
        for n in range(1, 6):
            plan.addresses.append(address(x + 20 * n, 0, oak_start + step * n))
            plan.addresses.append(address(x, 20 + 20 * n, elm_start + step * n, "Elm Way"))
    return plan


@settings(max_examples=8)
@given(st.integers(1, 900), st.integers(200, 2000), st.sampled_from([2, 4, 6]), st.booleans())
def test_a_number_of_the_cross_street_goes_to_review(low, more, step, oak_is_low):
    oak, elm = (low, low + more) if oak_is_low else (low + more, low)
    plan = corner(oak, elm, step, (oak, "Elm Way"), (oak, "Oak Street"), (elm, "Elm Way"))

    assert list(plan.link().review_reason) == [CROSS_STREET, "", ""]


def test_the_first_number_of_a_new_hundred_fits_its_own_street():
    assert corner(800, 730, 4, (800, "Elm Way")).link().link_status[0] == "linked"


def test_a_reviewer_can_confirm_a_number_that_fits_the_cross_street():
    plan = corner(1201, 41, 2, (1201, "Elm Way"))

    assert plan.link().link_status[0] == "doubtful"
    assert plan.link(choices={"p0": "1201 Elm Way"}).link_status[0] == "linked"
