"""The `[linking]` settings."""

from pool_assets.project.settings.section import Section


class LinkingSettings(Section):
    pass
