"""Imagery on disk: one file, a folder or a glob."""

import glob
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path

import shapely
from rasterio.io import DatasetReader

from pool_assets.imagery.colours import settle_colours
from pool_assets.imagery.inspection import opened
from pool_assets.imagery.local_file import LocalFile, inspect_local
from pool_assets.imagery.mosaic import Imagery, build_mosaic, with_context
from pool_assets.imagery.raster import Raster
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.files import file_signature, file_stamp, fingerprint
from pool_assets.project.ground import Bounds
from pool_assets.project.progress import progress_bar
from pool_assets.project.settings.imagery import ImagerySettings

MAX_FILES = 50_000
_SAMPLED_PIECES = 16
# Comparing a file with its own overviews takes several times as long as opening it.
_MOST_CHECKED_FILES = 100
# Hashing more than this, for an area that needs under a twentieth, costs more than a rescan.
_ALWAYS_HASHED_BYTES = 16 * 2**30
_LEAST_HASHED_SHARE = 0.05
_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp"}
_SUFFIXES = {".tif", ".tiff", ".jp2", ".img", ".mbtiles", ".sid", ".ecw", *_PICTURE_SUFFIXES}


def check_file_count(count: int, source: str) -> None:
    if count > MAX_FILES:
        raise LimitError(
            f"{source} holds more than the limit of {MAX_FILES:,} image files. "
            "Split it into several areas."
        )


def open_files(
    source: str, reading: ImagerySettings, bounds: Bounds | None, cache_dir: Path | None
) -> Imagery:
    paths = _find_files(source)
    rasters, contents, notes = [], set(), []
    is_checked = len(paths) <= _MOST_CHECKED_FILES
    for path in progress_bar(paths, "Opening imagery", unit="file"):
        with (
            _one_of_many() if len(paths) > 1 else nullcontext(),
            opened(LocalFile(path)) as dataset,
        ):
            is_picture = path.suffix.lower() in _PICTURE_SUFFIXES
            if (
                len(paths) > 1
                and is_picture
                and dataset.transform.is_identity
                and not dataset.gcps[0]
            ):
                notes.append(f"{path.name} was left out: it has no world file.")
            else:
                files = _files_of(dataset, {path})
                raster = inspect_local(dataset, path, files, reading, is_checked)
                rasters.append(_signed(raster, files, bounds, cache_dir))
                contents |= {_content_sample(file) for file in files if _is_image(file)}
    if not rasters:
        raise InputError(
            f"No picture in {source} has a CRS or a world file, so their place on the ground is "
            "unknown. Georeference them."
        )
    imagery = build_mosaic(source, "files", settle_colours(rasters, reading), bounds, notes)
    places = sorted(raster.transform[:6] for raster in rasters)
    return replace(imagery, identity=fingerprint(sorted(contents), places))


def list_inputs(source: str) -> list[Path]:
    """A source's image files on disk, with the members of any VRT. None if it is remote."""
    paths = (
        []
        if source == "naip" or "://" in source or source.startswith("/vsi")
        else _find_files(source)
    )
    for index in [path for path in paths if path.suffix.lower() == ".vrt"]:
        with opened(LocalFile(index)) as dataset:
            paths += _files_of(dataset, {index})
    return paths


@contextmanager
def _one_of_many() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        hint = "To leave this file out, give a glob that matches only the others."
        raise type(error)(f"{error} {hint}") from None


def _find_files(source: str) -> list[Path]:
    path = Path(source).expanduser().absolute()
    if path.is_file():
        return [path]
    pattern = f"{glob.escape(str(path))}/**/*" if path.is_dir() else str(path)

    def matching(suffixes: Iterable[str]) -> list[Path]:
        matches = map(Path, glob.iglob(pattern, recursive=True))  # noqa: PTH207
        images = (match for match in matches if match.suffix.lower() in suffixes)
        return sorted(islice(images, MAX_FILES + 1))

    # A VRT among image files is an index of them, and would have them scanned twice.
    paths = matching(_SUFFIXES) or matching({".vrt", ".gpkg"})
    check_file_count(len(paths), source)
    if not paths:
        raise InputError(
            f"There is no imagery at {source}. Give a file, a folder, a quoted glob or a URL."
        )
    return paths


def _files_of(dataset: DatasetReader, seen: set[Path]) -> list[Path]:
    """The file, its sidecars, and every member of a VRT, however deeply nested."""
    # QGIS rewrites this sidecar on merely showing a file. What it says is in the signature anyway.
    files = [Path(name) for name in dataset.files if not name.endswith(".aux.xml")]
    members = files[1:] if dataset.driver == "VRT" else []
    # Each is opened now, since a VRT may later give black for a member that it cannot open.
    for path in [file for file in members if not str(file).startswith("/vsi") and file not in seen]:
        seen.add(path)
        with opened(LocalFile(path)) as member:
            files += _files_of(member, seen)
    if dataset.driver in ("MBTiles", "GPKG"):
        files.append(Path(f"{dataset.name}-wal"))
    return files


def _signed(
    raster: Raster, files: list[Path], bounds: Bounds | None, cache_dir: Path | None
) -> Raster:
    """Signed by its files' bytes where a project can keep their hashes, else by their times."""
    sizes = {file: size for file in files if file.is_file() and (size := file.stat().st_size)}
    ground = raster.footprint
    wanted = ground if bounds is None else ground.intersection(shapely.box(*with_context(bounds)))
    least_share = _LEAST_HASHED_SHARE * (sum(sizes.values()) > _ALWAYS_HASHED_BYTES)
    if cache_dir and wanted.area > least_share * ground.area:
        versions = [file_signature(file, cache_dir) for file in sizes]
    else:
        versions = [file_stamp(file) for file in sizes]
    return replace(raster, signature=fingerprint(raster.signature, versions))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in {*_SUFFIXES, ".gpkg"} and path.is_file()


def _content_sample(path: Path) -> str:
    """A hash of a file's size and of a few pieces spread through it."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb", buffering=0) as file:
        for piece in range(_SAMPLED_PIECES):
            file.seek(size * piece // _SAMPLED_PIECES)
            digest.update(file.read(4096))
    return digest.hexdigest()
