"""`pool-assets links`."""

from pathlib import Path

import click

from pool_assets.cli._options import project_option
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
    from pool_assets.review.team import login_name, reviewer_name

    by = login_name() if reviewer is None else reviewer_name(reviewer)
    done = import_completed(open_review(project, name), file, by)
    if done.counts:
        counts = ", ".join(f"{kind}: {count:,}" for kind, count in sorted(done.counts.items()))
        click.echo(f"{counts.capitalize()}. To deliver with them: pool-assets run {name}")
    else:
        click.echo("No new answers.")
    if done.gone:
        click.echo(f"Left out, as they are no longer pools: {', '.join(done.gone)}")
