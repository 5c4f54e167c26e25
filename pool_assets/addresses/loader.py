"""Reading an area's address, parcel, building, street and postcode files, one after another."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.addresses import records
from pool_assets.addresses.columns import questions
from pool_assets.addresses.columns.cross_check import cross_check
from pool_assets.addresses.columns.names import (
    Recognised,
    has_addresses,
    known_names,
    recognise,
    require_addresses,
)
from pool_assets.addresses.columns.parts import address_parts, as_text, field_text
from pool_assets.addresses.columns.recognition import understand
from pool_assets.addresses.columns.values import profile
from pool_assets.addresses.parcel_keys import KeyMatcher
from pool_assets.project.errors import InputError
from pool_assets.vectors.coordinates import NoPositionsError
from pool_assets.vectors.names import columns_for, find_column, listed
from pool_assets.vectors.read import Layer, read_layer, read_table
from pool_assets.vectors.streams import OUTSIDE

_FIELDS = {
    "parcels": ("use",),
    "buildings": ("use",),
    "streets": ("name", "kind"),
    "postcodes": ("postcode", "city", "region"),
}
_MAY_HOLD_ADDRESSES = ("addresses", "parcels", "buildings")
# Every county has a few stale rows. More than this share means that a column is misunderstood.
_MOST_CONTRADICTED = 0.1
_log = logging.getLogger(__name__)


class Loader:
    """Notes what became of each file. `unclear` has the questions about polygons' own addresses."""

    def __init__(
        self,
        area: shapely.Geometry | None,
        columns: Mapping[str, str],
        parcel_columns: Sequence[str],
    ) -> None:
        self.area, self.columns, self.parcel_columns = area, columns, parcel_columns
        self.notes: dict[str, Any] = {}
        self.own_addresses: dict[str, gpd.GeoDataFrame] = {}
        self.unclear: list[InputError] = []
        self._headers: list[tuple[str, list[str]]] = []

    def read_shapes(self, role: str, source: str | Path) -> gpd.GeoDataFrame:
        layer, parts = self._read(role, source), None
        warnings: list[str] = []
        found: Recognised = {}
        try:
            found = self._understand(role, layer)
            if has_addresses(found):
                parts, warnings = self._parts(role, layer, found)
        except questions.UnclearColumnsError as error:
            self.unclear.append(error)
            found, warnings = dict(error.found), [f"its own addresses are not used. {error}"]
        if role == "postcodes" and not found:
            raise InputError(
                f"{layer.source} has no postcode, city or region column: its columns are "
                f"{listed(layer.header)}. Name one: --column postcodes.postcode=..."
            )
        fields = {name: field_text(layer.frame, found, name) for name in _FIELDS[role]}
        if role == "parcels":
            fields = {"parcel_key": records.lot_keys(layer.frame, found)} | fields
            fields |= records.people(layer.frame, found) | self._chosen_columns(layer)
            # A shared pool's lead is its property, whichever residents' points lie on it.
            fields |= {f"site_{p}": "" if parts is None else parts[p] for p in ("number", "street")}
        if parts is not None:
            keys = fields.get("parcel_key", pd.Series("", layer.frame.index, dtype="str"))
            own, _ = records.make_records(layer.frame, found, parts, keys, layer.source)
            self.own_addresses[role] = own[own["number"] != ""]
        self._note(role, layer, found, len(layer.frame), {}, warnings)
        return gpd.GeoDataFrame(fields, geometry=layer.frame.geometry)

    def read_addresses(
        self, key: str, source: str | Path, parcels: gpd.GeoDataFrame | None
    ) -> gpd.GeoDataFrame:
        joined_on: Recognised = {}
        try:
            layer = self._read("addresses", source)
        except NoPositionsError as error:
            layer, joined_on = self._read_keyed(source, parcels, error)
        if layer.frame.empty:
            raise InputError(f"{layer.source} has no rows. Check that it is the right file.")
        found = self._understand("addresses", layer) | joined_on
        mapped = columns_for("addresses", self.columns).keys()
        if not has_addresses(found) and "owner_address" in found.keys() - mapped:
            name, reason = found["owner_address"][0], "its name says so"
            raise questions.may_be_owners(layer.source, "addresses", name, "address", reason)
        require_addresses(found, layer.header, layer.source)
        keys = pd.Series("", layer.frame.index, dtype="str")
        if parcels is not None and "parcel_key" in found:
            keys = KeyMatcher(parcels["parcel_key"])(layer.frame[found["parcel_key"][0]])
        parts, warnings = self._parts("addresses", layer, found)
        homes, left_out = records.make_records(layer.frame, found, parts, keys, layer.source)
        if homes.empty:
            raise InputError(
                f"Every row of {layer.source} in the area has {' or '.join(left_out)}. "
                "Check that it is the right file."
            )
        self._note(key, layer, found, len(homes), left_out, warnings)
        return homes

    def check_mapping_used(self) -> None:
        for key, theirs in self.columns.items():
            role, _, ours = key.rpartition(".")
            names = [n for name, header in self._headers if role in ("", name) for n in header]
            if names and theirs and ours != "crs" and not find_column(names, [theirs]):
                raise InputError(
                    f"`columns` maps {key} to '{theirs}', but the files have only {listed(names)}."
                )

    def _read(self, role: str, source: str | Path) -> Layer:
        mapping = columns_for(role, self.columns)

        def in_use(frame: gpd.GeoDataFrame, header: list[str]) -> list[str]:
            try:
                found = understand(frame, header, role, mapping, "")
            except questions.UnclearColumnsError:
                return header
            blank = [column.name for column in profile(frame, header) if column.is_blank]
            return [*blank, *(name for names in found.values() for name in names)]

        return read_layer(
            source,
            role=role,
            within=self.area,
            columns=mapping,
            only=[*known_names(role, mapping), *self.parcel_columns],
            narrow=in_use if role in _MAY_HOLD_ADDRESSES else None,
        )

    def _understand(self, role: str, layer: Layer) -> Recognised:
        mapping = columns_for(role, self.columns)
        return understand(layer.frame, layer.header, role, mapping, layer.source)

    def _parts(self, role: str, layer: Layer, found: Recognised) -> tuple[pd.DataFrame, list[str]]:
        """Each row's address, and what a one-line address beside the parts had to say of them."""
        parts = address_parts(layer.frame, found)
        if not {"street", "address"} <= found.keys():
            return parts, []
        check = cross_check(parts, field_text(layer.frame, found, "address"))
        line = found["address"][0]
        warnings = [f"{check.completed:,} completed from '{line}'"] * bool(check.completed)
        if not check.different:
            return parts, warnings
        problem = f"{check.different:,} do not agree with '{line}', such as {check.example}"
        confirmed = {"street", "address"} <= columns_for(role, self.columns).keys()
        if check.different > _MOST_CONTRADICTED * check.compared and not confirmed:
            problem = f"Of {check.compared:,} addresses in {layer.source}, {problem}"
            error = questions.contradiction(problem, role, line)
            error.found = {ours: found[ours] for ours in ("parcel_key", "use") if ours in found}
            raise error
        _log.warning("Of the addresses in %s, %s", layer.source, problem)
        return parts, [*warnings, problem]

    def _chosen_columns(self, parcels: Layer) -> dict[str, pd.Series]:
        chosen = {}
        for wanted in self.parcel_columns:
            name = wanted if wanted in parcels.header else find_column(parcels.header, [wanted])
            if name not in parcels.frame:
                raise InputError(
                    f"{parcels.source} has no column '{wanted}'. Its columns are "
                    f"{listed(parcels.header, 100)}."
                )
            # A GeoPackage cannot hold both `parcel_KEY` and `parcel_key`.
            clash = str(name).lower() == "key"
            chosen[f"parcel_{name}{'_' * clash}"] = as_text(parcels.frame[name])
        return chosen

    def _read_keyed(
        self, source: str | Path, parcels: gpd.GeoDataFrame | None, error: NoPositionsError
    ) -> tuple[Layer, Recognised]:
        """A table with no coordinates goes on the parcels that its keys name."""
        mapping = columns_for("addresses", self.columns)
        parcels_own = self.notes.get("parcels", {}).get("columns", {}).get("parcel_key", "")
        named = recognise(error.header, "addresses", mapping).get("parcel_key", [None])[0]
        key = named or find_column(error.header, [parcels_own])
        if parcels is None or key is None:
            raise InputError(f"{error} Or give it a parcel_id column, and give parcels.") from None
        match = KeyMatcher(parcels["parcel_key"])
        only = [*known_names("addresses", mapping), *error.header]
        table = read_table(source, role="addresses", only=only, where=lambda t: match(t[key]) != "")
        if table.frame.empty:
            raise InputError(
                f"No '{key}' in {table.source} is the key of a parcel in the area, such as "
                f"{listed(parcels['parcel_key'][:3].tolist())}. Name the two key columns: "
                "--column addresses.parcel_key=... --column parcels.parcel_key=..."
            )
        lots = parcels.drop_duplicates("parcel_key").set_index("parcel_key").geometry
        frame = gpd.GeoDataFrame(table.frame, geometry=lots[match(table.frame[key])].array)
        reasons = {OUTSIDE: "no parcel of that key in the area"}
        left_out = {reasons.get(why, why): count for why, count in table.left_out.items()}
        return Layer(frame, left_out, 0, table.source, table.header), {"parcel_key": [key]}

    def _note(
        self,
        key: str,
        layer: Layer,
        found: Recognised,
        rows: int,
        left_out: dict[str, int],
        warnings: list[str],
    ) -> None:
        self._headers.append((key.partition("_")[0], layer.header))
        self.notes[key] = {
            "source": layer.source,
            "rows": rows,
            "left_out": layer.left_out | left_out,
            "repaired": layer.repaired,
            "columns": {ours: ", ".join(theirs) for ours, theirs in found.items()},
            "warnings": warnings,
        }
