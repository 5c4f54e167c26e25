"""A project's own Dagster instance."""

from pool_assets.defs.instance import project_instance

__all__ = ["project_instance"]
