from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking import (
    address_gaps,
    corrections,
    link_pools,
    nearby,
    plain_cases,
    rectangles,
    scene_builder,
)
from pool_assets.addresses.linking.ranker import STAGES, Ranker, shipped_ranker
from pool_assets.project.errors import FormatVersionError, InputError
from pool_assets.project.settings.linking import LinkingSettings
from pool_assets_tests.addresses.linking.plans import (
    OUTLINE,
    POINT,
    Plan,
    address,
    building,
    street,
    suburb,
)

plans = st.builds(
    lambda seed, on_roofs, evidence, shape: replace(
        suburb(seed, on_roofs=on_roofs, blocks=2, lots=5).only(*evidence), pool_shape=shape
    ),
    st.integers(0, 1000),
    st.booleans(),
    st.sets(st.sampled_from(["parcels", "buildings", "streets"])),
    st.sampled_from([POINT, OUTLINE]),
)
few = settings(max_examples=12)


def assert_same_links(first, second, tolerance):
    assert list(first.address_id) == list(second.address_id)
    assert np.allclose(first.link_confidence, second.link_confidence, atol=tolerance)


@few
@given(plans, st.integers(0, 1000))
def test_the_order_of_rows_does_not_matter(plan, seed):
    random = Random(seed)
    layers = ("addresses", "parcels", "buildings", "streets")
    shuffled = {name: random.sample(rows := getattr(plan, name), len(rows)) for name in layers}
    backwards = replace(plan, pools=plan.pools[::-1], **shuffled).link()

    assert_same_links(plan.link(), backwards[::-1], 0.002)


@few
@given(plans, st.integers(-179, 179), st.integers(-70, 70), st.integers(0, 7), st.booleans())
def test_moving_turning_and_mirroring_the_map_does_not_matter(plan, lon, lat, turns, is_mirrored):
    moved = replace(plan, origin=(lon, lat), turn_degrees=47 * turns, is_mirrored=is_mirrored)

    assert_same_links(plan.link(), moved.link(), 0.02)


@few
@given(plans, st.floats(0.3, 1))
def test_confidences_are_chances_and_decide_the_status(plan, least):
    links, unfiltered = (
        plan.link(settings=LinkingSettings(min_confidence=each, min_confidence_points_alone=each))
        for each in (least, 0)
    )
    is_linked = links.link_status == "linked"

    assert (links.link_confidence + links.runner_up_confidence).between(0, 1.001).all()
    assert (links.runner_up_id != links.address_id).all()
    assert (links.link_confidence[is_linked] >= least).all()
    assert is_linked.equals(links.review_reason == "")
    assert unfiltered.link_status.eq("linked").equals(links.address_id != "")


def test_an_outline_counts_and_an_upright_box_is_a_point():
    plan = suburb(blocks=1).only()
    as_points, as_outlines = plan.link(), replace(plan, pool_shape=OUTLINE).link()
    given_apart = plan.link(outlines=replace(plan, pool_shape=OUTLINE).pool_frame().geometry)

    assert_same_links(replace(plan, pool_shape=OUTLINE.envelope).link(), as_points, 0.002)
    assert_same_links(given_apart, as_outlines, 0.002)
    assert not np.allclose(as_points.link_confidence, as_outlines.link_confidence, atol=0.002)


@given(st.floats(7, 14), st.floats(2.5, 3.5), st.floats(0, 180), st.booleans())
def test_an_outline_traced_from_pixels_gives_the_pools_direction(length_m, width_m, degrees, flip):
    pool = shapely.box(-length_m / 2, -width_m / 2, length_m / 2, width_m / 2)
    corners = shapely.get_coordinates(affinity.rotate(pool, degrees).segmentize(0.1).exterior)
    traced = shapely.Polygon(0.3 * np.round(corners / 0.3)[:: -1 if flip else 1] + 4e5)
    found = rectangles.of_pools(np.zeros(1, complex), np.array([traced]))

    assert abs((found.axis[0] * np.exp(-1j * np.radians(degrees))).imag) < 0.1
    assert abs(2 * found.half_size_m[0] - complex(length_m, width_m)) < 0.6


