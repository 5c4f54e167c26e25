"""The `[geocoder]` settings."""

from pool_assets.project.settings.section import Section


class GeocoderSettings(Section):
    pass
