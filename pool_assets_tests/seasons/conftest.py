import pytest

from pool_assets_tests.seasons.suburb import Suburb


@pytest.fixture
def suburb(project, tmp_path):
    return Suburb(project, tmp_path)
