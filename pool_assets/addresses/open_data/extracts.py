"""Downloading an area's extract once, and keeping it: releases vanish and maps change."""

import logging
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import shapely
from filelock import FileLock

from pool_assets.addresses.layers import with_margin
from pool_assets.addresses.open_data import overpass, overture
from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_folder, fingerprint, read_versioned, write_json
from pool_assets.project.ground import Bounds
from pool_assets.vectors.sources import split_source
from pool_assets.vectors.write import write_layer

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_RECORD_NAME = "extract.json"
_PROVIDERS = {"osm": overpass.download, "overture": overture.download}


def local_sources(role: str, source: str, bounds: Bounds, folder: Path) -> dict[str, str]:
    """Any source of a role as a local file. Open data for addresses offers other roles too."""
    if source not in _PROVIDERS:
        return {role: source}
    extract = fetch_extracts(source, bounds, folder / f"{source}-{fingerprint(bounds)}")
    if role not in extract:
        raise InputError(f"'{source}' has no {role}. Give a file instead.")
    return extract if role == "addresses" else {role: extract[role]}


def fetch_extracts(provider: str, bounds: Bounds, folder: Path) -> dict[str, str]:
    """A source for each role that the provider has data for. An existing folder is reused."""
    if provider not in _PROVIDERS:
        raise InputError(f"'{provider}' has no address data. Choose osm or overture.")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if not folder.exists():
                _download(provider, bounds, folder)
    record = read_versioned(folder / _RECORD_NAME, FORMAT_VERSION)
    return {role: f"{folder / provider}.gpkg:{role}" for role in record["rows"]}


def credits_of(sources: Iterable[str]) -> list[str]:
    """The credit that each extract among these sources asks for."""
    records = (split_source(source)[0].with_name(_RECORD_NAME) for source in sources)
    stored = (read_versioned(file, FORMAT_VERSION) for file in records if file.exists())
    return list(dict.fromkeys(record["credit"] for record in stored))


def _download(provider: str, bounds: Bounds, folder: Path) -> None:
    log.info("downloading addresses, buildings and streets from %s", provider)
    unfinished = folder.with_name(f".{folder.name}.pages")
    wider = with_margin(shapely.box(*bounds)).bounds
    download = _PROVIDERS[provider](wider, unfinished)
    layers = {role: frame for role, frame in download.layers.items() if len(frame)}
    if layers:
        with atomic_folder(folder) as scratch:
            for role, frame in layers.items():
                write_layer(frame, scratch / f"{provider}.gpkg", layer=role)
            licence = f"{download.credit}\n\n{download.terms}\n"
            (scratch / "LICENCE.txt").write_text(licence, encoding="utf-8")
            record = {
                "format_version": FORMAT_VERSION,
                "provider": provider,
                "edition": download.edition,
                "fetched_at": datetime.now(UTC).isoformat(timespec="seconds"),
                "bounds": wider,
                "rows": {role: len(frame) for role, frame in layers.items()},
                "credit": download.credit,
            }
            write_json(scratch / _RECORD_NAME, record)
    shutil.rmtree(unfinished, ignore_errors=True)
    if not layers:
        raise InputError(
            f"'{provider}' has no address, building or street in this area. Check its bounds: "
            "west, south, east, north."
        )
