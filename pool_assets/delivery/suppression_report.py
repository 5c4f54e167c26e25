"""Tells the analyst what each row of the suppression lists did. None of it reaches the client."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pool_assets.delivery.columns import one_line
from pool_assets.delivery.gates import Gate
from pool_assets.delivery.sources import public_name
from pool_assets.delivery.suppression import Suppression

REPORT_NAME = "suppression.csv"
_COLUMNS = ["list", "row", "address", "result", "pools", "matched_address", "pool_ids", "source"]
_ROW = ["source", "sheet", "row"]


def report_rows(suppression: Suppression, pools: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """One line for each row of each list. A row that matches a home with no pool has 0 `pools`."""
    entries = suppression.entries
    if entries.empty:
        return pd.DataFrame(columns=_COLUMNS)
    hit = pools.iloc[pairs["row"]]
    pairs = pairs.assign(address=one_line(hit).to_numpy(), pool_id=hit["pool_id"].to_numpy())
    exact = {*pairs["entry"][~pairs["near"]], *(entry for entry, _ in suppression.known)}
    near = entries.index.isin(pairs["entry"][pairs["near"]])
    entries = entries.assign(address=one_line(entries), near=near, exact=entries.index.isin(exact))
    entries = entries[entries["sure"] | entries["near"] | entries["exact"]]
    line = entries.groupby(_ROW, sort=False).ngroup()
    rows = entries.drop_duplicates(_ROW).reset_index(drop=True)
    pairs["line"] = line[pairs["entry"]].to_numpy()

    def joined(texts: pd.Series, lines: pd.Series) -> list[str]:
        found: list[dict[str, None]] = [{} for _ in rows.index]
        for text, place in zip(texts.tolist(), lines.tolist(), strict=True):
            found[place][text] = None
        return ["; ".join(some) for some in found]

    flags = [entries[name].groupby(line).any() for name in ("near", "exact")]
    return rows.assign(
        list=rows["sheet"],
        address=joined(entries["address"], line),
        result=np.select(flags, ["nearly matched", "matched"], "unmatched"),
        pools=pairs.groupby("line")["pool_id"].nunique().reindex(rows.index, fill_value=0),
        matched_address=joined(pairs["address"], pairs["line"]),
        pool_ids=joined(pairs["pool_id"], pairs["line"]),
    )[_COLUMNS]


def list_sizes(suppression: Suppression, rows: pd.DataFrame) -> dict[str, int]:
    return {source: int((rows["source"] == source).sum()) for source in suppression.sources}


def emptied_lists(sizes: Mapping[str, int], sizes_before: Mapping[str, int]) -> list[str]:
    # A list under a new name stands for those that are no longer named.
    replaced = sum(size for source, size in sizes_before.items() if source not in sizes)
    return [s for s, size in sizes.items() if not size and sizes_before.get(s, replaced)]


def emptied_message(sources: Sequence[str]) -> str:
    return (
        f"The suppression list {', '.join(map(public_name, sources))} is now empty, so the homes "
        "that it kept off the list would be mailed. Export it again."
    )


def suppression_gate(
    sizes: Mapping[str, int], rows: pd.DataFrame, sizes_before: Mapping[str, int], report: Path
) -> Gate:
    """An emptied list blocks. One that has halved, matches nothing or nearly matches warns."""
    if emptied := emptied_lists(sizes, sizes_before):
        names = ", ".join(map(public_name, emptied))
        return Gate("suppression", False, True, emptied_message(emptied), {"emptied": names})
    warnings = []
    for source, size in sizes.items():
        name, own = public_name(source), rows[rows["source"] == source]
        if not size:
            warnings.append(f"The suppression list {name} is empty, so it matches nothing.")
        elif size < sizes_before.get(source, 0) / 2:
            warnings.append(f"{name} has shrunk from {sizes_before[source]:,} rows to {size:,}.")
        if size and not own["pools"].any():
            known = (own["result"] == "matched").sum()
            warnings.append(
                f"The suppression list {name} matches nothing on the mailing list: none of its "
                f"{size:,} rows is a pool's address, and {known:,} are in the address data."
            )
    if not sizes:
        return Gate("suppression", True, True, "There is no suppression list.", {})
    counts = {
        r: int((rows["result"] == r).sum()) for r in ("matched", "nearly matched", "unmatched")
    }
    if counts["nearly matched"]:
        warnings.append("Homes that nearly match a suppression list are not mailed.")
    summary = f"Rows: {', '.join(f'{n:,} {result}' for result, n in counts.items())}. See {report}"
    figures = {result.replace(" ", "_"): count for result, count in counts.items()}
    return Gate("suppression", not warnings, not warnings, " ".join([*warnings, summary]), figures)
