"""The Excel workbook, in which text stays text: postcodes keep their zeros and nothing runs."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import pandas as pd
from rustpy_xlsxwriter import Format, write_worksheets

_WIDTH_SAMPLE_ROWS = 500
_MOST_WIDTH = 70


def write_workbook(sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    header = Format().set_bold().set_font_color("#FFFFFF").set_background_color("#0B4F6C")
    text = Format().set_num_format("@")
    text_columns = {
        name: [column for column in sheet if pd.api.types.is_string_dtype(sheet[column])]
        for name, sheet in sheets.items()
    }
    book = BytesIO()
    try:
        write_worksheets(
            list(sheets.items()),
            book,
            freeze_panes={"general": {"row": 1, "col": 0}},
            header_format={"general": header},
            autofilter={"general": True},
            column_widths={name: _widths(sheet) for name, sheet in sheets.items()},
            column_formats={name: dict.fromkeys(text_columns[name], text) for name in sheets},
            ignore_errors=dict(text_columns),
        )
    except BaseException as error:
        # The library panics when it cannot write its temporary files, with a private class.
        if type(error).__name__ != "PanicException":
            raise
        raise OSError(f"The temporary folder has no room for {path.name}: {error}") from None
    path.write_bytes(book.getbuffer())


def _widths(sheet: pd.DataFrame) -> list[float]:
    sample = sheet.head(_WIDTH_SAMPLE_ROWS)
    longest = (max([len(f"{name}  "), *(len(str(v)) for v in sample[name])]) for name in sheet)
    return [min(length + 2, _MOST_WIDTH) for length in longest]
