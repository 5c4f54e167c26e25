"""`pool-assets sent`."""

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import Project


@click.command()
@click.argument("name")
@project_option
def command(name: str, project: Project) -> None:
    """Mark the latest delivery of an area, or of a merge, as the one that the client has.

    Later deliveries count their new and gone homes from it, however many are made in between.
    """
    from pool_assets.delivery.sent import mark_sent

    delivery = mark_sent(project, name)
    click.echo(f"Marked {delivery.folder} as sent. Changes now count from it.")
