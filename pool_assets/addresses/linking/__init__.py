"""Which address each pool belongs to, and how sure that is."""

from pool_assets.addresses.linking.gaps import address_gaps
from pool_assets.addresses.linking.links import link_pools

__all__ = ["address_gaps", "link_pools"]
