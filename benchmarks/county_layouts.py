"""How many counties' column layouts are read whole, refused, or read wrongly.

python -m benchmarks.county_layouts county_layouts.jsonl [--lines even|odd]

Each line holds a county's `header`, some `rows` and their right `addresses`.
"""

import argparse
import csv
import json
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pool_assets.addresses.layers import load_address_layers
from pool_assets.project.errors import InputError

Columns = dict[str, list[str]]


def nameless(columns: Columns) -> Columns:
    return {f"F{place}": cells for place, cells in enumerate(columns.values())}


def among_others(columns: Columns) -> Columns:
    """With columns that address files often have, several of which resemble a part."""
    rows = range(len(next(iter(columns.values()))))
    return {
        "OBJECTID": [str(row + 1) for row in rows],
        "YR_BUILT": [str(1950 + row * 7 % 60) for row in rows],
        **columns,
        "VERIFIED": ["N" for _ in rows],
        "SIDE": ["NSEW"[row % 4] for row in rows],
        "SUBDIVISION": [("OAK HILLS", "RIVER PARK")[row % 2] for row in rows],
        "MSAG_COMM": ["LINCOLN" for _ in rows],
        "ST": ["NE" for _ in rows],
    }


def shuffled(columns: Columns) -> Columns:
    return dict(random.Random(str(list(columns))).sample(list(columns.items()), len(columns)))


FORMS: dict[str, Callable[[Columns], Columns]] = {
    "As published": dict,
    "Names made meaningless": nameless,
    "Among other columns": among_others,
    "Columns shuffled": shuffled,
}


def outcome(columns: Columns, addresses: list[str], file: Path) -> str:
    places = {"lon": [f"{-96.7 + 0.0003 * row:.4f}" for row in range(len(addresses))]}
    columns = columns | places | {"lat": ["40.8"] * len(addresses)}
    with file.open("w", newline="") as opened:
        csv.writer(opened).writerows([columns, *zip(*columns.values(), strict=True)])
    try:
        homes = load_address_layers(addresses=file).addresses
    except InputError:
        return "refused"
    read = (homes["number"] + " " + homes["street"] + " " + homes["unit"]).str.strip()
    return "whole" if read.tolist() == addresses else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", type=Path)
    parser.add_argument("--lines", choices=("even", "odd"), help="Half the lines, counted from 0.")
    parser.add_argument("--show", action="store_true", help="List the layouts not read whole.")
    options = parser.parse_args()
    lines = options.layouts.read_text(encoding="utf-8").splitlines()
    if options.lines:
        lines = lines[options.lines == "odd" :: 2]
    print("| Form | Layouts | Whole | Refused | Wrong |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, form in FORMS.items():
            counts: Counter[str] = Counter()
            for layout in map(json.loads, lines):
                cells = map(list, zip(*layout["rows"], strict=True))
                columns = form(dict(zip(layout["header"], cells, strict=True)))
                result = outcome(columns, layout["addresses"], Path(folder, "addresses.csv"))
                counts[result] += 1
                if options.show and result != "whole":
                    print(result, layout["source"], *columns)
            figures = " | ".join(str(counts[kind]) for kind in ("whole", "refused", "wrong"))
            print(f"| {name} | {len(lines)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
