import geopandas as gpd
import pandas as pd
import pytest
from shapely import Point

from pool_assets.imagery import open_imagery
from pool_assets.outlines.near_pools import buildings_near
from pool_assets.outlines.windows import Ground
from pool_assets.pipeline import stages
from pool_assets_tests.outlines.scenes import placed, write_picture
from pool_assets_tests.outlines.test_footprints import BUILDINGS, PIXEL_M, flawless, painted
from pool_assets_tests.pipeline.towns import add_town

HERE, THERE = Point(55, 30), Point(3055, 30)
AREAS_M2 = [168] * 3 + [7200]


@pytest.fixture
def hamlets(tmp_path):
    for east_m in (0, 3000):
        write_picture(tmp_path / f"{east_m}.tif", painted(BUILDINGS), PIXEL_M, east_m)
    return tmp_path


@pytest.fixture
def windows_read(monkeypatch):
    windows, read = [], Ground.read

    def recorded(self, window, **options):
        windows.append(window)
        return read(self, window, **options)

    monkeypatch.setattr(Ground, "read", recorded)
    return windows


def near(folder, pools, **options):
    return buildings_near(open_imagery(str(folder)), placed(pools), flawless(), **options)


def test_only_the_ground_round_a_pool_is_looked_at(hamlets, windows_read):
    found, _ = near(hamlets, [HERE])
    assert sorted(found["area_m2"]) == pytest.approx(AREAS_M2, rel=0.06)
    assert len(windows_read) <= 4
    assert len(near(hamlets, [Point(150, 150)])[0]) == 1


def test_no_pools_or_pools_off_the_imagery_cost_nothing(hamlets, windows_read):
    for pools in ([], [Point(1500, 30)]):
        assert near(hamlets, pools)[0].empty
    assert not windows_read


def test_a_new_pool_costs_only_its_own_ground_and_gives_what_a_fresh_start_would(
    hamlets, windows_read, tmp_path_factory
):
    stored = tmp_path_factory.mktemp("stored") / "windows.parquet"
    near(hamlets, [HERE])[1].to_parquet(stored)
    found, _ = near(hamlets, [HERE, THERE], earlier=pd.read_parquet(stored))
    assert len(windows_read) == len(set(windows_read))
    assert len(found) == 8 and found.equals(near(hamlets, [HERE, THERE])[0])


def test_changed_imagery_is_looked_at_again(hamlets):
    _, earlier = near(hamlets, [HERE])
    write_picture(hamlets / "0.tif", painted(BUILDINGS[:1]), PIXEL_M)
    assert len(near(hamlets, [HERE], earlier=earlier)[0]) == 1


def test_unreadable_ground_spoils_no_other_and_is_not_remembered(hamlets):
    whole = near(hamlets, [HERE, THERE])[1]
    path = hamlets / "3000.tif"
    path.write_bytes(path.read_bytes()[:300_000])
    found, windows = near(hamlets, [HERE, THERE])
    assert len(found) >= 4 and len(windows) < len(whole)


def test_address_points_alone_link_with_footprints_unless_told_not_to(
    project, small_town, windows_read
):
    add_town(project, small_town, parcels=None)
    links = stages.geocoded_addresses(project, "town").read("links")
    addressed = gpd.read_file(small_town.truth)["number"].fillna("") != ""
    assert (links["link_method"] == "buildings").sum() > 0.9 * addressed.sum() > 10

    windows_read.clear()
    with project.settings_file.open("a") as file:
        file.write("\n[detector]\nthreshold = 0.9\n")
    assert not stages.nearby_outlines(project, "town").reused
    assert not windows_read

    with project.settings_file.open("a") as file:
        file.write("\n[outlines]\nbuildings = false\n")
    links = stages.geocoded_addresses(project, "town").read("links")
    assert set(links["link_method"]) <= {"points", "none"}


def test_an_area_with_parcels_needs_no_footprints(project, small_town):
    add_town(project, small_town)
    assert not stages.nearby_outlines(project, "town").has("outlines")
