"""The command that fits the ranker."""

from pathlib import Path

import click
import numpy as np

from pool_assets.addresses.linking.training.examples import generated_examples, real_examples
from pool_assets.addresses.linking.training.fit import fit
from pool_assets.addresses.linking.training.towns import read_town


@click.command(context_settings={"show_default": True})
@click.argument("town", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--key-column", required=True, help="Holds each pool's and address's parcel_id.")
@click.option("--variants", default=36, type=click.IntRange(0), help="Variants of TOWN.")
@click.option("--neighbourhoods", default=800, type=click.IntRange(1), help="Generated layouts.")
@click.option("--steps", default=6000, type=click.IntRange(20), help="Steps for a main stage.")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
def main(
    town: Path, key_column: str, variants: int, neighbourhoods: int, steps: int, output: Path
) -> None:
    """Fit the address ranker to TOWN and to generated layouts. Needs the `train` extra.

    TOWN is a GeoPackage with the layers `parcels` (parcel_id), `buildings` (use), `addresses`
    (number, street) and `pools`. Its north, with 30% of the pools, is left out to be scored on.
    """
    whole, random = read_town(town, key_column), np.random.default_rng(0)
    south = whole.on_lots(np.flatnonzero(~whole.is_set_aside()))
    examples = generated_examples(neighbourhoods, random) + real_examples(south, variants, random)
    fit(examples, steps).save(output)
    click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
