"""CSV and XLSX as people save them: any separator, titles above the header, ragged rows."""

import csv
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from pool_assets.project.errors import InputError
from pool_assets.vectors import limits
from pool_assets.vectors.encoding import text_encoding, text_lines
from pool_assets.vectors.names import find_columns
from pool_assets.vectors.sources import Part
from pool_assets.vectors.streams import Request, Stream
from pool_assets.vectors.workbooks import HEADER_SEARCH_ROWS, open_workbook, sheet_rows

TOO_MANY_CELLS = "more cells than the header has"
_SEPARATORS = (",", ";", "\t", "|")
_NO_SEPARATOR = "\x1f"
_CHUNK_ROWS = 8_192
# With this many rows before it, a last cell that is shorter than all of theirs is no accident.
_ROWS_THAT_SHOW_A_CUT = 200


@dataclass(frozen=True)
class _Header:
    row: int
    names: list[str]
    known: int


@contextmanager
def open_sheet(part: Part, request: Request) -> Iterator[Stream]:
    with part.open() as file, open_workbook(file, part.label) as workbook:
        sheet = workbook[part.layer]
        header = _find_header(list(islice(sheet_rows(sheet), HEADER_SEARCH_ROWS)), request.names)
        names = _distinct(header.names, part, request)
        rows = sheet_rows(sheet, header.row + 1, len(names))
        yield Stream(names, _batches(rows, names, request, part.label))


@contextmanager
def open_delimited(part: Part, request: Request) -> Iterator[Stream]:
    text = DelimitedText(part, request.names)
    names = _distinct(text.header.names, part, request)
    rows = (cells for _, cells in text.rows(text.header.row + 1))
    prj = part.path.with_suffix(".prj")
    yield Stream(
        names,
        _batches(rows, names, request, part.label),
        crs=prj.read_text(encoding="utf-8-sig") if prj.exists() else None,
    )


class DelimitedText:
    """A text table. Its separator is the one that gives the most of `known_names` in a row."""

    def __init__(self, part: Part, known_names: Collection[str]) -> None:
        csv.field_size_limit(limits.MAX_LINE_BYTES)
        self._part = part
        with part.open() as file:
            self._encoding = text_encoding(file)
        with part.open() as file:
            top = list(islice(text_lines(file, self._encoding, part.label), HEADER_SEARCH_ROWS))
        headers = {s: _find_header(_split_each(top, s), known_names) for s in _SEPARATORS}
        best = max(headers, key=lambda s: (headers[s].known, sum(map(bool, headers[s].names))))
        self.header = headers[best]
        # A list of one-line addresses is full of commas that separate nothing.
        self._separator = _NO_SEPARATOR if len(self.header.names) == 1 else best

    def rows(self, skipped_lines: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each row's cells, after its number as a spreadsheet would show it."""
        label, last_line, lines_read = self._part.label, "", 0
        recent: deque[list[str]] = deque(maxlen=_ROWS_THAT_SHOW_A_CUT + 1)

        def remembered(lines: Iterable[str]) -> Iterator[str]:
            nonlocal last_line
            for last_line in lines:  # noqa: UP028
                yield last_line

        with self._part.open() as file:
            lines = remembered(islice(text_lines(file, self._encoding, label), skipped_lines, None))
            reader = csv.reader(
                lines, delimiter=self._separator, skipinitialspace=True, strict=True
            )
            try:
                for number, cells in enumerate(reader, start=skipped_lines + 1):
                    lines_read = reader.line_num
                    if cells:
                        recent.append(cells)
                        yield number, cells
            except csv.Error as error:
                raise InputError(
                    f"{label} is cut short, or has a stray quotation mark on line "
                    f"{skipped_lines + lines_read + 1} ({error}). Correct that line."
                ) from None
        if last_line.strip() and last_line[-1] not in "\r\n" and _ends_early(list(recent)):
            raise InputError(
                f"{label} is cut short: it stops in the middle of line "
                f"{skipped_lines + lines_read:,} ({last_line[-60:]!r}). Export or download it "
                "again. If that line is whole, put a line break after it."
            )


def _ends_early(rows: list[list[str]]) -> bool:
    *earlier, last = rows
    widths = {len(row) for row in earlier if any(map(str.strip, row))}
    if len(earlier) == _ROWS_THAT_SHOW_A_CUT and widths == {len(last)} and len(last) > 1:
        return any(last) and len(last[-1]) < min(len(row[-1]) for row in earlier)
    return len(last) < min(widths, default=0)


def _split_each(lines: list[str], separator: str) -> list[list[str]]:
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _find_header(rows: Sequence[list[str]], known_names: Collection[str]) -> _Header:
    """The row with the most known names, or else the first that is over half as full as most."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(filter(None, filled)).most_common(1)
    if not usual:
        return _Header(0, [], 0)
    known = [len(find_columns(row[: limits.MAX_COLUMNS], known_names)) for row in rows]
    best = max(range(len(rows)), key=lambda i: (known[i], 2 * filled[i] > usual[0][0]))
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


def _batches(
    rows: Iterable[list[str]], names: list[str], request: Request, label: str
) -> Iterator[pa.Table]:
    width, selected = len(names), request.select(names)
    places = [names.index(name) for name in selected]

    def fitted() -> Iterator[list[str]]:
        fitting = 0
        for row in rows:
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                request.left_out[TOO_MANY_CELLS] += 1
            elif any(row) and row != names:
                fitting += 1
                yield row if len(row) == width else (row + [""] * width)[:width]
        # Then the rows that seem to fit are probably shifted too.
        if request.left_out[TOO_MANY_CELLS] > fitting:
            raise InputError(
                f"Most rows of {label} have {TOO_MANY_CELLS}. Head every column, and put "
                "quotation marks round cells that hold the separator, such as decimal commas."
            )

    remaining = fitted()
    while chunk := list(islice(remaining, _CHUNK_ROWS * 16 // max(width, 16))):
        cells = list(zip(*chunk, strict=True))
        columns = [pa.array(cells[place], pa.string()) for place in places]
        yield _without_blank_rows(pa.table(columns, names=selected))


def _without_blank_rows(batch: pa.Table) -> pa.Table:
    blank = pa.scalar(True)
    for column in batch.columns:
        blank = pc.and_(blank, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not pc.any(blank).as_py():
            return batch
    return batch.filter(pc.invert(blank)) if batch.num_columns else batch
