import pytest

from pool_assets.addresses.open_data import overpass, overture
from pool_assets_tests.imagery.conftest import server  # noqa: F401


@pytest.fixture(autouse=True)
def _loopback_only(server, monkeypatch):  # noqa: F811
    monkeypatch.setenv(overpass.URL_VARIABLE, f"{server.url}/api/interpreter")
    monkeypatch.setenv(overture.URL_VARIABLE, server.url)
    monkeypatch.setattr(overpass, "REQUESTS_PER_SECOND", 1000)
