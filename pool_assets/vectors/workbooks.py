"""The cells of an XLSX sheet as the text that its owner sees."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import islice
from typing import IO, Any

from pool_assets.project.errors import InputError
from pool_assets.vectors import limits

_SHEET_ROWS = 1_048_576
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


def has_table(sheet: Any) -> bool:
    """False for the blank and hidden sheets that workbooks collect."""
    return sheet.sheet_state == "visible" and any(map(any, islice(sheet_rows(sheet), 100)))


def sheet_rows(sheet: Any) -> Iterator[list[str]]:
    # Some programs state a wrong size, which would cut the table short or pad it without end.
    sheet.reset_dimensions()
    for row in islice(sheet.iter_rows(), _SHEET_ROWS):
        yield [_shown(cell) for cell in row[: limits.MAX_COLUMNS]]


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
