"""Marks on the ground."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import CLASSES, Marks
from pool_assets.project.ground import WGS84, Floats

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True)
class Points:
    """Columns of possible pools. What the model did not say is NaN, or empty text."""

    lon: Floats
    lat: Floats
    score: Floats
    size_m: Floats
    screen_score: Floats
    marker_score: Floats
    type: NDArray[np.str_]
    type_confidence: Floats
    condition: NDArray[np.str_]
    condition_confidence: Floats

    @classmethod
    def of(cls, marks: Marks) -> Self:
        """From marks whose x and y are longitude and latitude."""
        columns = {name: marks[name].round(4) for name in ("score", "screen_score", "marker_score")}
        for name, classes in CLASSES.items():
            columns[name] = np.array([*classes, ""])[np.nan_to_num(marks[name], nan=-1).astype(int)]
            columns[f"{name}_confidence"] = marks[f"{name}_confidence"].round(2)
        lon, lat = marks["x"].round(7), marks["y"].round(7)
        return cls(lon, lat, size_m=marks["size_m"].round(1), **columns)

    def __len__(self) -> int:
        return len(self.lon)

    def __getitem__(self, rows: NDArray | slice) -> Self:
        return self.__class__(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def columns(self) -> dict[str, NDArray]:
        """All but the place."""
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}

    def to_frame(self) -> "gpd.GeoDataFrame":
        import geopandas as gpd

        places = gpd.points_from_xy(self.lon, self.lat)
        return gpd.GeoDataFrame(self.columns, geometry=places, crs=WGS84)
