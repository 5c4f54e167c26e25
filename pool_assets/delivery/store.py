"""Dated delivery folders, and the `latest` link that only ever shows a complete one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from pool_assets.project.errors import InputError, require_format
from pool_assets.project.files import PARTIAL_PREFIX, read_json, read_versioned, sync_to_disk
from pool_assets.project.folder import Project
from pool_assets.project.settings import check_area_name

if TYPE_CHECKING:
    import geopandas as gpd

    from pool_assets.delivery.gates import Gate

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
GEOPACKAGE_NAME = "pools.gpkg"
LATEST = "latest"
NOTES_NAME = "notes.json"


@dataclass(frozen=True)
class Delivery:
    """`notes` are what the analyst may know of it and the client may not."""

    folder: Path
    manifest: dict[str, Any]
    reused: bool = True
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.manifest["delivery"]

    @property
    def counts(self) -> dict[str, int]:
        return self.manifest["counts"]

    @property
    def gates(self) -> list[Gate]:
        from pool_assets.delivery.gates import Gate

        return [Gate(**gate) for gate in (*self.manifest["checks"], *self.notes.get("checks", ()))]

    @property
    def is_whole(self) -> bool:
        """False once someone has moved a file away or saved over it."""
        sizes = {file.name: file.stat().st_size for file in self.folder.iterdir()}
        return all(
            sizes.get(name) == file["bytes"] for name, file in self.manifest["files"].items()
        )

    @cached_property
    def pools(self) -> gpd.GeoDataFrame:
        """This, `homes` and `coverage` are what the next delivery is compared with."""
        return self.read("pools", ["pool_id", "household_id", "lon", "lat"])

    @cached_property
    def homes(self) -> gpd.GeoDataFrame:
        from pool_assets.delivery.columns import TABLES

        return self.read("homes", [*TABLES["changes"], "mailable"])

    @cached_property
    def coverage(self) -> gpd.GeoDataFrame:
        return self.read("coverage")

    def read(self, layer: str, columns: list[str] | None = None) -> gpd.GeoDataFrame:
        """A layer of the GeoPackage, which unlike a CSV keeps every type and character."""
        import pyogrio

        path = self.folder / GEOPACKAGE_NAME
        try:
            return pyogrio.read_dataframe(path, layer=layer, columns=columns, use_arrow=True)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise _damaged(self.folder, error) from None


def latest_delivery(project: Project, area: str) -> Delivery | None:
    folder = (project.deliveries / area / LATEST).resolve()
    if not folder.exists():
        return None
    delivery, notes = open_delivery(folder), read_notes(project, area)
    return replace(delivery, notes=notes) if notes.get("delivery") == delivery.name else delivery


def delivery_folders(project: Project, area: str) -> tuple[Path, ...]:
    """Those that can still be read, the newest first. `-10` follows `-9`."""
    packages = (project.deliveries / area).glob(f"[0-9]*/{GEOPACKAGE_NAME}")
    folders = (package.parent for package in packages if package.with_name(MANIFEST_NAME).exists())
    return tuple(sorted(folders, key=lambda f: (f.name[:18], len(f.name), f), reverse=True))


def analyst_folder(project: Project, area: str) -> Path:
    """Outside `deliveries`, all of which may be handed to a client."""
    return project.root / "reports" / area


def read_notes(project: Project, area: str) -> dict[str, Any]:
    """The notes of the area's last delivery, which outlast the delivery's own folder."""
    file = analyst_folder(project, area) / NOTES_NAME
    return read_versioned(file, FORMAT_VERSION) if file.exists() else {}


def open_delivery(folder: Path) -> Delivery:
    try:
        manifest = read_json(folder / MANIFEST_NAME)
        require_format(folder / MANIFEST_NAME, manifest["format_version"], FORMAT_VERSION)
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise _damaged(folder, error) from None
    return Delivery(folder, manifest)


@contextmanager
def delivering(project: Project, area: str) -> Iterator[Path]:
    """Take the area's turn, clear what a killed run left, and yield an unused dated path."""
    check_area_name(area)
    parent = project.deliveries / area
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / ".lock"):
        for leftover in parent.glob(f"{PARTIAL_PREFIX}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H%M%SZ")
        names = (f"{stamp}-{n}" if n > 1 else stamp for n in count(1))
        yield next(parent / name for name in names if not (parent / name).exists())


def make_latest(folder: Path) -> None:
    """Point `latest` at a finished delivery, in one step."""
    latest, link = folder.with_name(LATEST), folder.with_name(".next")
    link.unlink(missing_ok=True)
    link.symlink_to(folder.name, target_is_directory=True)
    if latest.is_dir() and not latest.is_symlink():  # copying a project can turn links to folders
        latest.rename(folder.with_name(f"before-{folder.name}"))
    link.replace(latest)
    sync_to_disk(folder.parent)


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(
        f"The delivery in {folder} has been changed or damaged ({error}). Restore it, or delete "
        f"{folder.with_name(LATEST)} to deliver again with no comparison to it."
    )
