"""`pool-assets accept`: deliver although the list has fallen, or a suppression list is empty."""

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._running import run_areas
from pool_assets.project.folder import Project


@click.command()
@click.argument("name")
@project_option
def command(name: str, project: Project) -> None:
    """Accept the fall or emptied list that stopped an area's last run, and deliver it.

    Only what that run reported is accepted, and only once.
    """
    from pool_assets.delivery.acceptance import accept

    project.settings().area(name)
    for message in accept(project, name):
        click.echo(f"Accepted: {message}")
    run_areas(project, [name], None)
