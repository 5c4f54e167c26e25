"""Dagster's view of the product. `pool_assets.definitions` loads every module here."""
