"""Every row of every sheet of a file, with nothing taken for a header, a title or a note."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from pool_assets.vectors import limits, sources
from pool_assets.vectors.read import explained, open_part
from pool_assets.vectors.sources import Part
from pool_assets.vectors.streams import Request
from pool_assets.vectors.tables import DelimitedText
from pool_assets.vectors.workbooks import open_workbook, sheet_rows


class Row(NamedTuple):
    """`sheet` is a label such as `crm.xlsx:Opt-outs`. `number` is as a spreadsheet shows it."""

    sheet: str
    number: int
    cells: list[str]


def read_rows(source: str | Path, known_names: Collection[str] = ()) -> Iterator[Row]:
    """The rows that are not blank, of the named sheet or layer, or of all of them, hidden or not.

    `known_names` are likely headings, which help to find a text file's separator. A layer's column
    names are its row 1.
    """
    with explained(source):
        for part in sources.all_parts(source):
            for number, cells in _numbered_rows(part, known_names):
                limits.check_kept(part.label, number)
                limits.check_columns(part.label, len(cells))
                if any(map(str.strip, cells)):
                    yield Row(part.label, number, cells)


def _numbered_rows(part: Part, known_names: Collection[str]) -> Iterator[tuple[int, list[str]]]:
    if part.suffix in sources.DELIMITED:
        yield from DelimitedText(part, known_names).rows()
    elif part.suffix in sources.WORKBOOKS:
        with part.open() as file, open_workbook(file, part.label) as workbook:
            yield from enumerate(sheet_rows(workbook[part.layer]), start=1)
    else:
        with open_part(part, Request()) as stream:
            yield 1, list(stream.header)
            rows = (row for batch in stream.batches for row in batch.to_pylist())
            for number, row in enumerate(rows, start=2):
                yield number, ["" if row.get(n) is None else str(row[n]) for n in stream.header]
