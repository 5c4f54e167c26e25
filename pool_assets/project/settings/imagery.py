"""The `[imagery]` settings."""

from pool_assets.project.settings.section import Section


class ImagerySettings(Section):
    pass
