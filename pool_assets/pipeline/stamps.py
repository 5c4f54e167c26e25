"""Telling from files' sizes and times alone that an area's sources are as they were last seen.

Looking at the sources themselves needs GDAL and pandas, whose import takes longer than the look.
"""

import glob
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from pool_assets.pipeline.graph import Facts
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.files import CLOCK_TICK_S, fingerprint, read_json, write_json
from pool_assets.project.folder import SHIPPED_MODELS, Project

FORMAT_VERSION = 1
Stats = dict[str, tuple[int, ...]]


class SourceStamp:
    """The state of every local file that an area's sources rest on. Take it before reading them."""

    def __init__(self, project: Project, name: str) -> None:
        self._taken_s, self._file = time.time(), project.cache / "sources" / f"{name}.json"
        # Named by its text too, so a run straight after `area add` need not distrust its times.
        own = _code_stamp(), _stats([project.settings_file]), project.settings_file.read_bytes()
        settings, area = project.settings(), project.area(name)
        sections = (area, settings.delivery, settings.outlines)
        texts = list(_texts([section.model_dump() for section in sections]))
        # A server can change at any time, and no file would show it.
        self._is_local = not any(t == "naip" or "://" in t or t.startswith("/vsi") for t in texts)
        self._flights = [source for source in (area.imagery, area.earlier) if source]
        kept = (project.verdicts_file, project.checkpoints, project.extracts / name)
        named = (project.root / os.path.expanduser(text) for text in texts)  # noqa: PTH111
        self._stats = named_stats([*kept, *named])
        self.value = fingerprint(FORMAT_VERSION, own, self._stats)

    def recall(self) -> dict[str, Facts]:
        """What `remember` was told of each source, if no file has been written since."""
        with suppress(OSError, ValueError):
            note = read_json(self._file)
            if note["stamp"] == fingerprint(self.value, named_stats(map(Path, note["members"]))):
                return note["observed"]
        return {}

    def remember(self, observed: dict[str, Facts]) -> None:
        from pool_assets.imagery.files import list_inputs

        with suppress(*USER_ERRORS):
            listed = (file for source in self._flights for file in list_inputs(source))
            # A VRT's members can lie anywhere.
            members = [file for file in listed if str(file) not in self._stats]
            stats = named_stats(members)
            written_s = max(stat[-1] for stat in (self._stats | stats).values()) / 1e9
            if self._is_local and written_s < self._taken_s - CLOCK_TICK_S:
                stamp = fingerprint(self.value, stats)
                write_json(self._file, {"stamp": stamp, "members": members, "observed": observed})


def named_stats(names: Iterable[Path]) -> Stats:
    """Of all that each FILE, FILE:LAYER, folder or glob may name, with their side files."""
    found: set[str] = set()
    for name in (each for n in names for each in accumulate(str(n).split(":"), "{}:{}".format)):
        for pattern in (name, f"{glob.escape(name)}/**", glob.escape(name)):
            found.update(glob.iglob(pattern, recursive=True))  # noqa: PTH207
    stems = defaultdict(set)
    for path in map(Path, found):
        stems[path.parent].add(_stem(path.name))
    files = []
    for folder, wanted in stems.items():
        with suppress(OSError):
            files += [path for path in folder.iterdir() if _stem(path.name) in wanted]
    # Links to files have side files at both ends.
    targets = [file.resolve() for file in files if file.is_symlink() and file.is_file()]
    return _stats(files) | (named_stats(targets) if targets else {})


@cache
def _code_stamp() -> str:
    """Of the package's files, which say how sources are read."""
    files = SHIPPED_MODELS.parent.rglob("*.*")
    return fingerprint(_stats(path for path in files if path.suffix != ".pyc"))


def _stem(name: str) -> str:
    return name.partition(".")[0].lower()


def _stats(paths: Iterable[Path]) -> Stats:
    stats: Stats = {}
    for path in paths:
        with suppress(OSError):
            s = path.stat()
            # SQLite's readers touch its shared memory and leave an empty log.
            if s.st_size and not (S_ISDIR(s.st_mode) or path.name.endswith("-shm")):
                stats[str(path)] = s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns
    return stats


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif isinstance(value, str) and value:
        yield value
