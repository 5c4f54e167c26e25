import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pool_assets.addresses.open_data import feature_service, overpass, overture
from pool_assets_tests.imagery.conftest import server  # noqa: F401


@pytest.fixture(autouse=True)
def _loopback_only(server, monkeypatch):  # noqa: F811
    monkeypatch.setenv(overpass.URL_VARIABLE, f"{server.url}/api/interpreter")
    monkeypatch.setenv(overture.URL_VARIABLE, server.url)
    for service in (overpass, feature_service):
        quick = replace(service.POLICY, requests_per_second=1000)
        monkeypatch.setattr(service, "POLICY", quick)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The long pauses that were asked for, which take no time."""
    asked, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: asked.append(s) if s > 5 else sleep(s))
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(asked))
    monkeypatch.setattr("pool_assets.http.client.time", clock)
    return asked
