"""Freeing intermediate files. Deliveries, labels, verdicts, checkpoints and extracts stay."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from filelock import Timeout

from pool_assets.addresses.geocoders import forget_expired
from pool_assets.pipeline.locks import area_lock
from pool_assets.pipeline.pool_stages import SHARD_LIST_NAME, shard_folder
from pool_assets.pipeline.stages import area_stages
from pool_assets.project.files import PARTIAL_PREFIX, read_json
from pool_assets.project.folder import Project


@dataclass(frozen=True)
class Cleaned:
    freed_bytes: int
    busy_areas: list[str]


def clean(project: Project, *, downloads: bool = False, dry_run: bool = False) -> Cleaned:
    """Delete superseded results, those of removed areas, and what killed runs left behind.

    `downloads` adds the fetched imagery, which areas share, if none of them is running.
    """
    freed_bytes, busy = 0, []

    def free(paths: Iterable[Path]) -> None:
        nonlocal freed_bytes
        for path in list(paths):
            freed_bytes += sum(each.lstat().st_size for each in chain([path], path.rglob("*")))
            if not dry_run:
                _discard(path)

    if not dry_run:
        forget_expired(project)
    for area in sorted(path.parent.name for path in project.artefacts.root.glob("*/study_area")):
        try:
            with area_lock(project, area).acquire(timeout=0):
                free([*_old_results(project, area), *_old_shards(project, area)])
        except Timeout:
            busy.append(area)
    if downloads and not busy:
        free(project.cache.glob("imagery-v*/*"))
    return Cleaned(freed_bytes, busy)


def _old_results(project: Project, area: str) -> Iterator[Path]:
    store, removed = project.artefacts, area not in project.settings().areas
    for asset in (stage.name for stage in area_stages()):
        folder, current = store.root / area / asset, store.current(asset, area)
        if removed:
            yield from store.root.glob(f"{area}/{asset}")
        else:
            keep = current.folder if current else None
            yield from (path for path in folder.glob("*/") if path != keep)
    yield from (project.deliveries / area).glob(f"{PARTIAL_PREFIX}*/")


def _old_shards(project: Project, area: str) -> list[Path]:
    """Those from before the current scan that it does not use. Later ones are work in progress."""
    shards = list(shard_folder(project, area).glob("*"))
    if area not in project.settings().areas:
        return shards
    if (scan := project.artefacts.current("detections", area)) is None:
        return []
    listing = scan.folder / SHARD_LIST_NAME
    in_use, scanned_at = set(read_json(listing)), listing.stat().st_mtime
    return [
        path for path in shards if path.name not in in_use and path.stat().st_mtime < scanned_at
    ]


def _discard(path: Path) -> None:
    if path.is_dir():
        # Renamed first, so that a kill cannot leave half a result under its own name.
        shutil.rmtree(path.rename(path.with_name(PARTIAL_PREFIX + uuid.uuid4().hex)))
    else:
        path.unlink()
