"""`pool-assets train`: the next training cycle."""

import os

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._running import command_line, show_progress
from pool_assets.project.errors import InputError
from pool_assets.project.folder import HOME_VARIABLE, NO_AREAS, Project


@click.command()
@click.option("--again", is_flag=True, help="Train although no label is new.")
@click.option(
    "--start",
    metavar="MODEL",
    help="starter, open, imagenet or cycle_N.  [default: last cycle]",
)
@project_option
def command(again: bool, start: str | None, project: Project) -> None:
    """Train the next cycle on the project's labels and verdicts.

    The checkpoint goes into production only if it beats the model there on the validation ground.
    Either way it marks every area for the next review. A run that was killed carries on.
    """
    settings = project.settings()
    if not (settings.areas or settings.training.folders):
        raise InputError(f"{project.root} {NO_AREAS}")
    # The definitions take their number of cycles from this project.
    os.environ[HOME_VARIABLE] = str(project.root)
    from pool_assets.launch.runs import train

    with show_progress():
        checkpoint = train(project, again=again, start=start)
    if checkpoint:
        click.echo(f"\nThe checkpoint:     {checkpoint.folder}")
        click.echo(f"Correct its marks:  {command_line(project, 'review')}")
        if checkpoint.promoted:
            click.echo(f"Deliver with it:    {command_line(project, 'run')}")
            click.echo(f"Or go back:         {command_line(project, 'model rollback')}")
