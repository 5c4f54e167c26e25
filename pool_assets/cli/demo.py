"""`pool-assets demo`: the whole job on a generated town."""

import os
from pathlib import Path

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._running import command_line, run_areas
from pool_assets.project.folder import HOME_VARIABLE, Project

_FIRST_LABELS = 60


@click.command()
@click.option("--cycles", is_flag=True, help="Run six small training cycles first.")
@project_option
def command(cycles: bool, project: Project) -> None:
    """Draw a made-up town, find its pools and deliver their addresses.

    It needs no download. If the project holds work of your own, and always with --cycles, the demo
    gets a folder of its own inside it.
    """
    from pool_assets.demo.project import DEMO_AREA, add_town, demo_project

    project = demo_project(project, cycles=cycles)
    click.echo("The demo's town is generated from a seed: no home in it is real.\n")
    town = add_town(project, cycles=cycles)
    if cycles:
        _show_cycles(project, DEMO_AREA, town.truth)
    run_areas(project, [DEMO_AREA])
    latest = project.deliveries / DEMO_AREA / "latest"
    click.echo(f"\nThe list:        {latest / 'addresses.csv'}")
    click.echo(f"The report:      {latest / 'report.html'}")
    click.echo(f"The Dagster UI:  {command_line(project, 'ui')}")
    click.echo(f"The review app:  {command_line(project, 'review')}")


def _show_cycles(project: Project, area: str, truth_file: Path) -> None:
    """Run six small cycles on a generated town, with a reviewer who answers from its truth."""
    os.environ[HOME_VARIABLE] = str(project.root)  # whose number of cycles the definitions take
    from pool_assets.demo.cycles import make_cycles_small, simulate_cycles
    from pool_assets.vectors.read import read_layer

    make_cycles_small(project)
    truth = read_layer(truth_file, role="pools").frame
    click.echo(
        "This town has murky pools and turquoise awnings, which are new to the starter model.\n"
        f"A simulated reviewer labels {_FIRST_LABELS} pools, then corrects each cycle's marks.\n"
    )
    for checkpoint, review in simulate_cycles(project, area, truth, _FIRST_LABELS):
        click.secho(checkpoint.name, bold=True)
        click.echo(f"  Labels: {checkpoint.labels['summary']}\n  {checkpoint.outcome}")
        click.echo(
            f"  Review: {review.cells} new cells with {review.pools} pools. "
            f"False marks: {review.false_marks}. Missed pools: {review.missed_pools}."
        )
