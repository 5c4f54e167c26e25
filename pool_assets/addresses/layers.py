"""An area's address data in one form, whatever files it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import geopandas as gpd
import numpy as np
import shapely

from pool_assets.addresses import records
from pool_assets.addresses.columns.names import check_mapping
from pool_assets.addresses.loader import Loader
from pool_assets.project.errors import InputError
from pool_assets.project.files import read_versioned, write_json
from pool_assets.project.geoparquet import read_geoparquet
from pool_assets.project.ground import WGS84, local_crs, reproject

FORMAT_VERSION = 1
ROLES = ("addresses", "parcels", "buildings", "streets", "postcodes")
# A pool just inside an area can belong to a house outside it, and linking looks at the neighbours.
MARGIN_M = 300
_NOTES_NAME = "layers.json"
_EXAMPLES = 3
_NOT_STREETS = (
    r"service|driveway|alley|parking|path|track|foot|cycle|bridle|steps|pedestrian|sidewalk"
    r"|crosswalk|trail|proposed|construction"
)


@dataclass(frozen=True)
class AddressLayers:
    """`addresses` may be empty, and the others are None where the area has none.

    `notes` has, for each file that was read: source, rows, left_out, repaired, columns and
    warnings. Its keys are the roles, and `addresses_2` and so on for further address files.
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
        notes = stored_notes(folder)
        files = {role: folder / f"{role}.parquet" for role in ROLES}
        frames = {role: read_geoparquet(file) for role, file in files.items() if file.exists()}
        return cls(**frames, notes=notes)

    def footprints(self) -> np.ndarray:
        return np.zeros(0, object) if self.buildings is None else self.buildings.geometry.to_numpy()

    def street_lines(self) -> np.ndarray:
        """The streets that part lots, without the drives and paths that run through them."""
        if self.streets is None:
            return np.zeros(0, object)
        is_minor = self.streets["kind"].str.contains(_NOT_STREETS, case=False).to_numpy(bool)
        return self.streets.geometry.to_numpy()[~is_minor]

    def describe(self) -> list[str]:
        """A line for each file: what was kept, what was mended, and what was left out and why."""
        lines = []
        for role, note in self.notes.items():
            counts = [f"{note['rows']:,} {role.partition('_')[0]} from {note['source']}"]
            counts += [f"{note['repaired']:,} repaired"] if note["repaired"] else []
            counts += [f"{n:,} left out ({reason})" for reason, n in note["left_out"].items()]
            lines.append("; ".join([*counts, *note.get("warnings", ())]))
        return lines

    def examples(self) -> list[str]:
        """A few addresses of each source as they will be mailed, the one with most words first."""
        lines = []
        for _, rows in self.addresses.groupby("address_source", sort=False):
            rows = rows.iloc[:: len(rows) // 500 + 1]
            street = rows["number"] + " " + rows["street"] + " " + rows["unit"]
            place = rows["city"] + ", " + (rows["region"] + " " + rows["postcode"]).str.strip()
            whole = (street.str.strip() + ", " + place.str.strip(", ")).str.strip(", ").tolist()
            longest = max(whole, key=lambda line: line.count(" "))
            spread = whole[:: -(-len(whole) // _EXAMPLES)]
            lines += list(dict.fromkeys([longest, *spread]))[:_EXAMPLES]
        return lines


def stored_notes(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / _NOTES_NAME, FORMAT_VERSION)["notes"]


def load_address_layers(
    *,
    addresses: str | Path | Sequence[str | Path] | None = None,
    parcels: str | Path | None = None,
    buildings: str | Path | None = None,
    streets: str | Path | None = None,
    postcodes: str | Path | None = None,
    within: shapely.Geometry | None = None,
    columns: Mapping[str, str] | None = None,
    parcel_columns: Sequence[str] = (),
) -> AddressLayers:
    """Read what lies in or near `within`, keeping only the columns that linking may use.

    Several `addresses` are in order of trust. Each of `parcel_columns` is kept as `parcel_NAME`.
    """
    check_mapping(columns or {})
    if parcel_columns and not parcels:
        raise InputError("Parcel columns need parcels. Give --parcels.")
    area = None if within is None else with_margin(within)
    loader = Loader(area, columns or {}, parcel_columns)
    given = {"parcels": parcels, "buildings": buildings, "streets": streets, "postcodes": postcodes}
    frames = {role: loader.read_shapes(role, source) for role, source in given.items() if source}
    polygons = [frames[role] for role in ("parcels", "buildings") if role in frames]
    homes = records.no_records()
    for key, source in numbered_sources(addresses).items():
        known, offered = len(homes), loader.read_addresses(key, source, frames.get("parcels"))
        homes = records.fill_gaps(homes, offered, polygons) if known else offered
        if covered := known + len(offered) - len(homes):
            loader.notes[key]["rows"] -= covered
            loader.notes[key]["left_out"]["an earlier source has that home"] = covered
    loader.check_mapping_used()
    for role, offered in loader.own_addresses.items():
        homes = records.add_missing(homes, offered, frames[role].geometry)
    if loader.unclear and homes.empty:
        raise loader.unclear[0]
    filled = {role: frame for role, frame in frames.items() if len(frame)}
    return AddressLayers(homes.reset_index(drop=True), **filled, notes=loader.notes)


def numbered_sources(addresses: str | Path | Sequence[str | Path] | None) -> dict[str, str]:
    """Address sources under the keys `addresses`, `addresses_2` and so on."""
    sources = [addresses] if isinstance(addresses, str | Path) else addresses or ()
    distinct = dict.fromkeys(str(source) for source in sources if source)
    return {"addresses" + f"_{n}" * (n > 1): source for n, source in enumerate(distinct, start=1)}


def with_margin(area: shapely.Geometry) -> shapely.Geometry:
    """The ground whose address data can matter to the pools of an area."""
    crs = local_crs(*area.envelope.centroid.coords[0])
    grown = reproject(area, WGS84, crs).simplify(10).buffer(MARGIN_M, quad_segs=4)
    return reproject(grown.segmentize(2_000), crs, WGS84)
