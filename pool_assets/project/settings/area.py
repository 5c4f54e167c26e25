"""The `[areas.NAME]` settings."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets.project.settings.pipeline import Cron
from pool_assets.project.settings.section import Section

OPEN_DATA_SOURCES = ("naip", "osm", "overture")
SOURCE_FIELDS = (
    "imagery",
    "boundary",
    "addresses",
    "parcels",
    "buildings",
    "streets",
    "postcodes",
    "labels",
    "checked",
    "population",
)


class AreaSettings(Section):
    """One study area. Relative paths start at the project folder."""

    imagery: str = Field(description="A file, folder, glob, URL or service.")
    reading: ImagerySettings = Field(ImagerySettings(), description="How to read the imagery.")
    boundary: str | None = Field(None, description="Polygons. Unset: the imagery's footprint.")
    bbox: tuple[float, float, float, float] | None = Field(
        None, description="West, south, east, north in degrees, in place of a boundary file."
    )
    addresses: str | None = Field(None, description="Address points or an address table.")
    parcels: str | None = Field(None, description="Lot polygons.")
    buildings: str | None = Field(None, description="Building footprints.")
    streets: str | None = Field(None, description="Street centre lines.")
    postcodes: str | None = Field(None, description="Polygons with postcode, city or region.")
    labels: str | None = Field(None, description="Pool labels for training.")
    checked: str | None = Field(None, description="Ground on which every pool is labelled.")
    population: str | None = Field(None, description="A Kontur population GeoPackage.")
    suppress: tuple[str, ...] = Field((), description="Lists of addresses never to deliver.")
    columns: dict[str, str] = Field(
        {}, description='Your column for each of ours, such as `{ street = "RD_NAME" }`.'
    )
    cron: Cron | None = Field(None, description="When to refresh this area, if it has changed.")

    @model_validator(mode="after")
    def _check_extent(self) -> Self:
        if self.bbox and self.boundary:
            raise ValueError("give a boundary or a bbox, not both")
        west, south, east, north = self.bbox or (0, 0, 1, 1)
        if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
            raise ValueError("a bbox is west, south, east, north, in degrees and longitude first")
        return self

    def anchored(self, folder: Path) -> Self:
        """The same area, with its relative paths started at `folder`."""
        given = {name: getattr(self, name) for name in SOURCE_FIELDS}
        sources = {name: anchor_source(source, folder) for name, source in given.items() if source}
        suppress = tuple(anchor_source(source, folder) for source in self.suppress)
        return self.model_copy(update={**sources, "suppress": suppress})


def anchor_source(source: str, folder: Path) -> str:
    """A source with its relative path started at `folder`. URLs and services pass unchanged."""
    if not source or "://" in source or source in OPEN_DATA_SOURCES:
        return source
    return str(folder / Path(source).expanduser())
