"""Options that several commands share."""

from pathlib import Path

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
