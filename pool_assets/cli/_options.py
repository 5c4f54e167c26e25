"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pool_assets.project.folder import Project

project_option = click.option(
    "--project",
    metavar="DIR",
    callback=lambda _context, _parameter, folder: Project.locate(folder),
    help="Project folder.  [default: $POOL_ASSETS_HOME, else ./data]",
)

output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="File to write: .gpkg, .geojson, .parquet, .shp or .csv.",
)


def _model(_context: click.Context, _option: click.Parameter, name: str) -> Any:
    from pool_assets.detector.model import SHIPPED_NAMES, Model

    return (Model.shipped if name in SHIPPED_NAMES else Model.load)(name)


model_option = click.option(
    "--model",
    default="starter",
    metavar="NAME|DIR",
    callback=_model,
    help="`starter`, `open` (for commercial use) or a checkpoint folder.  [default: starter]",
)


def _pairs(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> Any:
    if not all("=" in text for text in texts):
        raise click.BadParameter("write it like street=RD_NAME")
    return dict(text.split("=", 1) for text in texts)


def address_options(command: Callable[..., None]) -> Callable[..., None]:
    """The address layers and their columns, as `area add` and `link` take them."""
    options = [
        click.option(
            "--addresses",
            metavar="F",
            multiple=True,
            help="Address points, a table, an ArcGIS layer's URL, 'overture', 'osm' or an .osm.pbf "
            "file. Repeat it, most trusted first, to fill gaps.",
        ),
        click.option(
            "--parcels",
            metavar="F",
            help="Lot polygons or an ArcGIS layer's URL: the best evidence for an address.",
        ),
        click.option("--buildings", metavar="F", help="Footprints, from any such source."),
        click.option("--streets", metavar="F", help="Street centre lines, from any such source."),
        click.option(
            "--column",
            "columns",
            metavar="OURS=YOURS",
            multiple=True,
            callback=_pairs,
            help="Say what a column holds, such as street=RD_NAME or addressee=OWNER.",
        ),
        click.option(
            "--parcel-column",
            "parcel_columns",
            metavar="NAME",
            multiple=True,
            help="Carry a column of the parcels into the output, as parcel_NAME.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
