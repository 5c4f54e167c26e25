"""The `[linking]` settings."""

from pydantic import Field

from pool_assets.project.settings.section import Section


class LinkingSettings(Section):
    min_confidence: float = Field(
        default=0.85,
        ge=0,
        le=1,
        description="Least confidence of a link that is delivered; the rest go to review.",
    )
    min_confidence_points_alone: float = Field(
        default=0.8,
        ge=0,
        le=1,
        description="The same, for pools with no parcel, building or street to go by.",
    )
