"""Score the linker on San Román, with every kind of evidence. Needs the `train` extra.

python benchmarks/link_accuracy.py [--keep DIR]

The town is cut into four strips. The ranker is refitted by the shipped recipe without two of them
and scored there, then the other way round, so no pool is scored by a ranker that saw its lot.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from link_towns import san_roman

from pool_assets.addresses.linking import link_pools
from pool_assets.addresses.linking.plane import centres, nearest
from pool_assets.addresses.linking.ranker import Ranker
from pool_assets.addresses.linking.training.towns import Town

SEEDS = range(3)
DELETED_SHARE = 0.2
EVIDENCE = {
    "parcels": ("parcels",),
    "buildings, streets": ("buildings", "streets"),
    "buildings": ("buildings",),
    "streets": ("streets",),
    "points alone": (),
}


def folds(town: Town) -> np.ndarray:
    """Each lot's fold."""
    edges = np.quantile(town.pools["place"].to_numpy().real, [0.25, 0.5, 0.75])
    return np.searchsorted(edges, centres(town.lots["shape"].to_numpy())[:, 0]) % 2


def fold_rankers(town: Town, folder: Path) -> list[Ranker]:
    paths = [folder / f"without_fold_{fold}.npz" for fold in range(2)]
    if not all(path.exists() for path in paths):
        from pool_assets.addresses.linking.training.examples import examples
        from pool_assets.addresses.linking.training.fit import fit

        folder.mkdir(parents=True, exist_ok=True)
        for fold, path in enumerate(paths):
            fit(examples(town), np.flatnonzero(folds(town) == fold)).save(path)
    return [Ranker.load(path) for path in paths]


def outcomes(
    town: Town, evidence: tuple[str, ...], deleted: bool, rankers: list[Ranker]
) -> pd.DataFrame:
    """A row for each seed and each pool whose parcel has an address in the whole town."""
    tables = []
    for seed in SEEDS:
        random = np.random.default_rng(1000 + seed)
        trial = town.with_noisy_pools(random)
        if deleted:
            trial = trial.without_blocks(random, DELETED_SHARE)
        lot, address_lot = trial.pools["lot"].to_numpy(), trial.addresses["lot"]
        closest = nearest(trial.addresses["place"].to_numpy(), trial.pools["place"].to_numpy(), 1)
        for fold, ranker in enumerate(rankers):
            links = link_pools(*trial.inputs(*evidence), ranker=ranker)
            table = links.assign(
                right=links["address_id"].map(address_lot.rename(str)) == lot,
                nearest_right=address_lot.to_numpy()[closest[0][:, 0]] == lot,
                addressed=np.isin(lot, address_lot),
                delivered=links["link_status"].eq("linked") & links["property_type"].eq("home"),
            )
            tables.append(table[(folds(town)[lot] == fold) & np.isin(lot, town.addresses["lot"])])
    return pd.concat(tables, ignore_index=True)


def print_table(title: str, rows: list[dict[str, str | float]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:.1%}" for cell in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)


def delivery(table: pd.DataFrame) -> dict[str, float]:
    delivered = table[table["delivered"]]
    return {
        "Delivered": table["delivered"].mean(),
        "Delivered right": delivered["right"].mean(),
        "Expected right": delivered["link_confidence"].mean(),
    }


def main(folder: Path) -> None:
    town = san_roman()
    rankers = fold_rankers(town, folder)
    whole, holed, ranked = [], [], []
    for placing, placed in (("gate", town), ("roof", town.with_addresses_on_roofs())):
        for name, evidence in EVIDENCE.items():
            label = {"Addresses at": placing, "Evidence": name}
            table = outcomes(placed, evidence, False, rankers)
            surest = table.nlargest(round(0.6 * len(table)), "link_confidence")
            accuracy = {
                "Nearest address": table["nearest_right"].mean(),
                "Right": table["right"].mean(),
                "Surest 60% right": surest["right"].mean(),
            }
            whole.append(label | accuracy | delivery(table))
            gaps = outcomes(placed, evidence, True, rankers)
            status = gaps["link_status"][~gaps["addressed"]]
            in_gaps = {"Gap pools: no address": status.eq("no_address").mean()}
            in_gaps["Gap pools: linked"] = status.eq("linked").mean()
            holed.append(label | delivery(gaps) | in_gaps)
            ranked += [] if name == "parcels" else [table, gaps]
    print_table("All addresses present", whole)
    print_table(f"Whole blocks deleted ({DELETED_SHARE:.0%} of addresses)", holed)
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
    print_table("Calibration, over all the runs without parcels", calibration)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the refitted rankers here, or reuse them")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().keep or Path(scratch))