def test_an_annex_gives_way_to_its_main_house():
    homes = [address(0, 0, 430), address(0, 24, "430 1/2"), address(20, 0, 434)]
    link = Plan([(0, 18)], homes).link().iloc[0]

    assert (link.number, link.runner_up_id) == ("430", "434 Oak Street")


def test_a_pool_follows_its_house_rather_than_the_nearest_address():
    plan = Plan([(1, 28)], [])
    for x in range(-40, 41, 20):
        plan.addresses.extend([address(x, 4, 9 + x // 10), address(x, 41, 20 + x // 10, "Elm Way")])
        plan.buildings.extend([building(x - 6, 0, x + 6, 24), building(x - 6, 38, x + 6, 48)])
    link = plan.link().iloc[0]

    assert (link.number, link.link_method) == ("9", "buildings")


def test_a_pool_between_two_lone_houses_goes_to_review_with_both():
    homes = [address(0, 0, 1), address(16, 20, 3)]
    houses = [building(-6, -5, 6, 18), building(12, 14, 24, 26)]
    link = Plan([(1, 23)], homes, buildings=houses).link().iloc[0]

    assert link.link_status == "doubtful"
    assert {link.address_id, link.runner_up_id} == {"1 Oak Street", "3 Oak Street"}


def test_a_garage_behind_a_house_is_not_taken_for_a_house_with_no_address():
    plan = Plan([(1, 34)], [], streets=[street((-99, y), (99, y)) for y in (-8, 128)])
    for x in range(-72, 73, 18):
        for front, way, name in ((0, 1, "Oak Street"), (120, -1, "Elm Way")):
            plan.addresses.append(address(x, front + 15 * way, 100 + x // 9, name))
            plan.buildings.append(building(x - 6, front + 7 * way, x + 6, front + 23 * way))
            plan.buildings.append(building(x - 7, front + 40 * way, x + 2, front + 50 * way))
    link = plan.link().iloc[0]

    assert (link.address_id, link.link_status) == ("100 Oak Street", "linked")


def test_a_street_parts_a_pool_from_an_address_but_a_drive_does_not():
    def number_with(kind):
        homes = [address(0, -19, 1), address(0, 22, 2)]
        return (
            Plan([(0, 0)], homes, streets=[street((-99, -9), (99, -9), kind=kind)]).link().number[0]
        )

    assert (number_with("residential"), number_with("service")) == ("2", "1")


@pytest.mark.parametrize("seed", range(3))
def test_settling_plain_cases_first_gives_the_links_of_a_full_ranking(monkeypatch, seed):
    plan = suburb(seed, on_roofs=True, unaddressed=[2]).only("buildings", "streets")
    plan = replace(plan, addresses=[a for n, a in enumerate(plan.addresses) if n % 9])
    quick = plan.link()
    monkeypatch.setattr(plain_cases, "ROOF_SHARE", 2)
    full = plan.link()

    linked = full.link_status == "linked"
    assert linked.sum() > 5
    assert not quick.link_confidence.equals(full.link_confidence)
    assert quick.address_id[quick.link_status == "linked"].equals(full.address_id[linked])


def test_a_pool_by_the_wall_of_one_house_is_trusted_more_than_the_ranker_would(monkeypatch):
    plan = suburb(on_roofs=True).only("buildings")
    houses = [each["geometry"] for each in plan.buildings]
    beside = np.random.default_rng(0).uniform((9, -8), (13, 8), (len(houses), 2))
    plan = replace(plan, pools=(shapely.get_coordinates(shapely.centroid(houses)) + beside)[::2])
    trusted = plan.link()
    monkeypatch.setattr(corrections, "trust_nearest_house", lambda chance, _: chance)
    ranked = plan.link()

    gain = trusted.link_confidence - ranked.link_confidence
    nearest = shapely.STRtree(houses).nearest(shapely.points(plan.pools))
    is_nearest = ranked.address_id == [plan.addresses[row]["address_id"] for row in nearest]
    assert trusted.address_id.equals(ranked.address_id)
    assert gain[is_nearest].max() > 0.05
    assert (gain[~is_nearest] == 0).all()
    assert (gain >= 0).all()
    assert (trusted.link_confidence[gain > 0] <= 0.9).all()


@pytest.mark.parametrize(
    ("other", "status"), [((20, -4, 28, 4), "linked"), ((20, -6, 36, 6), "doubtful")]
)
def test_a_pool_house_is_no_rival_to_the_house_by_a_pool_but_another_house_is(
    monkeypatch, other, status
):
    monkeypatch.setattr(nearby, "chances", lambda _: np.array([[0.4, *[0] * 9, 0.6]]))
    houses = [building(-9, -6, 9, 6), building(*other)]
    plan = Plan([(14, 0)], [address(0, 0, 1)], [], houses, [street((-99, -15), (99, -15))])

    assert plan.link().link_status[0] == status


def test_batches_agree_with_the_whole(monkeypatch):
    plan = suburb(blocks=8).only("buildings")
    whole = plan.link()
    monkeypatch.setattr(scene_builder, "POOLS_A_BATCH", 20)

    assert_same_links(whole, plan.link(), 0.01)


def test_towns_on_two_continents_link_as_each_does_alone():
    towns = [replace(suburb(blocks=1).only(), origin=spot) for spot in ((-117, 34), (151, -34))]
    pools = pd.concat([town.pool_frame() for town in towns])
    addresses = pd.concat([town.layers().addresses for town in towns])
    links = link_pools(pools, AddressLayers(addresses))

    assert_same_links(links, pd.concat([town.link() for town in towns]), 0.002)
    assert links.link_distance_m.max() < 60


def test_a_pool_far_from_everything_has_no_address():
    links = Plan([(300, 0), (5000, 0)], [address(0, 0, 1), address(20, 0, 3)]).link()

    assert set(links.link_status) == {"no_address"}
    assert links.address_lon.isna().all()


def test_a_reviewers_choices_stand():
    plan = suburb(blocks=1)
    other = plan.owners[-1]
    links = plan.link(choices={"p0": other, "p1": "", "p2": "gone", "elsewhere": other})

    assert list(links.address_id[:4]) == [other, "", *plan.owners[2:4]]
    assert list(links.link_status[:4]) == ["linked", "no_address", "doubtful", "linked"]
    assert list(links.link_method[:2]) == ["reviewer", "reviewer"]
    assert links.runner_up_id[0] == plan.owners[0]


def test_no_pools_and_no_addresses_give_the_same_columns():
    plan = suburb(blocks=1)
    whole = plan.link()
    no_pools = link_pools(plan.pool_frame()[:0], plan.layers())
    no_addresses = replace(plan, addresses=[]).link()

    assert no_pools.dtypes.equals(whole.dtypes)
    assert no_addresses.dtypes[whole.columns].equals(whole.dtypes)
    assert set(no_addresses.link_status) == {"no_address"}
    assert address_gaps(no_pools, plan.layers()).empty
    assert address_gaps(whole, plan.layers()).empty


def test_houses_far_from_any_address_are_a_gap_even_without_pools():
    plan = suburb(unaddressed=[1, 2]).only("buildings")
    plan = replace(plan, pools=plan.pools[:2])
    gaps = address_gaps(plan.link(), plan.layers())

    assert gaps.pools.sum() == 0
    assert gaps.houses.sum() == 24


def test_a_ranker_from_a_later_release_is_refused(tmp_path):
    np.savez(tmp_path / "ranker.npz", format_version=99)

    with pytest.raises(FormatVersionError):
        Ranker.load(tmp_path / "ranker.npz")


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda names: names[::-1], "their order"), (lambda names: [*names[1:], "colour"], "colour")],
)
def test_a_ranker_fitted_to_other_features_is_refused(change, cause):
    names = np.array(change(shipped_ranker().arrays["second.features"]))
    ranker = Ranker({**shipped_ranker().arrays, "second.features": names})

    with pytest.raises(InputError, match=cause):
        suburb(blocks=1, lots=2).only().link(ranker=ranker)


def test_no_two_features_of_a_stage_share_a_name():
    stages = (shipped_ranker().arrays[f"{stage}.features"] for stage in STAGES)
    assert all(len(set(names)) == len(names) for names in stages)
