"""`pool-assets area`: add, change, list and remove study areas."""

from pathlib import Path
from typing import Any

import click

from pool_assets.cli._imagery import BandNumbers, BoundingBox
from pool_assets.cli._options import address_options, project_option
from pool_assets.cli._running import command_line, show_progress
from pool_assets.launch.registration import report_changed_areas
from pool_assets.project.folder import NO_AREAS, Project


@click.group()
def command() -> None:
    """Add, change, list and remove study areas."""


@command.command()
@click.argument("name")
@click.option(
    "--imagery", metavar="SRC", help="A file, folder, glob, URL, tile or ArcGIS service, or 'naip'."
)
@click.option("--boundary", metavar="F", help="Polygons.  [default: the imagery's footprint]")
@click.option("--bbox", type=BoundingBox(), help="A boundary in degrees.")
@click.option(
    "--search-within",
    "search_within_m",
    type=float,
    metavar="METRES",
    help="Search only this near to an address, building or street.  [default: everywhere]",
)
@address_options
@click.option("--postcodes", metavar="F", help="Polygons that give a postcode, city or region.")
@click.option("--roll", metavar="F", help="The tax roll, to compare with the pools on the parcels.")
@click.option("--labels", metavar="F", help="Pool labels for training.")
@click.option("--checked", metavar="F", help="Ground on which every pool is labelled.")
@click.option("--population", metavar="F", help="A Kontur GeoPackage, to rank review cells.")
@click.option("--suppress", metavar="F", multiple=True, help="Add a list never to deliver.")
@click.option("--cron", help="When to refresh the area if it has changed, such as '0 2 * * 1'.")
@click.option(
    "--imagery-date",
    "reading_date",
    metavar="DATE",
    help="When the imagery was flown: a day, a month or a year.  [default: from its tags or names]",
)
@click.option("--earlier", metavar="SRC", help="An earlier flight, to tell which pools are new.")
@click.option("--earlier-date", metavar="DATE", help="When that was flown.")
@click.option("--earlier-year", type=int, help="An earlier year of NAIP or STAC imagery.")
@click.option("--crs", "reading_crs", help="The CRS of imagery that states none.")
@click.option(
    "--bands",
    "reading_bands",
    type=BandNumbers(),
    help="The imagery's colour bands.  [default: worked out]",
)
@click.option("--layer", "reading_layer", help="The WMS or WMTS layer, or the STAC asset.")
@click.option("--zoom", "reading_zoom", type=int, help="The XYZ zoom.")
@click.option("--year", "reading_year", type=int, help="The NAIP or STAC year.  [default: newest]")
@click.option("--unset", metavar="SETTING", multiple=True, help="Drop a setting, such as parcels.")
@project_option
def add(name: str, unset: tuple[str, ...], project: Project, **options: Any) -> None:
    """Check a study area's inputs and record it, or change an area.

    For an area that exists, give only what changes. F is a file, or FILE:LAYER.

    \b
    pool-assets area add north --imagery north.tif --addresses addresses.csv
    pool-assets area add north --imagery north-2027.tif
    pool-assets area add mesa --bbox -111.8,33.4,-111.78,33.42 --imagery naip --addresses overture
    """
    from pool_assets.pipeline.areas import add_area, revised_area

    changes = {key: value for key, value in options.items() if value not in (None, (), {})}
    reading = {key: changes.pop(key) for key in list(changes) if key.startswith("reading_")}
    changes["reading"] = {key.removeprefix("reading_"): value for key, value in reading.items()}
    area = revised_area(project, name, changes, unset, start=Path.cwd())
    areas = project.settings().areas
    with show_progress():
        from pool_assets.pipeline.inspection import inspect_area
        from pool_assets.pipeline.sources import AreaSources

        sources = AreaSources(project, name, area.anchored(project.root))
        for subject, finding in inspect_area(sources):
            click.echo(f"{subject:<11}{finding}")
    add_area(project, name, area)
    report_changed_areas(project)
    click.echo(f"\n{'Changed' if name in areas else 'Added'} '{name}' in {project.settings_file}")
    if not areas and not project.checkpoints.exists():
        advice = "The starter model is not for commercial use. For that, choose the open one"
        click.echo(f"{advice}: {command_line(project, 'model use open')}")
    click.echo(f"Next: {command_line(project, f'run {name}')}")


@command.command("list")
@project_option
def list_areas(project: Project) -> None:
    """Show each area's settings."""
    from pool_assets.http.urls import public_url

    areas = project.settings().areas
    if not areas:
        click.echo(f"{project.root} {NO_AREAS}")
    for name, area in areas.items():
        click.secho(name, bold=True)
        for key, value in area.model_dump(mode="json", exclude_defaults=True).items():
            for each in value if key == "addresses" and isinstance(value, list) else [value]:
                shown = public_url(each) if isinstance(each, str) and "://" in each else each
                click.echo(f"  {key:<10} {shown}")


@command.command()
@click.argument("name")
@project_option
def remove(name: str, project: Project) -> None:
    """Take an area out of the project. Its deliveries and verdicts stay."""
    from pool_assets.pipeline.areas import remove_area

    remove_area(project, name)
    report_changed_areas(project)
    click.echo(f"Removed '{name}'. `pool-assets clean` frees its intermediate files.")
