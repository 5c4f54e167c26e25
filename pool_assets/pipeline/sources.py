"""An area's settings, turned into its imagery, its boundary and its address files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import shapely

from pool_assets.addresses.layers import ROLES, AddressLayers
from pool_assets.addresses.local_files import Sources, is_downloaded, load_files, local_files
from pool_assets.addresses.tax_roll import TaxRoll, read_roll
from pool_assets.imagery import Imagery, open_imagery
from pool_assets.imagery.areas import open_area
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.project.ground import Bounds
from pool_assets.project.settings.area import AreaSettings, anchor_source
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
    def earlier_imagery(self) -> Imagery | None:
        """None if the area names none, or if its files are gone and the register has it."""
        if not self.area.earlier_flight:
            return None
        from pool_assets.seasons.flights import check_order
        from pool_assets.seasons.register import Register

        source, reading = self.area.earlier_flight
        is_bounded = self.area.boundary or self.area.bbox or not Path(source).is_absolute()
        bounds = self.boundary.bounds if is_bounded else None
        try:
            earlier = open_imagery(source, reading, bounds=bounds, cache_dir=self.project.cache)
        except InputError, OSError:
            root = self.project.root
            known = (each.source.get("imagery", "") for each in Register(root, self.name).flights())
            if source in (anchor_source(each, root) for each in known):
                return None
            raise
        if earlier.identity == self.imagery.identity:
            raise InputError(
                f"The earlier flight, {earlier.label}, is the area's own imagery. Give another "
                "with --earlier or --earlier-year, or drop it with --unset earlier."
            )
        check_order(earlier, self.imagery)
        return earlier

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
        columns = {
            k: v for k, v in self.area.columns.items() if not k.startswith(("suppress.", "roll."))
        }
        return {**signatures, "columns": columns, "parcel_columns": list(self.area.parcel_columns)}

    def roll_signature(self) -> str | None:
        if not (roll := self.area.roll):
            return None
        columns = {k: v for k, v in self.area.columns.items() if k.startswith("roll.")}
        return fingerprint(Path(roll).name, source_signature(roll, self.project.cache), columns)

    def read_roll(self, notes: Mapping[str, Any]) -> TaxRoll | None:
        """`notes` are those of the area's address layers, which name the parcels' key column."""
        if not self.area.roll:
            return None
        parcels = notes.get("parcels", {})
        if not parcels.get("rows"):
            raise InputError(
                "A tax roll is compared by parcel, and the area has none. Give --parcels."
            )
        if not (key_column := parcels["columns"].get("parcel_key")):
            raise InputError(
                f"No column of {parcels['source']} is known to hold the keys that the roll "
                "uses. Name one: --column parcels.parcel_key=..."
            )
        parcels_file = self.address_sources["parcels"]
        return read_roll(self.area.roll, parcels_file, key_column, self.area.columns)

    def address_layers(self) -> AddressLayers:
        """With the IDs that the area's records have had before, which are then remembered."""
        from pool_assets.seasons.address_ids import lasting_ids

        memory = self.project.root / "address_ids" / f"{self.name}.parquet"
        if not memory.exists() and (
            last := self.project.artefacts.current("address_layers", self.name)
        ):
            lasting_ids(memory, last.read("addresses"))
        layers = self.read_address_layers()
        addresses = layers.addresses.assign(address_id=lasting_ids(memory, layers.addresses))
        return replace(layers, addresses=addresses)

    def read_address_layers(self) -> AddressLayers:
        area = self.area
        return load_files(self.address_sources, self.boundary, area.columns, area.parcel_columns)
