"""The `[pipeline]` settings."""

from pool_assets.project.settings.section import Section


class PipelineSettings(Section):
    pass
