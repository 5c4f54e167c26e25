"""CSV and XLSX as people save them: any separator, titles above the header, ragged rows."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pool_assets.project.errors import InputError, LimitError
from pool_assets.vectors import limits
from pool_assets.vectors.names import find_columns
from pool_assets.vectors.sources import Part
from pool_assets.vectors.streams import BATCH_ROWS, Request, Stream
from pool_assets.vectors.workbooks import HEADER_SEARCH_ROWS, open_workbook, sheet_rows

TOO_MANY_CELLS = "more cells than the header has"
_SEPARATORS = (",", ";", "\t", "|")
_NO_SEPARATOR = "\x1f"
_BLOCK_BYTES = 2**21


@dataclass(frozen=True)
class _Header:
    row: int
    names: list[str]
    known: int


@contextmanager
def open_sheet(part: Part, request: Request) -> Iterator[Stream]:
    with part.open() as file, open_workbook(file, part.label) as workbook:
        sheet = workbook[part.layer]
        header = _find_header(list(islice(sheet_rows(sheet), HEADER_SEARCH_ROWS)), request)
        names = _distinct(header.names, part, request)
        rows = sheet_rows(sheet, header.row + 1, len(names))
        yield Stream(names, _batches(rows, names, request, part.label))


@contextmanager
def open_delimited(part: Part, request: Request) -> Iterator[Stream]:
    csv.field_size_limit(limits.MAX_LINE_BYTES)
    with part.open() as file:
        top = list(islice(text_lines(file, part.label), HEADER_SEARCH_ROWS))
    headers = {s: _find_header(_split_each(top, s), request) for s in _SEPARATORS}
    separator = max(headers, key=lambda s: (headers[s].known, sum(map(bool, headers[s].names))))
    header = headers[separator]
    if len(header.names) == 1:
        # A list of one-line addresses is full of commas that separate nothing.
        separator = _NO_SEPARATOR
    names = _distinct(header.names, part, request)
    prj = part.path.with_suffix(".prj")
    yield Stream(
        names,
        _delimited_batches(part, separator, header.row + 1, names, request),
        crs=prj.read_text(encoding="utf-8-sig") if prj.exists() else None,
    )


def text_lines(file: IO[bytes], label: str) -> Iterator[str]:
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    while line := text.readline(limits.MAX_LINE_BYTES):
        if len(line) == limits.MAX_LINE_BYTES:
            raise LimitError(
                f"{label} has a line past the limit of {limits.MAX_LINE_BYTES // limits.MEGABYTE} "
                "MB. Save large shapes as GeoPackage."
            )
        if "\0" in line:
            raise UnicodeError
        yield line


def _split_each(lines: list[str], separator: str) -> list[list[str]]:
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _find_header(rows: Sequence[list[str]], request: Request) -> _Header:
    """The row with the most known names; failing that, the first that is as full as most."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(filter(None, filled)).most_common(1)
    if not usual:
        return _Header(0, [], 0)
    known = [len(find_columns(row[: limits.MAX_COLUMNS], request.names)) for row in rows]
    best = max(range(len(rows)), key=lambda i: (known[i], filled[i] >= usual[0][1]))
    return _Header(best, [cell.strip() for cell in rows[best]], known[best])


def _distinct(names: list[str], part: Part, request: Request) -> list[str]:
    if not names:
        raise InputError(f"{part.label} is empty. Export or download it again.")
    limits.check_columns(part.label, len(names))
    counts = Counter(names)
    if repeated := find_columns([name for name in counts if counts[name] > 1], request.names):
        raise InputError(f"{part.label} has two columns named '{repeated[0]}'. Rename one.")
    return [
        name if name and counts[name] == 1 else f"column_{place}"
        for place, name in enumerate(names, start=1)
    ]


def _delimited_batches(
    part: Part, separator: str, skipped_lines: int, names: list[str], request: Request
) -> Iterator[pa.Table]:
    """Arrow reads as far as the file is regular, and the slower `csv` module reads the rest."""
    done = 0
    try:
        for batch in _regular_batches(part, separator, skipped_lines, names, request):
            done += len(batch)
            yield _without_blank_rows(batch)
        return
    except pa.ArrowInvalid:
        pass
    with part.open() as file:
        lines = islice(text_lines(file, part.label), skipped_lines, None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        last_good_line = 0

        def rows() -> Iterator[list[str]]:
            nonlocal last_good_line
            for row in filter(None, reader):
                last_good_line = reader.line_num
                yield row

        try:
            yield from _batches(islice(rows(), done, None), names, request, part.label, done)
        except csv.Error as error:
            raise InputError(
                f"{part.label} has a stray quotation mark on line "
                f"{skipped_lines + last_good_line + 1} ({error}). Correct that line."
            ) from None


def _regular_batches(
    part: Part, separator: str, skipped_lines: int, names: list[str], request: Request
) -> Iterator[pa.Table]:
    selected = request.select(names)
    read = list(dict.fromkeys([*selected, names[-1]]))
    conversion = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), include_columns=read
    )
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True)
    with part.open() as file:
        for block in _whole_lines(file):
            reading = pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=skipped_lines, use_threads=False
            )
            table = pyarrow.csv.read_csv(pa.BufferReader(block), reading, parsing, conversion)
            # Arrow lets an unclosed quote swallow rows, and keeps quotes that follow a space.
            if b'"' in block and any(map(_holds_line_break_or_quote, table.columns)):
                raise pa.ArrowInvalid
            skipped_lines = 0
            yield table.select(selected)


def _whole_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Arrow's own streaming reader runs far ahead, on a thread that outlives a refusal."""
    rest = b""
    while block := rest + (fresh := file.read(_BLOCK_BYTES)):
        end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1 if fresh else len(block)
        if len(block) - end > _BLOCK_BYTES:
            raise pa.ArrowInvalid
        rest = block[end:]
        if end:
            yield block[:end]


def _holds_line_break_or_quote(column: pa.ChunkedArray) -> bool:
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(mark in text for text in texts for mark in (b"\n", b"\r", b' "'))


def _batches(
    rows: Iterable[list[str]], names: list[str], request: Request, label: str, rows_before: int = 0
) -> Iterator[pa.Table]:
    width, selected = len(names), request.select(names)
    places = [names.index(name) for name in selected]

    def fitted() -> Iterator[list[str]]:
        fitting = 0
        for row in rows:
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                request.left_out[TOO_MANY_CELLS] += 1
            elif any(row):
                fitting += 1
                yield [row[place] if place < len(row) else "" for place in places]
        # Then the rows that seem to fit are probably shifted too.
        if request.left_out[TOO_MANY_CELLS] > fitting + rows_before:
            raise InputError(
                f"Most rows of {label} have {TOO_MANY_CELLS}. Head every column, and put "
                "quotation marks round cells that hold the separator, such as decimal commas."
            )

    remaining = fitted()
    while chunk := list(islice(remaining, BATCH_ROWS // 8)):
        columns = [pa.array(column, pa.string()) for column in zip(*chunk, strict=True)]
        yield _without_blank_rows(pa.table(columns, names=selected))


def _without_blank_rows(batch: pa.Table) -> pa.Table:
    blank = pa.scalar(True)
    for column in batch.columns:
        blank = pc.and_(blank, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not pc.any(blank).as_py():
            return batch
    return batch.filter(pc.invert(blank)) if batch.num_columns else batch
