"""Telling from files' sizes and times alone whether an area is worth a closer look."""

import glob
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from pool_assets.pipeline.sources import AreaSources

# What no local file shows, such as a server's new imagery, is looked for this often.
RECHECK_S = 3600


def area_stamp(project: Project, name: str) -> str:
    """Changes when a local file that the area's results rest on is written, and every hour."""
    settings = project.settings()
    named = [project.area(name), settings.delivery, settings.outlines]
    own = (
        project.settings_file.name,
        f"{project.verdicts_file.name}*",
        f"{project.checkpoints.name}/*.json",
        f"{project.checkpoints.name}/cycle_*",
        f"{project.extracts.name}/{name}/*",
        f"{project.artefacts.root.name}/{name}/*/current.json",
        f"{project.deliveries.name}/{name}/latest/*",
    )
    # SQLite's readers touch the shared memory and leave an empty log.
    files = [path for each in own for path in project.root.glob(each) if path.name[-4:] != "-shm"]
    return _stamp([*files, *_named_files(project, [each.model_dump() for each in named])])


def watching_run(project: Project, name: str) -> AreaRun:
    """A view that downloads no addresses, and opens the imagery only if it may have changed."""
    run, area = AreaRun(project, name), project.area(name)
    tiles = project.artefacts.current("imagery_tiles", name)
    stamp = _stamp(list(_named_files(project, [area.imagery, area.boundary])))
    run.sources = _sources(project, name, fingerprint(area, stamp, tiles and tiles.fingerprint))
    run.may_download = False
    return run


@lru_cache(maxsize=256)
def _sources(project: Project, name: str, _stamp: str) -> "AreaSources":
    return AreaRun(project, name).sources


def _stamp(paths: list[Path]) -> str:
    found = ((path, path.stat()) for path in sorted(paths) if path.exists())
    stats = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in found if s.st_size]
    return fingerprint(stats, time.time() // RECHECK_S)


def _named_files(project: Project, settings: Any) -> Iterator[Path]:
    """The files, side files, folders and globs that any text among some settings names."""
    for text in _texts(settings):
        path = project.root / Path(text).expanduser()
        # Most texts name no file, and some are too long to.
        with suppress(OSError):
            yield from path.rglob("*") if path.is_dir() else ()
            yield from map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207
            yield from path.parent.glob(f"{glob.escape(path.name.split(':')[0].split('.')[0])}.*")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif isinstance(value, str) and value and "://" not in value:
        yield value
