"""The `[delivery]` settings."""

from typing import Literal

from pydantic import Field, field_validator

from pool_assets.project.settings.section import Section


class DeliverySettings(Section):
    suppress: tuple[str, ...] = Field(
        (), description="Lists of addresses never to deliver, in any area."
    )
    mailable_parts: tuple[Literal["number", "street", "city", "region", "postcode"], ...] = Field(
        ("number", "street", "city", "postcode"),
        description="The parts that an address needs to count as mailable.",
    )
    nearby_m: float = Field(
        250, gt=0, le=2000, description="Radius within which `pool_homes_nearby` counts."
    )
    max_unreadable_share: float = Field(
        0, ge=0, le=1, description="A larger share of unreadable ground blocks the delivery."
    )
    min_imaged_share: float = Field(
        0.5,
        ge=0,
        le=1,
        description="A delivery is blocked if less of its boundary lies within the imagery.",
    )
    max_pools_per_km2: float = Field(
        2000, gt=0, description="A higher density is implausible, and blocks the delivery."
    )
    min_address_share: float = Field(
        0.5, ge=0, le=1, description="Warn when a smaller share of pools has an address."
    )
    max_fall_share: float = Field(
        0.2,
        ge=0,
        le=1,
        description="A larger fall in pools, homes or addresses since the last delivery blocks.",
    )
    country: str = Field(
        "", description="`Country` in `mail.csv`. If empty, it is `US` for United States addresses."
    )
    crm_columns: dict[str, str] = Field(
        {}, description='The columns of `crm.csv`, in order, as ours = "yours". Empty: no file.'
    )
    pictures: bool = Field(
        True, description="Show imagery in the report. Turn off if its licence forbids that."
    )
    credits: tuple[str, ...] = Field(
        (), description="Credits and terms of your own sources, for the report and the manifest."
    )

    @field_validator("crm_columns")
    @classmethod
    def _distinct_headings(cls, columns: dict[str, str]) -> dict[str, str]:
        if len(set(columns.values())) < len(columns):
            raise ValueError("two columns are given the same heading")
        return columns
