"""`pool-assets links`."""

from pathlib import Path

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._reviewer import import_summary, reviewer_or_login
from pool_assets.project.folder import Project


@click.group("links")
def command() -> None:
    """Settle doubtful addresses outside the review app."""


@command.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@project_option
@click.option("--reviewer", help="Who completed the file.  [default: your login]")
def import_(name: str, file: Path, project: Project, reviewer: str | None) -> None:
    """Record a completed copy of needs_review.csv as verdicts.

    Type over a row's address or property_type, or add a `decision` column holding ok, runner-up,
    no address or not a pool. Other rows are left open. A second import changes nothing.
    """
    from pool_assets.review.area import open_review
    from pool_assets.review.spreadsheet import import_completed

    done = import_completed(open_review(project, name), file, reviewer_or_login(reviewer))
    click.echo(import_summary(done.counts, name) or "No new answers.")
    if done.gone:
        click.echo(f"Left out, as they are no longer pools: {', '.join(done.gone)}")
