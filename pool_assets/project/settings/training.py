"""The `[training]` settings."""

from pool_assets.project.settings.section import Section


class TrainingSettings(Section):
    pass
