"""From the sources that a user names, which may be services, to files on disk."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import shapely

from pool_assets.addresses.layers import AddressLayers, load_address_layers, numbered_sources
from pool_assets.addresses.open_data import local_sources, needs_download
from pool_assets.project.ground import Bounds

Sources = Mapping[str, str | Sequence[str] | None]


def _by_key(given: Sources) -> dict[str, str]:
    others = {role: str(source) for role, source in given.items() if source and role != "addresses"}
    return numbered_sources(given.get("addresses")) | others


def is_downloaded(given: Sources, bounds: Bounds, extracts: Path) -> bool:
    """Whether `local_files` would fetch nothing."""
    return not any(
        needs_download(key.partition("_")[0], source, bounds, extracts)
        for key, source in _by_key(given).items()
    )


def local_files(given: Sources, bounds: Bounds, extracts: Path) -> dict[str, str]:
    """The file for each role, and for `addresses_2` and so on.

    Open data that is given for addresses also fills the roles that have no source of their own.
    """
    files: dict[str, str] = {}
    offered: dict[str, str] = {}
    for key, source in _by_key(given).items():
        role = key.partition("_")[0]
        found = dict(local_sources(role, source, bounds, extracts))
        files[key] = found.pop(role)
        offered = found | offered
    return files | {role: file for role, file in offered.items() if role not in files}


def load_files(
    files: Mapping[str, str],
    within: shapely.Geometry | None,
    columns: Mapping[str, str],
    parcel_columns: Sequence[str],
) -> AddressLayers:
    addresses = [file for key, file in files.items() if key.startswith("addresses")]
    others = {role: file for role, file in files.items() if not role.startswith("addresses")}
    return load_address_layers(
        addresses=addresses, **others, within=within, columns=columns, parcel_columns=parcel_columns
    )
