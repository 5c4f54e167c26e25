"""The `[review]` settings."""

from pydantic import Field

from pool_assets.project.settings.section import Section


class ReviewSettings(Section):
    cell_resolution: int = Field(
        9,
        ge=6,
        le=11,
        description="H3 resolution of the validation grid: cells of 0.74 km² at 8, 0.11 at 9.",
    )
    audit_size: int = Field(
        100, ge=1, le=5000, description="Rows that an audit draws from a delivery."
    )
