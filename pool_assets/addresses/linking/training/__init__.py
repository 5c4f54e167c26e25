"""Fitting the ranker: `python -m pool_assets.addresses.linking.training --help`."""
