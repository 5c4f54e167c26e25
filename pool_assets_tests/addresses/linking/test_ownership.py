from dataclasses import replace

import pytest

from pool_assets_tests.addresses.linking.plans import Plan, address, building, parcel

LOTS = [
    parcel(0, 0, 20, 40, key="0171-053") | {"parcel_zone": "R1", "addressee": "Ames"},
    parcel(20, 0, 40, 40, key="lot-4f") | {"parcel_zone": "R2", "addressee": "Bell"},
    parcel(40, 0, 60, 40, key="0171-055") | {"parcel_zone": "C", "addressee": ""},
]
HOMES = [address(10, 5, 1, addressee=""), address(30, 5, 3, addressee="Cole")]
TOWN = Plan([(10, 30), (30, 30), (50, 30), (500, 0)], HOMES, LOTS)


@pytest.mark.parametrize("homes", [HOMES, []])
def test_a_pool_has_its_parcels_columns_with_or_without_an_address(homes):
    links = replace(TOWN, addresses=homes).link()

    assert list(links.parcel_key) == ["0171-053", "", "0171-055", ""]
    assert list(links.parcel_zone) == ["R1", "R2", "C", ""]


def test_the_addressee_is_the_addresss_or_else_the_parcels():
    assert list(TOWN.link().addressee) == ["Ames", "Cole", "", ""]
    assert "parcel_key" not in TOWN.only().link()


def test_another_address_changes_the_addressee_but_not_the_parcel():
    links = TOWN.link(choices={"p0": "3 Oak Street", "p1": "1 Oak Street"})

    assert list(links.parcel_zone[:2]) == ["R1", "R2"]
    assert list(links.addressee[:2]) == ["Cole", ""]


@pytest.mark.parametrize("evidence", [("parcels",), ("buildings",), ()])
def test_the_chosen_address_decides_whether_a_pool_is_shared(evidence):
    flats = [address(3 * n, 10, 5, address_id=f"flat {n}") for n in range(1, 5)]
    lots = [parcel(0, 0, 20, 40), parcel(20, 0, 60, 40)]
    houses = [building(1, 5, 15, 15), building(40, 5, 52, 15)]
    plan = Plan([(8, 22), (46, 22)], [*flats, address(46, 10, 7)], lots, houses).only(*evidence)

    def types(**choices):
        return list(plan.link(choices=choices).property_type)

    assert types() == types(p0="flat 1") == types(p0="flat 4") == ["shared", "home"]
    assert types(p0="7 Oak Street", p1="flat 2") == ["home", "shared"]
