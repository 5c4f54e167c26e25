"""The cells of an XLSX sheet as the text that its owner sees."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import islice
from typing import IO, Any

from pool_assets.project.errors import InputError
from pool_assets.vectors import limits
from pool_assets.vectors.names import find_columns

HEADER_SEARCH_ROWS = 40
_SHEET_ROWS = 1_048_576
_STREET_ADDRESS = re.compile(
    r"(?i)\b\d{1,6}\w?( \S{1,30}){1,4} "
    r"(st|street|ave|avenue|rd|road|dr|drive|ln|lane|ct|court|way|blvd)\b"
)
_ZERO_PADDED = re.compile(r"0{2,}(\\?-0+)?")


@contextmanager
def open_workbook(file: IO[bytes], label: str) -> Iterator[Any]:
    import openpyxl

    limits.check_workbook(label, zipfile.ZipFile(file))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (KeyError, TypeError, ValueError, SyntaxError) as error:
            raise InputError(f"{label} is not a whole workbook ({error}). Save it again.") from None
        with closing(workbook):
            yield workbook


def table_sheets(workbook: Any, known_names: Collection[str]) -> list[str]:
    """The sheets that look most like the table wanted, without notes, blank and hidden ones."""
    scores = {}
    for sheet in workbook.worksheets:
        top = [row for row in islice(sheet_rows(sheet), HEADER_SEARCH_ROWS) if any(row)]
        if top and sheet.sheet_state == "visible":
            # Addresses pasted in with no header may be opt-outs, so they are not taken for notes.
            listed = sum(bool(_STREET_ADDRESS.search(" ".join(row))) for row in top)
            has_header = any(find_columns(row, known_names) for row in top)
            scores[sheet.title] = has_header or listed >= len(top) / 2
    return [title for title, known in scores.items() if known] or list(scores)


def sheet_rows(sheet: Any, first: int = 0, width: int = limits.MAX_COLUMNS) -> Iterator[list[str]]:
    # Some programs state a wrong size, which would cut the table short or pad it without end.
    sheet.reset_dimensions()
    for row in islice(sheet.iter_rows(min_row=first + 1, max_col=width), _SHEET_ROWS):
        cells = list(map(_shown, row))
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if cell.data_type != "n":
        return str(value)
    style = cell.number_format
    if value == int(value):
        padded = _ZERO_PADDED.fullmatch(style)
        return str(int(value)).zfill(style.count("0") if padded else 0)
    if "?/" in style:
        # Excel stores a typed "189 1/2" as 189.5.
        return f"{int(value)} {Fraction(value % 1).limit_denominator(16)}"
    return repr(value)
