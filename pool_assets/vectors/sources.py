"""From "path" or "path:layer" to one table inside one file."""

import gzip
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyogrio
import shapely

from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.files import file_signature, fingerprint
from pool_assets.vectors import limits
from pool_assets.vectors.names import listed, plain_name
from pool_assets.vectors.roles import LINES, POINTS, POLYGONS, names_some_role, role_named
from pool_assets.vectors.workbooks import open_workbook, table_sheets

DELIMITED = (".csv", ".tsv", ".txt", ".psv")
WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".geoparquet")
JSON = (".geojson", ".json", ".geojsonl", ".geojsons", ".jsonl", ".ndjson")
_LAYERED = (".gpkg", ".kml", ".gdb")
_READABLE = (*DELIMITED, *WORKBOOKS, *PARQUET, *JSON, *_LAYERED, ".shp", ".fgb")
_SIDECARS = {".shp": (".dbf", ".shx", ".prj", ".cpg"), **dict.fromkeys(DELIMITED, (".prj",))}
_MOST_FOLDERS_LOOKED_INTO = 12
_DIMENSIONS = {"Point": POINTS, "LineString": LINES, "Polygon": POLYGONS}


@dataclass(frozen=True)
class Part:
    """A file, or a member of an archive, and perhaps a layer or sheet of that."""

    path: Path
    member: str | None = None
    layer: str | None = None
    dimension: int | None = None

    @property
    def packed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def suffix(self) -> str:
        return Path(self.member or (self.path.stem if self.packed else self.path)).suffix.lower()

    @property
    def name(self) -> str:
        return self.layer or Path(self.member or self.path).stem

    @property
    def label(self) -> str:
        """For messages and deliveries, so it holds no folder."""
        inner = (self.layer or self.member) and self.name != self.path.stem
        return f"{self.path.name}:{self.name}" if inner else self.path.name

    @property
    def gdal_path(self) -> str:
        if self.member:
            return f"/vsizip/{{{self.path}}}/{self.member}"
        return f"/vsigzip/{self.path}" if self.packed else str(self.path)

    def side_file(self, suffix: str) -> "Part | None":
        """The file or member beside this one that differs only in its suffix, in either case."""
        spellings = (suffix, suffix.upper())
        if not self.member:
            return next(
                (Part(f) for s in spellings if (f := self.path.with_suffix(s)).exists()), None
            )
        with zipfile.ZipFile(self.path) as archive:
            names = {str(PurePosixPath(self.member).with_suffix(s)) for s in spellings}
            return next((Part(self.path, n) for n in archive.namelist() if n in names), None)

    @contextmanager
    def open(self) -> Iterator[IO[bytes] | Any]:
        if self.member:
            with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as file:
                yield file
        else:
            with gzip.open(self.path) if self.packed else self.path.open("rb") as file:
                yield file


def split_source(source: str | Path) -> tuple[Path, str | None]:
    """The file, which must exist, and the layer if one is named."""
    source = str(source)
    if "://" in source:
        raise InputError("Vector files are read from disk. Download the file and give its path.")
    for cut in (len(source), *(i for i, c in enumerate(source) if c == ":")):
        path = Path(source[:cut]).expanduser()
        if cut and path.exists():
            return path.absolute(), source[cut + 1 :] or None
    raise InputError(f"{source} does not exist. Check the path.")


def source_signature(source: str | Path, cache_dir: Path | None = None) -> str:
    """A fingerprint of the source's content, whatever its folder, permissions and times."""
    path, layer = split_source(source)
    # ArcGIS leaves locks in a geodatabase that it has open.
    files = sorted(set(path.rglob("*")) - set(path.glob("*.lock"))) if path.is_dir() else [path]
    sidecars = _SIDECARS.get(path.suffix.lower(), ())
    files += [path.with_suffix(case) for s in sidecars for case in (s, s.upper())]
    # QGIS keeps edits in the write-ahead log, and leaves an empty one when it only looks.
    files.append(path.with_name(f"{path.name}-wal"))
    present = (file for file in files if file.is_file() and file.stat().st_size)
    return fingerprint(layer, [file_signature(file, cache_dir) for file in present])


def choose_part(source: str | Path, role: str, known_names: Collection[str]) -> Part:
    """The named layer, else the only one that fits the role."""
    path, layer = split_source(source)
    parts = all_parts(source, None if layer else known_names)
    chosen = parts if layer or len(parts) == 1 else _fitting(parts, role)
    if len(chosen) != 1:
        names = [(layer and part.member) or part.name for part in parts]
        raise InputError(
            f"It is not clear which layer of {path} to read for '{role}': it has {listed(names)}. "
            f"Name one after a colon, such as {path.name}:{names[0]}"
        )
    return chosen[0]


