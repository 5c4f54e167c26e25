"""`pool-assets demo`: the whole job on a generated town."""

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._rehearsal import show_cycles
from pool_assets.cli._running import command_line, run_areas
from pool_assets.project.folder import Project


@click.command()
@click.option("--cycles", is_flag=True, help="Run six small training cycles first.")
@project_option
def command(cycles: bool, project: Project) -> None:
    """Draw a made-up town, find its pools and deliver their addresses.

    It needs no download. If the project holds work of your own, and always with --cycles, the demo
    gets a folder of its own inside it.
    """
    from pool_assets.pipeline.demo_project import DEMO_AREA, add_town, demo_project

    project = demo_project(project, cycles=cycles)
    click.echo("The demo's town is generated from a seed: no home in it is real.\n")
    town = add_town(project, cycles=cycles)
    if cycles:
        show_cycles(project, DEMO_AREA, town.truth)
    run_areas(project, [DEMO_AREA])
    latest = project.deliveries / DEMO_AREA / "latest"
    click.echo(f"\nThe list:        {latest / 'addresses.csv'}")
    click.echo(f"The report:      {latest / 'report.html'}")
    click.echo(f"The Dagster UI:  {command_line(project, 'ui')}")
    click.echo(f"The review app:  {command_line(project, 'review')}")
