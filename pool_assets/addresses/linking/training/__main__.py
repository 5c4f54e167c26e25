"""The command that fits the ranker."""

from pathlib import Path

import click
import numpy as np

from pool_assets.addresses.linking.training.examples import examples
from pool_assets.addresses.linking.training.fit import fit
from pool_assets.addresses.linking.training.towns import read_town


@click.command()
@click.argument("town", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--key-column", required=True, help="Holds each pool's and address's parcel_id.")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
def main(town: Path, key_column: str, output: Path) -> None:
    """Fit the address ranker to TOWN and to generated layouts. Needs the `train` extra.

    TOWN is a GeoPackage with the layers `parcels` (parcel_id), `buildings` (use), `addresses`
    (number, street) and `pools`.
    """
    fit(examples(read_town(town, key_column)), held_out_lots=np.array([])).save(output)
    click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
