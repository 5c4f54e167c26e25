import pytest

from pool_assets.addresses.geocoders import google
from pool_assets.http import client
from pool_assets_tests.addresses.geocoders.services import KEY
from pool_assets_tests.imagery.conftest import server  # noqa: F401


@pytest.fixture(autouse=True)
def _key_and_short_pauses(monkeypatch):
    monkeypatch.setenv(google.KEY_VARIABLE, KEY)
    monkeypatch.setattr(client, "FIRST_PAUSE_S", 0.001)
