"""How large an input may be. docs/input-files.md states the same figures."""

import zipfile
import zlib
from pathlib import Path

from pool_assets.project.errors import LimitError

MEGABYTE = 1_000_000
MAX_KEPT_ROWS = 5_000_000
MAX_KEPT_BYTES = 1_000 * MEGABYTE
MAX_COLUMNS = 2_000
MAX_LINE_BYTES = 8 * MEGABYTE
MAX_LAYERS = 1_000
MAX_PACKING_RATIO = 300
# Only formats that cannot be streamed have a limit on the file itself.
MAX_UNPACKED_BYTES = {".kml": 100 * MEGABYTE, ".xlsx": 500 * MEGABYTE}
MAX_WORKBOOK_TEXT_BYTES = 100 * MEGABYTE
_HARMLESS_BYTES = 32 * MEGABYTE


def check_kept(label: str, rows: int, size_bytes: int = 0) -> None:
    if rows > MAX_KEPT_ROWS or size_bytes > MAX_KEPT_BYTES:
        raise LimitError(
            f"{label} has more than the limit of {MAX_KEPT_ROWS:,} rows or "
            f"{MAX_KEPT_BYTES // MEGABYTE:,} MB in the area. Split the work into smaller areas."
        )


def check_columns(label: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise LimitError(
            f"{label} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Delete the columns that are not needed."
        )


def check_unpacked(label: str, suffix: str, size_bytes: int) -> None:
    _check_size(label, size_bytes, MAX_UNPACKED_BYTES.get(suffix, size_bytes))


def check_zip(label: str, archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    unpacked_bytes = sum(member.file_size for member in members)
    _check_ratio(label, unpacked_bytes, sum(member.compress_size for member in members))


def check_workbook(label: str, archive: zipfile.ZipFile) -> None:
    """Sheets are streamed, but shared text and styles are held in memory."""
    check_zip(label, archive)
    members = archive.infolist()
    check_unpacked(label, ".xlsx", sum(member.file_size for member in members))
    held = (m for m in members if not m.filename.startswith(("xl/worksheets/", "xl/media/")))
    _check_size(label, sum(member.file_size for member in held), MAX_WORKBOOK_TEXT_BYTES)


def check_gzip(path: Path) -> None:
    """A gzip file does not state its size, so its start is unpacked as a sample."""
    with path.open("rb") as packed:
        start = packed.read(MEGABYTE)
    stream = zlib.decompressobj(wbits=31)
    unpacked_bytes = len(stream.decompress(start, _HARMLESS_BYTES + 1))
    _check_ratio(path.name, unpacked_bytes, len(start) - len(stream.unconsumed_tail))


def _check_size(label: str, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise LimitError(
            f"{label} unpacks to {size_bytes // MEGABYTE:,} MB where the limit is "
            f"{limit_bytes // MEGABYTE:,} MB. Save it as CSV or GeoPackage, which may be any size."
        )


def _check_ratio(label: str, unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(_HARMLESS_BYTES, packed_bytes * MAX_PACKING_RATIO):
        raise LimitError(
            f"{label} unpacks to more than the limit of {MAX_PACKING_RATIO} times its size, which "
            "real data does not. If you trust it, unpack it yourself and give the file inside."
        )
