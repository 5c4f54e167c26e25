"""`pool-assets run`: take study areas from imagery to delivery."""

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._running import run_areas
from pool_assets.project.errors import InputError
from pool_assets.project.folder import NO_AREAS, Project


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--until",
    type=click.Choice(["detections", "pool_points", "geocoded_addresses"]),
    help="Stop after this asset, say to review the pools before a delivery.",
)
@project_option
def command(names: tuple[str, ...], until: str | None, project: Project) -> None:
    """Deliver the named areas, or all of them.

    Only what has changed is made again. The runs show in `pool-assets ui`.
    """
    settings = project.settings()
    if not settings.areas:
        raise InputError(f"{project.root} {NO_AREAS}")
    for name in names:
        settings.area(name)
    run_areas(project, list(dict.fromkeys(names or settings.areas)), until)
