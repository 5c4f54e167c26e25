import geopandas as gpd
import pandas as pd
import pytest

from pool_assets_tests.addresses.linking.plans import suburb


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")


@pytest.fixture
def plan(tmp_path):
    plan = suburb(unaddressed=[2])
    layers = plan.layers()
    layers.addresses[["number", "street", "geometry"]].to_file(tmp_path / "homes.geojson")
    layers.parcels[["geometry"]].to_file(tmp_path / "lots.gpkg")
    pools = plan.pool_frame().to_crs(32611)
    pools.set_geometry(pools.buffer(2)).to_file(tmp_path / "pools.shp")
    return plan


def test_link_writes_one_row_a_pool_in_order(cli, plan, tmp_path):
    result = cli(
        *("link", tmp_path / "pools.shp", "--addresses", tmp_path / "homes.geojson"),
        *("--parcels", tmp_path / "lots.gpkg", "--gaps", tmp_path / "gaps.gpkg"),
        *("-o", tmp_path / "links.csv"),
    )
    links = read(tmp_path / "links.csv")

    assert list((links.number + " " + links.street).str.strip()) == plan.owners
    assert f"{plan.owners.count('')} with no address" in result.output
    assert gpd.read_file(tmp_path / "gaps.gpkg").pools.sum() == plan.owners.count("")


def test_link_needs_addresses(cli, plan, tmp_path):
    for sources in ([], ["--buildings", tmp_path / "lots.gpkg"]):
        result = cli("link", tmp_path / "pools.shp", *sources, "-o", tmp_path / "links.csv")

        assert result.exit_code != 0
        assert "--addresses" in result.output
        assert not (tmp_path / "links.csv").exists()


def test_link_never_writes_over_an_input(cli, plan, tmp_path):
    homes = tmp_path / "homes.geojson"
    before = homes.read_bytes()
    result = cli("link", tmp_path / "pools.shp", "--addresses", homes, "-o", homes)

    assert result.exit_code != 0
    assert homes.read_bytes() == before
    both = ("-o", tmp_path / "x.gpkg", "--gaps", tmp_path / "x.gpkg")
    assert "two outputs" in cli("link", tmp_path / "pools.shp", "--addresses", homes, *both).output


def test_link_finds_the_right_parcel_in_a_real_town(cli, real_data, tmp_path):
    town = real_data / "san_roman" / "town.gpkg"
    cli("link", town, "--addresses", town, "--parcels", town, "-o", tmp_path / "links.csv")
    links, key = read(tmp_path / "links.csv"), gpd.read_file(town, layer="addresses")
    links = links[links.true_parcel_id.isin(key.true_parcel_id)]
    parts = ["true_parcel_id", "number", "street"]

    assert len(links.merge(key[parts].drop_duplicates())) / len(links) >= 0.995


def test_a_citys_parcels_are_enough_and_need_no_mapping(cli, real_data, tmp_path):
    town, output = real_data / "cambridge" / "town.gpkg", tmp_path / "links.csv"
    result = cli("link", town, "--parcels", town, "--parcel-column", "UseCode", "-o", output)
    links = read(output).query("link_status == 'linked' and true_address != ''")

    assert "Mailed as: " in result.output
    assert len(links) > 55
    assert (links.parcel_key == links.true_parcel_id).mean() > 0.97
    assert (links.number + " " + links.street == links.true_address).mean() > 0.97
    assert "101" in set(links.parcel_UseCode)


def test_link_gives_most_redlands_pools_an_address_from_points_alone(cli, real_data, tmp_path):
    folder = real_data / "redlands"
    pools, addresses = folder / "north_pools.geojson", folder / "addresses.csv"
    cli("link", pools, "--addresses", addresses, "-o", tmp_path / "links.csv")
    links = read(tmp_path / "links.csv")
    linked = links[links.link_status == "linked"]

    assert (links.link_status != "no_address").mean() > 0.8
    # Many houses here have no point, and a pool that may be one of theirs goes to review.
    assert len(linked) > 0.5 * len(links)
    assert linked.link_distance_m.astype(float).quantile(0.95) < 40
    assert 10 < (links.property_type == "shared").sum() < 50
    assert (links.link_status == "no_address").sum() > 40
