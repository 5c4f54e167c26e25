"""The `[delivery]` settings."""

from pool_assets.project.settings.section import Section


class DeliverySettings(Section):
    pass
