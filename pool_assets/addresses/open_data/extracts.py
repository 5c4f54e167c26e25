"""Making an area's extract once, and keeping it: releases vanish and maps change."""

import logging
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import shapely
from filelock import FileLock, Timeout

from pool_assets.addresses.layers import with_margin
from pool_assets.http.urls import identity_of, public_url
from pool_assets.project.errors import InputError, PoolAssetsError
from pool_assets.project.files import atomic_file, fingerprint, read_versioned, write_json
from pool_assets.project.ground import Bounds
from pool_assets.vectors.sources import source_signature, split_source
from pool_assets.vectors.write import write_layer

if TYPE_CHECKING:
    from pool_assets.addresses.open_data.download import Download

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
# A county edits its layers all year, and has no releases.
SERVICE_KEEP_DAYS = 7
_RECORD_NAME = "extract.json"
_NAMED_SOURCES = ("osm", "overture")
_OSM_FILE = re.compile(r"\.(pbf|osm)(:\w+)?$", re.IGNORECASE)


def local_sources(role: str, source: str, bounds: Bounds, folder: Path) -> dict[str, str]:
    """Any source of a role as a local file. Open data for addresses offers other roles too.

    `folder` is the area's own, beside those of the project's other areas.
    """
    if (extract := _extract_of(role, source, bounds, folder)) is None:
        return {role: source}
    if _is_due(extract):
        # Overpass's rules forbid downloads side by side, so all areas share its lock.
        lock = folder.parent / ".overpass" if source == "osm" else folder / f".{extract.name}"
        with _turn(lock.with_suffix(".lock"), _label(source)):
            if _is_due(extract):
                _update(extract, role, source, with_margin(shapely.box(*bounds)).bounds)
    rows = read_versioned(extract / _RECORD_NAME, FORMAT_VERSION)["rows"]
    if role not in rows:
        raise InputError(f"{_label(source)} has no {role} in this area. Give a file instead.")
    roles = rows if role == "addresses" else [role]
    return {name: f"{extract / _provider(extract)}.gpkg:{name}" for name in roles}


def needs_download(role: str, source: str, bounds: Bounds, folder: Path) -> bool:
    """Whether `local_sources` would fetch or extract anything now."""
    extract = _extract_of(role, source, bounds, folder)
    return extract is not None and _is_due(extract)


def credits_of(sources: Iterable[str]) -> list[str]:
    """The credit that each extract among these sources asks for."""
    records = (split_source(source)[0].with_name(_RECORD_NAME) for source in sources)
    stored = (read_versioned(file, FORMAT_VERSION) for file in records if file.exists())
    return list(dict.fromkeys(record["credit"] for record in stored if record["credit"]))


def _extract_of(role: str, source: str, bounds: Bounds, folder: Path) -> Path | None:
    if "://" in source:
        return folder / f"arcgis-{fingerprint(identity_of(source), role, bounds)}"
    if _OSM_FILE.search(source):
        return folder / f"osm-{fingerprint(source_signature(split_source(source)[0]), bounds)}"
    return folder / f"{source}-{fingerprint(bounds)}" if source in _NAMED_SOURCES else None


def _provider(extract: Path) -> str:
    return extract.name.partition("-")[0]


def _label(source: str) -> str:
    return f"'{source}'" if source in _NAMED_SOURCES else public_url(source)


def _is_due(extract: Path) -> bool:
    """The record is written last, and its time is when the source was last looked at."""
    if not (record := extract / _RECORD_NAME).exists():
        return True
    age_days = (time.time() - record.stat().st_mtime) / 86_400
    return _provider(extract) == "arcgis" and age_days > SERVICE_KEEP_DAYS


@contextmanager
def _turn(lock_file: Path, label: str) -> Iterator[None]:
    lock = FileLock(lock_file)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("waiting for another download from %s to finish", label)
        held = lock.acquire()
    with held:
        yield


def _update(extract: Path, role: str, source: str, bounds: Bounds) -> None:
    log.info("extracting the area's %s from %s", role, _label(source))
    record, unfinished = extract / _RECORD_NAME, extract.with_name(f".{extract.name}.pages")
    kept = read_versioned(record, FORMAT_VERSION) if record.exists() else None
    try:
        download = _download(role, source, bounds, unfinished)
        shutil.rmtree(unfinished, ignore_errors=True)
        if not any(map(len, download.layers.values())):
            raise InputError(
                f"{_label(source)} has nothing in this area. Check that it covers the place, and "
                "the area's bounds: west, south, east, north."
            )
    except PoolAssetsError as error:
        if kept is None:
            raise
        log.warning("%s The download of %s is used.", error, kept["fetched_at"][:10])
        shutil.rmtree(unfinished, ignore_errors=True)
    else:
        if kept is None or kept["edition"] != download.edition:
            _store(download, extract, bounds)
    record.touch()


def _download(role: str, source: str, bounds: Bounds, unfinished: Path) -> Download:
    from pool_assets.addresses.open_data import feature_service, osm_file, overpass, overture

    if source == "overture":
        return overture.download(bounds)
    if source == "osm":
        return overpass.download(bounds, unfinished, unfinished.parents[1] / ".overpass.last-try")
    if "://" in source:
        return feature_service.download(source, role, bounds, unfinished)
    return osm_file.read_osm_file(split_source(source)[0], bounds)


def _store(download: Download, extract: Path, bounds: Bounds) -> None:
    layers = {role: frame for role, frame in download.layers.items() if len(frame)}
    with atomic_file(extract / f"{_provider(extract)}.gpkg") as scratch:
        for role, frame in layers.items():
            write_layer(frame, scratch, layer=role)
        licence = f"{download.credit}\n\n{download.terms}\n".lstrip()
        scratch.with_name("LICENCE.txt").write_text(licence, encoding="utf-8")
    record = {
        "format_version": FORMAT_VERSION,
        "provider": _provider(extract),
        "edition": download.edition,
        "fetched_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "bounds": bounds,
        "rows": {role: len(frame) for role, frame in layers.items()},
        "credit": download.credit,
    }
    write_json(extract / _RECORD_NAME, record)
