"""Marks on the ground."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Self

from numpy.typing import NDArray

from pool_assets.detector.marks import Marks
from pool_assets.project.ground import WGS84, Floats

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True)
class Points:
    """Columns of possible pools. `marker_score` is NaN where screening left no doubt."""

    lon: Floats
    lat: Floats
    score: Floats
    size_m: Floats
    screen_score: Floats
    marker_score: Floats

    @classmethod
    def of(cls, marks: Marks) -> Self:
        """From marks whose x and y are longitude and latitude."""
        scores = (marks[name].round(4) for name in ("screen_score", "marker_score"))
        lon, lat = marks["x"].round(7), marks["y"].round(7)
        return cls(lon, lat, marks["score"].round(4), marks["size_m"].round(1), *scores)

    def __len__(self) -> int:
        return len(self.lon)

    def __getitem__(self, rows: NDArray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def columns(self) -> dict[str, Floats]:
        """All but the place."""
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}

    def to_frame(self) -> "gpd.GeoDataFrame":
        import geopandas as gpd

        places = gpd.points_from_xy(self.lon, self.lat)
        return gpd.GeoDataFrame(self.columns, geometry=places, crs=WGS84)
