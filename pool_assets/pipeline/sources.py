"""An area's settings, turned into its imagery, its boundary and its address files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import shapely

from pool_assets.addresses.layers import ROLES, AddressLayers
from pool_assets.addresses.local_files import Sources, is_downloaded, load_files, local_files
from pool_assets.imagery import Imagery
from pool_assets.imagery.areas import open_area
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.project.ground import Bounds
from pool_assets.project.settings.area import AreaSettings
from pool_assets.vectors.read import source_signature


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
        """The file for each role, and for each further source of addresses."""
        return local_files(*self._wanted)

    @property
    def is_downloaded(self) -> bool:
        """Whether `address_sources` would fetch nothing."""
        return is_downloaded(*self._wanted)

    @property
    def _wanted(self) -> tuple[Sources, Bounds, Path]:
        given = {role: getattr(self.area, role) for role in ROLES}
        return given, self.boundary.bounds, self.project.extracts / self.name

    def address_inputs(self) -> dict[str, Any]:
        """What `address_layers` depends on. Records carry their file's name, but not its folder."""
        signatures = {
            role: fingerprint(Path(file).name, source_signature(file, self.project.cache))
            for role, file in self.address_sources.items()
        }
        columns = {k: v for k, v in self.area.columns.items() if not k.startswith("suppress.")}
        return {**signatures, "columns": columns, "parcel_columns": list(self.area.parcel_columns)}

    def address_layers(self) -> AddressLayers:
        area = self.area
        return load_files(self.address_sources, self.boundary, area.columns, area.parcel_columns)
