import shutil

import pytest

from pool_assets.http import client

pytest.register_assert_rewrite("pool_assets_tests.imagery.scenes")

from pool_assets_tests.imagery.scenes import save  # noqa: E402
from pool_assets_tests.imagery.servers import Server  # noqa: E402


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE_S", 0.001)
    with Server() as running:
        yield running
    # A later server may be given the same port.
    client._shared_host.cache_clear()


@pytest.fixture(scope="session")
def first_cog(tmp_path_factory):
    path = tmp_path_factory.mktemp("cog") / "suburb.tif"
    return save(path, driver="COG", blocksize=256, compress="deflate")


@pytest.fixture
def cog(first_cog, tmp_path):
    return shutil.copyfile(first_cog, tmp_path / first_cog.name)
