import geopandas as gpd
import pytest

from pool_assets.imagery import open_imagery


@pytest.fixture(scope="session")
def truth(town):
    return gpd.read_file(town.truth)[["geometry"]]


@pytest.fixture(scope="session")
def town_imagery(town):
    return open_imagery(str(town.imagery))
