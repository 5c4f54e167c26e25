"""The commands that train the pair judge."""

from pathlib import Path

import click

from pool_assets.detector.model import OPEN, Model
from pool_assets.networks.export import save_network
from pool_assets.project.files import write_json
from pool_assets.seasons.judge import FORMAT_VERSION, NETWORK_NAME, WEIGHTS_NAME, PairJudge
from pool_assets.training.changes.fit import fit
from pool_assets.training.changes.network import Ensemble
from pool_assets.training.changes.sites import FOLDS, read_cities, read_sites
from pool_assets.training.changes.weights import cross_validate, examples, fit_weights

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group()
def main() -> None:
    """Train the pair judge in FOLDER, on `naip_years` and `open_chips` in DATA."""


@main.command()
@click.argument("data", type=_FOLDER)
@click.argument("folder", type=_FOLDER)
@click.option("--steps", default=2600, show_default=True)
def networks(data: Path, folder: Path, steps: int) -> None:
    """Train one network on each half of the cities."""
    sites = read_sites(data, read_cities(data, Model.shipped(OPEN)))
    trained = (fit(sites.of(cities), steps, seed) for seed, cities in enumerate(FOLDS))
    save_network(Ensemble(trained), folder, NETWORK_NAME, channels=6)


@main.command()
@click.argument("data", type=_FOLDER)
@click.argument("folder", type=_FOLDER)
def weights(data: Path, folder: Path) -> None:
    """Fit the weights of the networks' answers and of the other evidence, and cross-validate."""
    judge = PairJudge(Model.shipped(OPEN), folder=folder)
    cities = read_cities(data, judge.model)
    rows = examples(cities, judge)
    write_json(folder / WEIGHTS_NAME, {"format_version": FORMAT_VERSION, **fit_weights(rows)})
    click.echo(cross_validate(rows, cities).to_string())


if __name__ == "__main__":
    main()
