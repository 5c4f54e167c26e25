"""Score the linker on the north of San Román, which the ranker was not fitted to.

python benchmarks/link_accuracy.py
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from link_towns import DATA

from pool_assets.addresses.linking import link_pools
from pool_assets.addresses.linking.plane import centres, nearest
from pool_assets.addresses.linking.training.towns import Town, read_town

CONTEXT_M = 250
SEEDS = 5
EVIDENCE = {
    "parcels": ("parcels",),
    "buildings, streets": ("buildings", "streets"),
    "buildings, outlines": ("buildings", "outlines"),
    "buildings": ("buildings",),
    "streets": ("streets",),
    "outlines": ("outlines",),
    "points alone": (),
}


def outcomes(
    town: Town, scored_lots: np.ndarray, evidence: tuple[str, ...], kept: Iterable[np.ndarray]
) -> pd.DataFrame:
    """A row for each scored pool in each trial. A trial keeps the addresses that it flags."""
    tables = []
    for seed, is_kept in enumerate(kept):
        trial = replace(town, addresses=town.addresses[is_kept])
        trial = trial.with_noisy_pools(np.random.default_rng(1000 + seed))
        lot, address_lot = trial.pools["lot"].to_numpy(), trial.addresses["lot"]
        closest = nearest(trial.addresses["place"].to_numpy(), trial.pools["place"].to_numpy(), 1)
        links = link_pools(*trial.inputs(*evidence))
        table = links.assign(
            right=links["address_id"].map(address_lot.rename(str)) == lot,
            nearest_right=address_lot.to_numpy()[closest[0][:, 0]] == lot,
            addressed=np.isin(lot, address_lot),
            delivered=links["link_status"].eq("linked") & links["property_type"].eq("home"),
        )
        tables.append(table[np.isin(lot, scored_lots)])
    return pd.concat(tables, ignore_index=True)


def print_table(title: str, rows: list[dict[str, str | float]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:.1%}" for cell in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    whole = read_town(DATA / "san_roman" / "town.gpkg", "true_parcel_id")
    is_aside, north_m = whole.is_set_aside(), centres(whole.lots["shape"].to_numpy())[:, 1]
    town = whole.on_lots(np.flatnonzero(north_m > north_m[is_aside].min() - CONTEXT_M))
    lot = town.addresses["lot"].to_numpy()
    scored = lot[is_aside[lot]]
    block = pd.factorize(town.lots["block"].to_numpy()[lot])[0]
    deletions = {
        "Own address missing": [lot % 10 != turn for turn in range(10)],
        "Block missing": [block % 5 != turn for turn in range(5)],
    }
    rows, ranked = [], []
    for placing, placed in (("gate", town), ("roof", town.with_addresses_on_roofs())):
        for name, evidence in EVIDENCE.items():
            table = outcomes(placed, scored, evidence, [lot >= 0] * SEEDS)
            row = {
                "Addresses at": placing,
                "Evidence": name,
                "Right": table["right"].mean(),
                "Delivered": table["delivered"].mean(),
                "Delivered right": table["right"][table["delivered"]].mean(),
            }
            for title, kept in deletions.items():
                holed = outcomes(placed, scored, evidence, kept)
                row[title] = holed["delivered"][~holed["addressed"]].mean()
            rows.append(row)
            ranked += [] if name == "parcels" else [table]
        print(f"The nearest {placing} point is right for {table['nearest_right'].mean():.1%}.")
    print_table(f"{len(table) // SEEDS} pools", rows)
    links = pd.concat(ranked)
    bands = links.groupby(pd.cut(links["link_confidence"], [0, 0.5, 0.7, 0.8, 0.9, 0.97, 1]))
    calibration = [
        {
            "Confidence": f"{band.left:g} to {band.right:g}",
            "Links": f"{len(rows):,}",
            "Mean confidence": rows["link_confidence"].mean(),
            "Right": rows["right"].mean(),
        }
        for band, rows in bands
    ]
    print_table("Calibration, with all addresses and no parcels", calibration)


if __name__ == "__main__":
    main()
