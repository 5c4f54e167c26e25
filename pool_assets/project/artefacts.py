"""Immutable results named by a fingerprint of what made them.

This one mechanism gives caching, resuming and staleness.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from pool_assets.project.errors import InputError, require_format
from pool_assets.project.files import atomic_folder, fingerprint, read_json, write_json

if TYPE_CHECKING:
    import geopandas as gpd

FORMAT_VERSION = 1
RECORD_NAME = "artefact.json"
POINTER_NAME = "current.json"


@dataclass(frozen=True)
class Artefact:
    """A folder of GeoParquet tables (and perhaps a picture) that one asset made for one area."""

    asset: str
    area: str
    fingerprint: str
    folder: Path
    created_at: str
    seconds: float
    parents: list[str] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    reused: bool = True

    def has(self, table: str) -> bool:
        return (self.folder / f"{table}.parquet").exists()

    def read(self, table: str) -> "gpd.GeoDataFrame":
        from pool_assets.project.geoparquet import read_geoparquet

        return read_geoparquet(self.folder / f"{table}.parquet")


@dataclass(frozen=True)
class ArtefactStore:
    """Keeps `ROOT/area/asset/fingerprint/`, and which fingerprint is the current one."""

    root: Path

    def build(
        self,
        asset: str,
        area: str,
        make: Callable[[Path], Mapping[str, Any]],
        *,
        parents: Sequence[Artefact] = (),
        inputs: Mapping[str, Any] | None = None,
    ) -> Artefact:
        """Return the result for these parents and inputs, and make it the current one.

        `make` runs only if there is none yet. It fills a folder and returns JSON metadata.
        `inputs` is stored, so it must hold no secret.
        """
        parent_ids = [parent.fingerprint for parent in parents]
        inputs = dict(inputs or {})
        name = fingerprint(asset, area, parent_ids, inputs)
        folder = self.root / area / asset / name
        with FileLock(folder.with_name(".lock")):
            reused = folder.exists()
            if not reused:
                with atomic_folder(folder) as scratch:
                    started = perf_counter()
                    metadata = dict(make(scratch))
                    seconds = round(perf_counter() - started, 3)
                    now = datetime.now(UTC).isoformat(timespec="seconds")
                    made = Artefact(asset, area, name, folder, now, seconds, parent_ids, inputs)
                    record = asdict(made) | {"metadata": metadata}
                    del record["folder"], record["reused"]
                    write_json(scratch / RECORD_NAME, {"format_version": FORMAT_VERSION, **record})
            write_json(folder.parent / POINTER_NAME, name)
        return replace(_load(folder), reused=reused)

    def current(self, asset: str, area: str) -> Artefact | None:
        pointer = self.root / area / asset / POINTER_NAME
        if not pointer.exists():
            return None
        folder = pointer.with_name(read_json(pointer))
        return _load(folder) if folder.exists() else None

    def require(self, asset: str, area: str) -> Artefact:
        artefact = self.current(asset, area)
        if artefact is None:
            raise InputError(f"Area '{area}' has no {asset} yet. Run: pool-assets run {area}")
        return artefact


def _load(folder: Path) -> Artefact:
    record = read_json(folder / RECORD_NAME)
    require_format(folder, record.pop("format_version", 1), FORMAT_VERSION)
    return Artefact(folder=folder, **record)
