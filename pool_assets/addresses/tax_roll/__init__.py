"""A tax roll: which of the county's parcels it says have a pool."""

from pool_assets.addresses.tax_roll.roll import TaxRoll, read_roll

__all__ = ["TaxRoll", "read_roll"]
