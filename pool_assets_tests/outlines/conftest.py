from pool_assets_tests.addresses.conftest import town  # noqa: F401
