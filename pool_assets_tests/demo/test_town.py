import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio

from pool_assets.demo.drawing import draw_scene
from pool_assets.demo.town import write_town
from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.project.errors import InputError


def test_a_seed_gives_one_town_that_says_it_is_generated(tmp_path):
    first, same, other = (
        write_town(tmp_path / name, seed=seed, size_m=300)
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first.imagery.read_bytes() == same.imagery.read_bytes() != other.imagery.read_bytes()
    assert first.addresses.read_text() == same.addresses.read_text()
    with rasterio.open(first.imagery) as raster:
        assert "made-up" in raster.tags()["GENERATED"]


def test_the_truth_agrees_with_the_parcels_and_addresses(town):
    truth, parcels = gpd.read_file(town.truth), gpd.read_file(town.parcels)
    addresses = pd.read_csv(town.addresses, dtype=str)
    points = gpd.GeoDataFrame(
        addresses, geometry=gpd.points_from_xy(addresses["LON"], addresses["LAT"]), crs=4326
    ).sjoin(parcels)
    own = (
        points.drop_duplicates("parcel_id").set_index("parcel_id").reindex(truth["true_parcel_id"])
    )

    assert list(truth.sjoin(parcels, predicate="within")["parcel_id"]) == list(own.index)
    assert list(truth["number"]) == list(own["NUMBER"].fillna(""))
    assert list(truth["street"]) == list(own["STREET"].fillna(""))
    assert (truth["number"] == "").any()
    assert set(truth["property_type"]) == {"home", "shared", "non_residential"}


def test_the_starter_model_finds_the_towns_pools(town):
    pools = scan(open_imagery(str(town.imagery)), Model.starter()).pools.to_frame()
    assert score_points(pools, gpd.read_file(town.truth)).f1 > 0.9


@pytest.mark.parametrize("pixel_m", [0.15, 0.3, 0.6])
def test_a_scene_has_water_only_where_asked(pixel_m):
    picture = draw_scene(160, 240, [(170, 60)], pixel_m=pixel_m).astype(int)
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 40)
    assert np.hypot(columns.mean() - 169.5, rows.mean() - 59.5) * pixel_m < 0.5
    assert len(rows) * pixel_m**2 == pytest.approx(8 * 4.5, rel=0.3)


def test_a_town_too_small_for_its_school_is_refused(tmp_path):
    with pytest.raises(InputError, match="300 to"):
        write_town(tmp_path, size_m=100)
