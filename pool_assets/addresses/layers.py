"""An area's address data in one form, whatever files it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.addresses import records
from pool_assets.addresses.columns import (
    Recognised,
    check_mapping,
    field_text,
    has_addresses,
    known_names,
    may_be_owners,
    recognise,
    require_addresses,
)
from pool_assets.project.errors import InputError
from pool_assets.project.files import read_versioned, write_json
from pool_assets.project.ground import WGS84, local_crs, reproject
from pool_assets.vectors.coordinates import NoPositionsError
from pool_assets.vectors.names import columns_for, find_column, listed
from pool_assets.vectors.read import Layer, read_layer, read_table
from pool_assets.vectors.streams import OUTSIDE

FORMAT_VERSION = 1
ROLES = ("addresses", "parcels", "buildings", "streets", "postcodes")
# A pool just inside an area can belong to a house outside it, and linking looks at the neighbours.
MARGIN_M = 300
_NOTES_NAME = "layers.json"
_FIELDS = {
    "parcels": ("use",),
    "buildings": ("use",),
    "streets": ("name", "kind"),
    "postcodes": ("postcode", "city", "region"),
}


@dataclass(frozen=True)
class AddressLayers:
    """`addresses` may be empty, and the others are None where the area has none.

    `notes` has, for each role that was read: source, rows, left_out, repaired and columns.
    """

    addresses: gpd.GeoDataFrame = field(default_factory=records.no_records)
    parcels: gpd.GeoDataFrame | None = None
    buildings: gpd.GeoDataFrame | None = None
    streets: gpd.GeoDataFrame | None = None
    postcodes: gpd.GeoDataFrame | None = None
    notes: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        write_json(folder / _NOTES_NAME, {"format_version": FORMAT_VERSION, "notes": self.notes})
        for role in ROLES:
            if (frame := getattr(self, role)) is not None:
                frame.to_parquet(folder / f"{role}.parquet", index=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_versioned(folder / _NOTES_NAME, FORMAT_VERSION)
        files = {role: folder / f"{role}.parquet" for role in ROLES}
        frames = {role: gpd.read_parquet(file) for role, file in files.items() if file.exists()}
        return cls(**frames, notes=stored["notes"])

    def describe(self) -> list[str]:
        """A line for each file: what was kept, what was mended, and what was left out and why."""
        lines = []
        for role, note in self.notes.items():
            counts = [f"{note['rows']:,} {role} from {note['source']}"]
            counts += [f"{note['repaired']:,} repaired"] if note["repaired"] else []
            counts += [f"{n:,} left out ({reason})" for reason, n in note["left_out"].items()]
            lines.append("; ".join(counts))
        return lines


def load_address_layers(
    *,
    addresses: str | Path | None = None,
    parcels: str | Path | None = None,
    buildings: str | Path | None = None,
    streets: str | Path | None = None,
    postcodes: str | Path | None = None,
    within: shapely.Geometry | None = None,
    columns: Mapping[str, str] | None = None,
) -> AddressLayers:
    """Read what lies in or near `within`, keeping only the columns that linking may use."""
    check_mapping(columns or {})
    loader = _Loader(None if within is None else with_margin(within), columns or {})
    given = {"parcels": parcels, "buildings": buildings, "streets": streets, "postcodes": postcodes}
    frames = {role: loader.read_shapes(role, source) for role, source in given.items() if source}
    homes = loader.read_addresses(addresses, frames.get("parcels")) if addresses else None
    loader.check_mapping_used()
    if loader.unclear and not addresses:
        raise loader.unclear
    homes = records.no_records() if homes is None else homes
    for role, offered in loader.own_addresses.items():
        homes = records.add_missing(homes, offered, frames[role].geometry)
    filled = {role: frame for role, frame in frames.items() if len(frame)}
    return AddressLayers(homes.reset_index(drop=True), **filled, notes=loader.notes)


def with_margin(area: shapely.Geometry) -> shapely.Geometry:
    """The ground whose address data can matter to the pools of an area."""
    crs = local_crs(*area.envelope.centroid.coords[0])
    grown = reproject(area, WGS84, crs).simplify(10).buffer(MARGIN_M, quad_segs=4)
    return reproject(grown.segmentize(2_000), crs, WGS84)


class _Loader:
    """Reads one file after another, and notes what became of each."""

    def __init__(self, area: shapely.Geometry | None, columns: Mapping[str, str]) -> None:
        self.area, self.columns = area, columns
        self.notes: dict[str, Any] = {}
        self.own_addresses: dict[str, gpd.GeoDataFrame] = {}
        self.unclear: InputError | None = None
        self._headers: dict[str, list[str]] = {}

    def read_shapes(self, role: str, source: str | Path) -> gpd.GeoDataFrame:
        layer, found = self._read(role, source)
        if role == "postcodes" and not found:
            raise InputError(
                f"{layer.source} has no postcode, city or region column: its columns are "
                f'{listed(layer.header)}. Map one: columns = {{ "postcodes.postcode" = "..." }}'
            )
        fields = {name: field_text(layer.frame, found, name) for name in _FIELDS[role]}
        if role == "parcels":
            fields = {"parcel_key": records.lot_keys(layer.frame, found)} | fields
        mapping = columns_for(role, self.columns)
        if has_addresses(found) and may_be_owners(found, layer.header, mapping):
            self.unclear = InputError(
                f"{layer.source} names owners, so its address may be the owner's and not the "
                "property's. Give an address file, or confirm the column by mapping it: "
                'columns = { address = "..." } or { street = "..." }'
            )
        elif has_addresses(found):
            keys = fields.get("parcel_key", pd.Series("", layer.frame.index, dtype="str"))
            own, _ = records.make_records(layer.frame, found, keys, layer.source)
            self.own_addresses[role] = own[own["number"] != ""]
        self._note(role, layer, found, len(layer.frame), {})
        return gpd.GeoDataFrame(fields, geometry=layer.frame.geometry)

    def read_addresses(
        self, source: str | Path, parcels: gpd.GeoDataFrame | None
    ) -> gpd.GeoDataFrame:
        try:
            layer, found = self._read("addresses", source)
        except NoPositionsError as error:
            layer, found = self._read_keyed(source, parcels, error)
        if layer.frame.empty:
            raise InputError(f"{layer.source} has no rows. Check that it is the right file.")
        require_addresses(found, layer.header, layer.source)
        keys = pd.Series("", layer.frame.index, dtype="str")
        if parcels is not None and "parcel_key" in found:
            keys = records.KeyMatcher(parcels["parcel_key"])(layer.frame[found["parcel_key"][0]])
        homes, left_out = records.make_records(layer.frame, found, keys, layer.source)
        if homes.empty:
            raise InputError(
                f"Every row of {layer.source} in the area has {' or '.join(left_out)}. "
                "Check that it is the right file."
            )
        self._note("addresses", layer, found, len(homes), left_out)
        return homes

    def check_mapping_used(self) -> None:
        for key, theirs in self.columns.items():
            role, _, ours = key.rpartition(".")
            headers = [header for name, header in self._headers.items() if role in ("", name)]
            names = [name for header in headers for name in header]
            if headers and ours != "crs" and not find_column(names, [theirs]):
                raise InputError(
                    f"`columns` maps {key} to '{theirs}', but the files have only {listed(names)}."
                )

    def _read(self, role: str, source: str | Path) -> tuple[Layer, Recognised]:
        mapping = columns_for(role, self.columns)
        only = known_names(role, mapping)
        layer = read_layer(source, role=role, within=self.area, columns=mapping, only=only)
        return layer, recognise(layer.header, role, mapping)

    def _read_keyed(
        self, source: str | Path, parcels: gpd.GeoDataFrame | None, error: NoPositionsError
    ) -> tuple[Layer, Recognised]:
        """A table with no coordinates goes on the parcels that its keys name."""
        mapping = columns_for("addresses", self.columns)
        found = recognise(error.header, "addresses", mapping)
        if parcels is None or "parcel_key" not in found:
            raise InputError(f"{error} Or give it a parcel_id column, and give parcels.") from None
        key, match = found["parcel_key"][0], records.KeyMatcher(parcels["parcel_key"])
        only = known_names("addresses", mapping)
        table = read_table(source, role="addresses", only=only, where=lambda t: match(t[key]) != "")
        if table.frame.empty:
            raise InputError(
                f"No '{key}' in {table.source} is the key of a parcel in the area, such as "
                f"{listed(parcels['parcel_key'][:3].tolist())}. Map the two key columns: "
                'columns = { "addresses.parcel_key" = "...", "parcels.parcel_key" = "..." }'
            )
        lots = parcels.drop_duplicates("parcel_key").set_index("parcel_key").geometry
        frame = gpd.GeoDataFrame(table.frame, geometry=lots[match(table.frame[key])].array)
        reasons = {OUTSIDE: "no parcel of that key in the area"}
        left_out = {reasons.get(why, why): count for why, count in table.left_out.items()}
        return Layer(frame, left_out, 0, table.source, table.header), found

    def _note(
        self, role: str, layer: Layer, found: Recognised, rows: int, left_out: dict[str, int]
    ) -> None:
        self._headers[role] = layer.header
        self.notes[role] = {
            "source": layer.source,
            "rows": rows,
            "left_out": layer.left_out | left_out,
            "repaired": layer.repaired,
            "columns": {ours: ", ".join(theirs) for ours, theirs in found.items()},
        }
