from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_assets.addresses.linking import link_pools
from pool_assets.addresses.linking.plane import as_columns
from pool_assets.addresses.linking.ranker import Ranker
from pool_assets.addresses.linking.training.layouts import neighbourhood
from pool_assets_tests.addresses.linking.plans import suburb


@settings(max_examples=4)
@given(st.integers(0, 10_000))
def test_the_parcels_of_a_generated_town_give_its_answer_key(seed):
    town = neighbourhood(np.random.default_rng(seed))
    town = replace(town, addresses=town.addresses.assign(place=town.addresses["middle"]))
    links = link_pools(*town.inputs("parcels"))
    linked = links[links.link_status == "linked"]

    lots = town.addresses["lot"][linked.address_id.astype(int)].to_numpy()
    assert len(linked) > len(links) / 2
    assert (lots == town.pools["lot"][linked.index]).mean() > 0.97


def test_the_command_fits_a_ranker_that_links(tmp_path):
    pytest.importorskip("torch")
    from pool_assets.addresses.linking.training.__main__ import main

    town = neighbourhood(np.random.default_rng(3))
    points = shapely.points(as_columns(town.addresses["place"].to_numpy()))
    layers = {
        "parcels": {"geometry": town.lots["shape"], "parcel_id": town.lots.index},
        "buildings": {"geometry": town.buildings["shape"], "use": ""},
        "pools": {"geometry": town.pools["shape"], "lot": town.pools["lot"]},
        "addresses": {"geometry": points, **town.addresses[["lot", "number", "street"]]},
    }
    for name, columns in layers.items():
        frame = gpd.GeoDataFrame(columns, crs=town.plane.crs).to_crs(4326)
        frame.to_file(tmp_path / "town.gpkg", layer=name)
    small = ["--variants", "1", "--neighbourhoods", "3", "--steps", "40"]
    paths = [str(tmp_path / "town.gpkg"), "-o", str(tmp_path / "ranker.npz")]
    CliRunner().invoke(main, [*paths, "--key-column", "lot", *small], catch_exceptions=False)

    plan = suburb().only("buildings")
    links = plan.link(ranker=Ranker.load(tmp_path / "ranker.npz"))
    assert (links.address_id == plan.owners).mean() > 0.7
