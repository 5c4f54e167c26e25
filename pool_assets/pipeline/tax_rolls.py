"""An area's tax roll, as a source of its delivery."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pool_assets.pipeline.graph import SOURCES, Facts, Source
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint

if TYPE_CHECKING:
    from pool_assets.addresses.tax_roll import TaxRoll
    from pool_assets.pipeline.sources import AreaSources


def read_area_roll(sources: AreaSources, notes: Mapping[str, Any]) -> TaxRoll | None:
    """`notes` are those of the area's address layers, which name the parcels' key column."""
    from pool_assets.addresses.tax_roll import read_roll

    area = sources.area
    if not area.roll:
        return None
    if not notes.get("parcels", {}).get("rows"):
        raise InputError("A tax roll is compared by parcel, and the area has none. Give --parcels.")
    key_column = notes["parcels"]["columns"].get("parcel_key")
    if not key_column:
        raise InputError(
            f"No column of {notes['parcels']['source']} is known to hold the keys that the roll "
            "uses. Name one: --column parcels.parcel_key=..."
        )
    return read_roll(area.roll, sources.address_sources["parcels"], key_column, area.columns)


def _signature(sources: AreaSources) -> Facts:
    from pool_assets.vectors.read import source_signature

    roll, columns = sources.area.roll, sources.area.columns
    if not roll:
        return {"tax_roll": None}
    own = {ours: theirs for ours, theirs in columns.items() if ours.startswith("roll.")}
    signature = source_signature(roll, sources.project.cache)
    return {"tax_roll": fingerprint(Path(roll).name, signature, own)}


SOURCES["tax_roll"] = Source(
    "address_files", lambda run: run.sources, lambda run: _signature(run.sources)
)