def all_parts(source: str | Path, known_names: Collection[str] | None = None) -> list[Part]:
    """The named layer, or every layer. With `known_names`, only the sheets that look like data."""
    path, layer = split_source(source)
    parts = [part for file in _files(path) for part in _layers(file, known_names)]
    if not parts:
        raise InputError(f"{path} holds no table or layer. Check that it is the right file.")
    if not layer:
        return parts
    named = [part for part in parts if layer in (part.name, part.member)]
    named = named or [part for part in parts if plain_name(part.name) == plain_name(layer)]
    if not named:
        names = listed([part.name for part in parts])
        raise InputError(f"{path} has no layer '{layer}'. Its layers are {names}.")
    return named


def _fitting(parts: list[Part], role_name: str) -> list[Part]:
    role = role_named(role_name)
    if not role.words:
        return parts
    shaped = [part for part in parts if part.dimension in (None, *role.dimensions)]
    return (
        [part for part in shaped if plain_name(part.name) == role_name]
        or [part for part in shaped if role.names(part.name)]
        or [p for p in shaped if p.dimension is not None and not names_some_role(p.name)]
        or [part for part in shaped if not names_some_role(part.name)]
    )


def _files(path: Path) -> list[Part]:
    whole = Part(path)
    if whole.suffix in (".zip", ".kmz") and not whole.packed:
        return _members(path)
    if whole.suffix not in _READABLE or (whole.packed and whole.suffix not in DELIMITED + JSON):
        raise InputError(
            f"{path} is not a kind of file that can be read. Save it as CSV, XLSX, GeoPackage, "
            "Shapefile, GeoJSON, KML or GeoParquet."
        )
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty. Export or download it again.")
    if whole.packed:
        limits.check_gzip(path)
    limits.check_unpacked(path.name, whole.suffix, path.stat().st_size)
    return [whole]


def _members(path: Path) -> list[Part]:
    with zipfile.ZipFile(path) as archive:
        limits.check_zip(path.name, archive)
        members = archive.infolist()
    names: dict[str, None] = {}
    for member in members:
        inner = PurePosixPath(member.filename)
        limits.check_unpacked(path.name, inner.suffix.lower(), member.file_size)
        if inner.parent.suffix.lower() == ".gdb":
            inner = inner.parent
        hidden = inner.name.startswith(".") or "__MACOSX" in inner.parts
        if inner.suffix.lower() in _READABLE and not hidden:
            if member.flag_bits & 1:
                raise InputError(f"{path} has a password. Unpack it and give the file inside.")
            names[str(inner)] = None
    if len(names) > limits.MAX_LAYERS:
        raise LimitError(f"{path} has more than {limits.MAX_LAYERS:,} files. Unpack the right one.")
    parts = [Part(path, name) for name in names]
    # Beside real data, a .txt is a licence or a read-me.
    return [part for part in parts if part.suffix != ".txt"] or parts


def _layers(file: Part, known_names: Collection[str] | None) -> list[Part]:
    if file.suffix in WORKBOOKS:
        with file.open() as packed, open_workbook(packed, file.label) as workbook:
            sheets = [sheet.title for sheet in workbook.worksheets]
            if known_names is not None:
                sheets = table_sheets(workbook, known_names)
        return [replace(file, layer=sheet) for sheet in sheets]
    if file.suffix not in _LAYERED:
        return [file]
    layers = [
        replace(file, layer=name, dimension=_dimension(shape or ""))
        for name, shape in pyogrio.list_layers(file.gdal_path)
        if name != "layer_styles"
    ]
    if file.suffix == ".kml" and 1 < len(layers) <= _MOST_FOLDERS_LOOKED_INTO:
        # KML's folders state no kind of shape, and many are empty.
        firsts = (
            pyogrio.raw.read(file.gdal_path, part.layer, max_features=1)[2] for part in layers
        )
        return [
            replace(part, dimension=int(shapely.get_dimensions(shapely.from_wkb(first[0], "fix"))))
            for part, first in zip(layers, firsts, strict=True)
            if len(first)
        ]
    return layers


def _dimension(geometry_type: str) -> int | None:
    return next((number for word, number in _DIMENSIONS.items() if word in geometry_type), None)
