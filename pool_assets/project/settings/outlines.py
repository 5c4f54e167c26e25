"""The `[outlines]` settings."""

from pool_assets.project.settings.section import Section


class OutlinesSettings(Section):
    pass
