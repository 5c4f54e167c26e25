from pool_assets.addresses.linking.matches import NONE

__all__ = ["NONE"]
