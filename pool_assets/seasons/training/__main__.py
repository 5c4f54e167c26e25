"""The command that fits the pair judge."""

from pathlib import Path

import click

from pool_assets.detector.model import OPEN, Model
from pool_assets.seasons.training.examples import labelled_pairs
from pool_assets.seasons.training.fit import examples, fit


@click.command()
@click.argument("naip_years", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
def main(naip_years: Path, output: Path) -> None:
    """Fit the pair judge to every city in NAIP_YEARS but Claremont, with the `open` detector."""
    model = Model.shipped(OPEN)
    fit(examples(labelled_pairs(naip_years, model), model)).save(output)
    click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
