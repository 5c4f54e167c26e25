"""Reads lists of addresses that need no coordinates, such as customers and opt-outs."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pool_assets.addresses import records
from pool_assets.addresses.columns import (
    address_parts,
    known_names,
    recognise,
    require_addresses,
)
from pool_assets.project.errors import InputError
from pool_assets.vectors.names import columns_for
from pool_assets.vectors.read import read_table
from pool_assets.vectors.tables import TOO_MANY_CELLS


def read_address_list(source: str | Path, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """The six address parts of each row of a list, which needs no coordinates."""
    mapping = columns_for("suppress", columns or {})
    table = read_table(source, role="suppress", only=known_names("suppress", mapping))
    found = recognise(table.header, "suppress", mapping)
    require_addresses(found, table.header, table.source)
    if count := table.left_out.get(TOO_MANY_CELLS):
        # Skipping them would send mail to people who asked for none.
        raise InputError(
            f"{table.source} has {count:,} rows with {TOO_MANY_CELLS}. "
            "Put quotation marks round the cells that hold commas, or save it as XLSX."
        )
    parts = address_parts(table.frame, found)
    if len(dates := parts["number"][records.is_date(parts["number"])]):
        raise InputError(
            f"{table.source} has {len(dates):,} rows with {records.DATE_NUMBER}, such as "
            f"{dates.iloc[0]}. Format the column as text, and type those numbers again."
        )
    return parts[(parts != "").any(axis=1)].reset_index(drop=True)
