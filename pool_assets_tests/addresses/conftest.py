import pytest

from pool_assets.demo.town import SMALLEST_M, write_town


@pytest.fixture(scope="session")
def small_town(tmp_path_factory):
    """The smallest generated town, as these tests' runs cost by the hectare."""
    return write_town(tmp_path_factory.mktemp("small_town"), size_m=SMALLEST_M)
