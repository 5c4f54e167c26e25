"""The `[outlines]` settings."""

from typing import Self

from pydantic import Field, model_validator

from pool_assets.project.settings.section import Section


class OutlinesSettings(Section):
    """Model folders are those that `pool-assets learn` wrote, relative to the project folder."""

    pools: bool = Field(
        False,
        description="Outline each pool, and deliver its `area_m2`. Always on for an area with a "
        "roll.",
    )
    buildings: bool | None = Field(
        None,
        description="Find footprints, and link with them, where an area has no buildings. Unset: "
        "round the pools alone, if it has addresses and no parcels. `true`: everywhere.",
    )
    plots: bool = Field(False, description="Draw lot lines where an area has no parcels.")
    link_with_plots: bool = Field(
        False,
        description="Link as if the plots were parcels. Estimated plots make links worse, so turn "
        "this on only for a `plots_model` whose links an audit has shown to be better.",
    )
    pools_model: str | None = Field(None, description="A model of pools. Unset: the shipped one.")
    buildings_model: str | None = Field(
        None, description="A model of buildings. Unset: the shipped one."
    )
    plots_model: str | None = Field(
        None, description="A model of plots. Unset: estimate from buildings, addresses and streets."
    )

    @model_validator(mode="after")
    def _has_plots_to_link_with(self) -> Self:
        if self.link_with_plots and not self.plots:
            raise ValueError("link_with_plots needs plots = true")
        return self
