from pool_assets_tests.addresses.conftest import small_town  # noqa: F401
