"""Times a list of opt-outs against a county's homes, and counts what is missed or wrongly removed.

    python benchmarks/suppression.py --homes 250000 --opt-outs 100000

The county is generated to be hard: every name is used in several towns and with several types,
many differ by a letter, and numbers repeat from street to street. Half of the opt-outs have no
pool. All are respelt as people type them, and one in ten has a wrong letter or the wrong type.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import pandas as pd

from pool_assets.delivery.columns import PARTS
from pool_assets.delivery.suppression import Suppression
from pool_assets.delivery.suppression_report import report_rows

STEMS = """Oak Elm Elk Ash Fern Pine Vine Lime Lake Lark Park Mill Hill Bell Dell Rose Ross Maple
Marble Cedar Birch Beech Beach Willow Walnut Laurel Lauren Olive Oliver Orange Palm Sunset Summer
Winter Spring Canyon Valley River Stone Rock Brook Green Glen Fox Deer Bear Eagle Hawk Dove Main
Maine Church School Market Grant Grand Adams Clark Mary Marie Maria Carol Karen Lincoln Jackson
Johnson Madison Monroe Wilson Nelson Cherry Berry Perry Holly Ivy Sage Heather Meadow Forest"""
ENDINGS = ["", "", "wood", "dale", "field", " View", " Ridge", " Hill", " Creek", " Grove", "crest"]
TYPES = {"Street": "St", "Avenue": "Ave", "Drive": "Dr", "Road": "Rd", "Court": "Ct", "Lane": "Ln"}
SHORT = TYPES | {"North": "No.", "South": "So.", "East": "E", "West": "W", "Ridge": "Rdg"}
TOWNS, POSTCODES_A_TOWN, POOL_SHARE, SLIP_SHARE = 12, 4, 0.4, 0.1


def county(count: int, draw: random.Random) -> pd.DataFrame:
    names = ["".join(pair) for pair in product(STEMS.split(), ENDINGS)]
    names += [f"{n}th" for n in range(4, 21)] * 6
    rows: dict[tuple[str, ...], tuple[str, ...]] = {}
    while len(rows) < count:
        town = draw.randrange(TOWNS)
        postcode = str(92000 + town * POSTCODES_A_TOWN + draw.randrange(POSTCODES_A_TOWN))
        name, first = draw.choice(names), draw.randrange(1, 40) * 100
        # A court often shares its name and its numbers with the drive that it leaves.
        for kind in draw.sample(list(TYPES), draw.choice([1, 1, 1, 2])):
            street = (
                f"{draw.choice(['', '', '', 'North ', 'South ', 'East ', 'West '])}{name} {kind}"
            )
            for number in draw.sample(range(first, first + 300), draw.randrange(10, 90)):
                place = (str(number), street, "", f"Town {chr(65 + town)}")
                rows[place] = (*place, "CA", postcode)
    return pd.DataFrame(list(rows.values())[:count], columns=PARTS)


def typed(street: str, draw: random.Random) -> str:
    *words, kind = street.split()
    if draw.random() < SLIP_SHARE:
        if draw.random() < 0.5 or len(words[-1]) < 4 or words[-1][0].isdigit():
            kind = draw.choice([other for other in TYPES if other != kind])
        else:
            at = draw.randrange(1, len(words[-1]))
            words[-1] = words[-1][:at] + draw.choice(["", "a", "e", "n"]) + words[-1][at + 1 :]
    text = " ".join(SHORT.get(w, w) if draw.random() < 0.7 else w for w in (*words, kind))
    return draw.choice([str, str.upper, str.lower])(text)


def prepare(folder: Path, home_count: int, opt_out_count: int) -> None:
    draw = random.Random(0)
    records = county(round(home_count / POOL_SHARE), draw).sample(frac=1, random_state=0)
    records = records.reset_index(drop=True)
    listed = records[home_count - opt_out_count // 2 :][:opt_out_count]
    records.assign(listed=records.index.isin(listed.index)).to_parquet(folder / "records.parquet")
    lines = [f"{n} {typed(s, draw)}" for n, s in zip(listed.number, listed.street, strict=True)]
    columns = {"Name": "A Customer", "Phone": "(555) 010-0100", "Service Address": lines}
    place = {"City": listed.city, "State": listed.region, "Zip": listed.postcode}
    pd.DataFrame(columns | place).to_csv(folder / "with towns.csv", index=False)
    pd.DataFrame(columns).to_csv(folder / "streets alone.csv", index=False)


def measure(folder: Path, home_count: int, name: str, with_records: bool) -> None:
    records = pd.read_parquet(folder / "records.parquet")
    homes = records[:home_count].assign(pool_id=lambda rows: rows.index.astype(str))
    started, cpu_started = time.perf_counter(), time.process_time()
    suppression = Suppression.load({str(folder / f"{name}.csv"): {}})
    suppression.recognise(records if with_records else None)
    pairs = suppression.pairs(homes)
    report_rows(suppression, homes, pairs)
    removed, listed = homes.index.isin(pairs["row"]), homes["listed"].to_numpy()
    named = homes.index.isin(pairs["row"][~pairs["near"]])
    print(
        f"| {name} | {'yes' if with_records else 'no'} | {time.perf_counter() - started:.0f} "
        f"| {time.process_time() - cpu_started:.0f} "
        f"| {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} "
        f"| {(~removed[listed]).mean():.2%} | {removed[~listed].mean():.2%} "
        f"| {(removed & ~named)[~listed].mean():.2%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--homes", type=int, default=250_000)
    parser.add_argument("--opt-outs", type=int, default=100_000)
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        folder, name, records = options.step
        if name == "prepare":
            return prepare(Path(folder), options.homes, options.opt_outs)
        return measure(Path(folder), options.homes, name, records == "yes")
    print("| List | Address data | Seconds | CPU seconds | Peak MB | Missed | Others | As near |")
    print("|---|---|--:|--:|--:|--:|--:|--:|", flush=True)
    steps = [("prepare", ""), ("with towns", "yes"), ("with towns", "no"), ("streets alone", "yes")]
    with tempfile.TemporaryDirectory() as folder:
        # A process each, so that each has a peak memory of its own.
        for step in steps:
            subprocess.run([sys.executable, *sys.argv, "--step", folder, *step], check=True)
    return None


if __name__ == "__main__":
    main()
