"""An area's settings, turned into its imagery, its boundary and its address files."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import shapely

from pool_assets.addresses.layers import AddressLayers, load_address_layers
from pool_assets.imagery import Imagery
from pool_assets.imagery.areas import open_area
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.project.settings.area import OPEN_DATA_SOURCES, AreaSettings
from pool_assets.vectors.read import source_signature

ADDRESS_ROLES = ("addresses", "parcels", "buildings", "streets", "postcodes")


@dataclass(frozen=True)
class AreaSources:
    """Opens each source of an area at most once. `area` has absolute paths."""

    project: Project
    name: str
    area: AreaSettings

    @cached_property
    def _ground(self) -> tuple[Imagery, shapely.Geometry]:
        imagery, boundary = open_area(self.project, self.area)
        if not boundary.intersects(imagery.footprint):
            raise InputError(
                f"The boundary lies outside {imagery.label}. Check that both show the same place."
            )
        return imagery, boundary

    @property
    def imagery(self) -> Imagery:
        return self._ground[0]

    @property
    def boundary(self) -> shapely.Geometry:
        return self._ground[1]

    @cached_property
    def address_sources(self) -> dict[str, str]:
        """The file for each role. Open data fills the roles that have no file of their own."""
        given = {role: source for role in ADDRESS_ROLES if (source := getattr(self.area, role))}
        sources = {role: file for role, file in given.items() if file not in OPEN_DATA_SOURCES}
        for role, provider in given.items():
            if provider in OPEN_DATA_SOURCES:
                extract = self._extract(provider)
                if role not in extract:
                    raise InputError(f"'{provider}' has no {role}. Give a file instead.")
                sources[role] = extract[role]
        if self.area.addresses in OPEN_DATA_SOURCES:
            sources = self._extract(self.area.addresses) | sources
        return sources

    def address_inputs(self) -> dict[str, Any]:
        """What `address_layers` depends on."""
        signatures = {role: source_signature(file) for role, file in self.address_sources.items()}
        return {**signatures, "columns": self.area.columns}

    def address_layers(self) -> AddressLayers:
        return load_address_layers(
            **self.address_sources, within=self.boundary, columns=self.area.columns
        )

    def _extract(self, provider: str) -> dict[str, str]:
        from pool_assets.addresses.open_data import fetch_extracts

        bounds = self.boundary.bounds
        folder = self.project.extracts / self.name / f"{provider}-{fingerprint(bounds)}"
        return fetch_extracts(provider, bounds, folder)
