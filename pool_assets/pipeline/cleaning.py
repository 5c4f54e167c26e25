"""Freeing intermediate files. Deliveries, labels, verdicts, checkpoints and extracts stay."""

import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from pool_assets.pipeline.building import Stage
from pool_assets.pipeline.locks import area_lock
from pool_assets.pipeline.stages import client_delivery
from pool_assets.project.files import PARTIAL_PREFIX
from pool_assets.project.folder import Project


@dataclass(frozen=True)
class Cleaned:
    freed_bytes: int
    busy_areas: list[str]


def clean(project: Project, *, dry_run: bool = False) -> Cleaned:
    """Delete superseded results, those of removed areas, and what killed runs left behind."""
    freed_bytes, busy = 0, []
    for area in sorted(path.parent.name for path in project.artefacts.root.glob("*/study_area")):
        try:
            with area_lock(project, area).acquire(timeout=0):
                for folder in list(_unneeded(project, area)):
                    freed_bytes += sum(file.lstat().st_size for file in folder.rglob("*"))
                    if not dry_run:
                        _discard(folder)
        except Timeout:
            busy.append(area)
    return Cleaned(freed_bytes, busy)


def _unneeded(project: Project, area: str) -> Iterator[Path]:
    store, removed = project.artefacts, area not in project.settings().areas
    for asset in _assets(client_delivery):
        folder, current = store.root / area / asset, store.current(asset, area)
        if removed:
            yield from store.root.glob(f"{area}/{asset}")
        else:
            keep = current.folder if current else None
            yield from (path for path in folder.glob("*/") if path != keep)
    yield from (project.deliveries / area).glob(f"{PARTIAL_PREFIX}*/")


def _discard(folder: Path) -> None:
    """Rename first, so that a kill cannot leave half a result under its own name."""
    shutil.rmtree(folder.rename(folder.with_name(PARTIAL_PREFIX + uuid.uuid4().hex)))


def _assets(stage: Stage) -> set[str]:
    return {stage.name}.union(*map(_assets, stage.parents))
