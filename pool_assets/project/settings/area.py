"""The `[areas.NAME]` settings."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets.project.settings.pipeline import Cron
from pool_assets.project.settings.section import Date, Section

OPEN_DATA_SOURCES = ("naip", "osm", "overture")
SOURCE_FIELDS = (
    "imagery",
    "earlier",
    "boundary",
    "addresses",
    "parcels",
    "buildings",
    "streets",
    "postcodes",
    "roll",
    "labels",
    "checked",
    "population",
)


class AreaSettings(Section):
    """One study area. Relative paths start at the project folder."""

    imagery: str = Field(description="A file, folder, glob, URL or service.")
    reading: ImagerySettings = Field(ImagerySettings(), description="How to read the imagery.")
    earlier: str | None = Field(None, description="An earlier flight, to tell what was built.")
    earlier_date: Date = Field(
        None, description="When that was flown. Unset: from its tags or names."
    )
    earlier_year: int | None = Field(
        None, description="The earlier year of STAC or NAIP imagery. It needs no `earlier`."
    )
    boundary: str | None = Field(None, description="Polygons. Unset: the imagery's footprint.")
    bbox: tuple[float, float, float, float] | None = Field(
        None, description="West, south, east, north in degrees, in place of a boundary file."
    )
    search_within_m: float | None = Field(
        None,
        ge=50,
        le=5000,
        description="Search only this near to an address, building or street. Unset: everywhere.",
    )
    addresses: str | tuple[str, ...] | None = Field(
        None,
        description="Address points, a table, an ArcGIS layer's URL, `overture`, `osm` or an "
        "`.osm.pbf` file. In a list, the most trusted comes first and later ones fill its gaps.",
    )
    parcels: str | None = Field(None, description="Lot polygons, or an ArcGIS layer's URL.")
    parcel_columns: tuple[str, ...] = Field(
        (), description="Columns of the parcels to deliver, each as `parcel_NAME`."
    )
    roll: str | None = Field(None, description="The tax roll: parcel keys, with a pool column.")
    buildings: str | None = Field(
        None, description="Footprints, from any source that addresses take."
    )
    streets: str | None = Field(
        None, description="Centre lines, from any source that addresses take."
    )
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

    @property
    def earlier_flight(self) -> tuple[str, ImagerySettings] | None:
        """The earlier flight's source, if there is one, and how to read it."""
        if not (self.earlier or self.earlier_year):
            return None
        own = {"date": self.earlier_date, "year": self.earlier_year}
        if self.earlier:
            own |= {"bands": None, "value_range": None}
        return self.earlier or self.imagery, self.reading.model_copy(update=own)

    def anchored(self, folder: Path) -> Self:
        """The same area, with its relative paths started at `folder`."""
        sources = {
            name: anchor_source(given, folder)
            if isinstance(given, str)
            else tuple(anchor_source(source, folder) for source in given)
            for name in (*SOURCE_FIELDS, "suppress")
            if (given := getattr(self, name))
        }
        return self.model_copy(update=sources)


def anchor_source(source: str, folder: Path) -> str:
    """A source with its relative path started at `folder`. URLs and services pass unchanged."""
    if not source or "://" in source or source in OPEN_DATA_SOURCES:
        return source
    return str(folder / Path(source).expanduser())
