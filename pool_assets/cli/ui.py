"""`pool-assets ui`: the Dagster UI and its daemon."""

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import Project


@click.command()
@click.option("-p", "--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option("--verbose", is_flag=True, help="Print Dagster's own log.")
@project_option
def command(port: int, verbose: bool, project: Project) -> None:
    """Start the Dagster UI and its daemon, for this machine only.

    The daemon runs schedules, backfills and the runs that you launch in the UI.
    """
    from pool_assets.launch.server import serve

    click.echo(f"Starting Dagster for {project.root}")
    if not project.settings().areas:
        click.echo("It has no areas yet. To add one, run `pool-assets area add`.")
    serve(project, port, lambda url: click.echo(f"Open {url}  (Ctrl+C stops it)"), verbose=verbose)
