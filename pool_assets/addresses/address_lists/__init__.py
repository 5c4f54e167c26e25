"""Lists of addresses that need no coordinates, such as customers and opt-outs."""

from pool_assets.addresses.address_lists.entries import read_entries

__all__ = ["read_entries"]
