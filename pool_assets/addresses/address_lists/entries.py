"""Searches every cell of every sheet of a list for addresses.

Headers only say which cells make up one address, and which must hold one.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

import pandas as pd

from pool_assets.addresses.address_lists.free_text import POST_BOX, Found, addresses_in
from pool_assets.addresses.address_lists.headings import KNOWN_NAMES, Group, read_header
from pool_assets.addresses.address_lists.rows import (
    BARE_NUMBER,
    cell_text,
    is_street,
    needs_address,
    read_row,
)
from pool_assets.addresses.text import PARTS
from pool_assets.project.errors import InputError
from pool_assets.vectors import limits
from pool_assets.vectors.names import columns_for
from pool_assets.vectors.rows import Row, read_rows

_FOOTER = re.compile(
    r"\W*(?:(?:grand |sub ?)?totals?|count|sum|page \d|generated|exported|printed|created|source"
    r"|notes?|confidential|copyright|end of|last updated"
    r"|[\d,]+ (?:row|record|customer|address|contact|item)\w*\W*(?:$|exported|found|in total))\b"
    r"|[\W_]+$",
    re.I,
)
_CELL_BREAK = "\x1f"
_ROWS_SHOWN = 3


def read_entries(source: str | Path, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """A list's addresses with their `sheet` and `row`, and texts that may be one, as not `sure`.

    A post office box is no pool's address, and is kept, with no number, only to be reported.
    A row that should hold an address and does not is refused.
    """
    mapping = columns_for("suppress", columns or {})
    rows = _within_limits(read_rows(source, [*KNOWN_NAMES, *mapping.values()]))
    reader = _Reader(mapping)
    for _, sheet in groupby(rows, key=lambda row: row.sheet):
        reader.read_sheet(sheet)
    entries = pd.DataFrame(reader.entries, columns=[*PARTS, "sheet", "row", "sure"])
    entries = entries.astype(dict.fromkeys([*PARTS, "sheet"], str) | {"row": int, "sure": bool})
    if reader.unclear:
        shown = "; ".join(
            f"{text[:80]} ({row.sheet}, row {row.number:,})"
            for row, text in reader.unclear[:_ROWS_SHOWN]
        )
        raise InputError(
            f"The suppression list {source} has {len(reader.unclear):,} rows without both a house "
            f"number and a street, such as: {shown}. Those homes could be mailed by mistake. "
            "Complete or remove the rows, or name the house numbers' column with "
            "--column suppress.number=HEADING."
        )
    if reader.has_header or entries["sure"].any() or not reader.unsure:
        return entries
    # "12 Broadway" has no street type, but a list of little else is a list of addresses.
    if 2 * reader.untyped >= reader.unsure:
        return entries.assign(sure=True)
    raise InputError(
        f"No address was found in the suppression list {source}. {reader.first_unsure}. Head the "
        "columns number and street, or address, or name them with "
        "--column suppress.address=HEADING."
    )


def _within_limits(rows: Iterable[Row]) -> Iterator[Row]:
    """All rows are read before any is parsed, so that an oversized list is refused quickly."""
    packed, size_bytes = [], 0
    for sheet, number, cells in rows:
        packed.append((sheet, number, _CELL_BREAK.join(cells)))
        size_bytes += len(packed[-1][2])
        limits.check_kept(sheet, len(packed), size_bytes)
    packed.reverse()
    while packed:
        sheet, number, text = packed.pop()
        yield Row(sheet, number, text.split(_CELL_BREAK))


class _Reader:
    def __init__(self, mapping: Mapping[str, str]) -> None:
        self.mapping = mapping
        self.entries: list[tuple[str | int | bool, ...]] = []
        self.unclear: list[tuple[Row, str]] = []
        self.unsure, self.untyped, self.first_unsure = 0, 0, ""
        self.has_header = False

    def read_sheet(self, rows: Iterable[Row]) -> None:
        groups: list[Group] = []
        width = 0
        held: Counter[int] = Counter()
        without_address: list[Row] = []
        for row in rows:
            filled = next((cell for cell in row.cells if cell.strip()), "")
            # A separator in an unquoted cell shifts the columns after it.
            shifted = bool(groups) and any(map(str.strip, row.cells[width:]))
            sure, maybe, lacking = read_row(row, groups, shifted, held)
            typed = any(found.typed for found in sure)
            is_data = typed or any(map(BARE_NUMBER.fullmatch, row.cells))
            if not is_data and (header := read_header(row.cells, self.mapping, first=not groups)):
                self._check_unheaded(without_address, held)
                groups, width, self.has_header = header, len(row.cells), True
                continue
            texts = [filled, *(" ".join(found.parts[:2]) for found in sure)]
            if not typed and all(map(_FOOTER.match, texts)):
                continue
            if lacking:
                self.unclear.append((row, lacking[0]))
            elif not sure and (box := POST_BOX.search(" ".join(row.cells))):
                sure = [Found(("", box[0], "", "", "", ""), typed=False)]
            elif not sure:
                self.unsure += 1
                self.untyped += bool(maybe) and any(map(addresses_in, row.cells))
                self.first_unsure = self.first_unsure or (
                    f"{row.sheet}, row {row.number:,}, holds: {', '.join(row.cells)[:200]}"
                )
                without_address += [row] if held and not maybe else []
            for found, is_sure in [(f, True) for f in sure] + [(f, False) for f in maybe]:
                self.entries.append((*found.parts, row.sheet, row.number, is_sure))
        self._check_unheaded(without_address, held)

    def _check_unheaded(self, rows: list[Row], held: Counter[int]) -> None:
        """A column with no known heading is for addresses too, if it mostly holds them."""
        for place, count in held.items():
            texts = ((row, cell_text(row.cells, place)) for row in rows)
            others = [(row, text) for row, text in texts if needs_address(text)]
            if count >= len(others):
                self.unclear += [(row, text) for row, text in others if is_street(text)]
        rows.clear()
        held.clear()
