"""A remote source as the user named it, with what every kind of reader needs."""

from dataclasses import dataclass, field

from pool_assets.http.client import Client
from pool_assets.imagery.raster import Raster
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Bounds
from pool_assets.project.settings.imagery import ImagerySettings

# A source's rasters, and notes for the user.
Opened = tuple[list[Raster], list[str]]


@dataclass(frozen=True)
class RemoteSource:
    """`label` may be shown, and `identity` outlasts a renewed token. `url` may hold secrets."""

    url: str = field(repr=False)
    label: str
    identity: str
    bounds: Bounds | None
    reading: ImagerySettings
    client: Client

    def area(self, extent: Bounds | None = None) -> Bounds:
        """The part of the area within the service's extent; with no area, the whole extent."""
        if (asked := self.bounds or extent) is None:
            raise InputError(
                f"{self.label} has no edge of its own, so it needs an area: give --bbox or "
                "--boundary."
            )
        stated = extent or asked
        west, south = max(asked[0], stated[0]), max(asked[1], stated[1], -85)
        east, north = min(asked[2], stated[2]), min(asked[3], stated[3], 85)
        if west > east or south > north:
            raise InputError(
                f"The area lies outside {self.label}, which covers "
                f"{','.join(f'{side:.4f}' for side in stated[:4])}. "
                "Check that longitude comes before latitude."
            )
        return west, south, east, north
