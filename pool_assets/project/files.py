"""Fingerprints, and writes that appear whole or not at all."""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pool_assets.project.errors import InputError, require_format

PARTIAL_PREFIX = ".partial-"
# Some file systems keep times to two seconds, so a second edit within that keeps the stamp.
CLOCK_TICK_S = 2


def fingerprint(*parts: Any) -> str:
    """Sixteen hex digits that change whenever a JSON-like part does."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_stamp(path: Path) -> str:
    """A fingerprint of a file's place, size and times. Any edit changes it, and so does `chmod`."""
    status = path.stat()
    return fingerprint(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def file_signature(path: Path, cache_dir: Path | None = None) -> str:
    """A fingerprint of all of a file's bytes, which are read again only when its stamp changes.

    The process remembers it, and with `cache_dir` so do later processes.
    """
    stamp, status = file_stamp(path), path.stat()
    if abs(time.time() - max(status.st_mtime, status.st_ctime)) < CLOCK_TICK_S:
        return file_sha256(path)[:16]
    return _remembered_signature(path, stamp, cache_dir)


@lru_cache(maxsize=65_536)
def _remembered_signature(path: Path, stamp: str, cache_dir: Path | None) -> str:
    if cache_dir is None:
        return file_sha256(path)[:16]
    note = cache_dir / "signatures-v1" / fingerprint(path.resolve())
    with suppress(OSError, ValueError):
        noted_stamp, signature = note.read_text().split()
        if noted_stamp == stamp and len(signature) == 16:
            return signature
    signature = file_sha256(path)[:16]
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{stamp} {signature}")
    return signature


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync_to_disk(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _staging_folder(beside: Path) -> Iterator[Path]:
    staging = beside.with_name(PARTIAL_PREFIX + uuid.uuid4().hex[:12])
    staging.mkdir(parents=True)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name that replaces `path` if the block succeeds.

    Files written beside it, such as the other parts of a Shapefile, move with it.
    """
    with _staging_folder(path) as staging:
        yield staging / path.name
        for written in sorted(staging.iterdir(), key=lambda file: file.name == path.name):
            sync_to_disk(written)
            written.replace(path.with_name(written.name))
        sync_to_disk(path.parent)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path`, which must be new, if the block succeeds."""
    with _staging_folder(path) as staging:
        yield staging
        for written in (*staging.rglob("*"), staging):
            sync_to_disk(written)
        staging.rename(path)
        sync_to_disk(path.parent)


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=1, default=str) + "\n"
    # A staging folder goes to disk, and into place, as a whole.
    is_staged = path.parent.name.startswith(PARTIAL_PREFIX)
    with nullcontext(path) if is_staged else atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A stored JSON object without its `format_version`, which must be one this release reads."""
    try:
        content = read_json(path)
        require_format(path, content.pop("format_version"), newest)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged. Restore it from a backup.") from None
    return content
