"""The `[delivery]` settings."""

from typing import Literal

from pydantic import Field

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
    pictures: bool = Field(
        True, description="Show imagery in the report. Turn off if its licence forbids that."
    )
    credits: tuple[str, ...] = Field(
        (), description="Credits and terms of your own sources, for the report and the manifest."
    )
