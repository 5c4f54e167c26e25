"""The `[review]` settings."""

from pool_assets.project.settings.section import Section


class ReviewSettings(Section):
    pass
