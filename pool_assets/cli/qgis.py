"""`pool-assets qgis`."""

from pathlib import Path

import click

from pool_assets.cli._options import project_option
from pool_assets.cli._reviewer import import_summary, reviewer_or_login
from pool_assets.project.folder import Project

_MOST_LISTED = 20


@click.group("qgis")
def command() -> None:
    """Take review work to QGIS as a GeoPackage, and bring it back."""


@command.command("export")
@click.argument("name")
@project_option
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="A new .gpkg file."
)
@click.option("--reviewer", help="Only this reviewer's cells. The edits are credited to them.")
def export(name: str, project: Project, output: Path, reviewer: str | None) -> None:
    """Write an area's cells and marks for editing."""
    from pool_assets.review.area import open_review
    from pool_assets.review.qgis.exports import export_work
    from pool_assets.review.team import reviewer_name

    area = open_review(project, name)
    written = export_work(area, output, "" if reviewer is None else reviewer_name(reviewer))
    click.echo(
        f"Wrote {len(written.cells):,} cells and {len(written.marks):,} marks to {output}\n"
        f"Open it over {area.imagery.label}. Add, move and delete `marks`, tick `checked` on each "
        f"finished cell, save, and run: pool-assets qgis import {output}"
    )


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@project_option
@click.option(
    "--reviewer", help="Who edited a file that was exported for nobody.  [default: your login]"
)
@click.option("--force", is_flag=True, help="Accept that most marks were deleted or moved.")
def import_(file: Path, project: Project, reviewer: str | None, force: bool) -> None:
    """Record the edits in an exported file as verdicts. A second import changes nothing."""
    from pool_assets.review.qgis.imports import import_work

    done = import_work(project, file, reviewer_or_login(reviewer), force=force)
    click.echo(import_summary(done.counts, done.area) or "No new edits.")
    if done.overtaken:
        click.echo(f"Left out, as later work says otherwise ({len(done.overtaken):,}):")
        click.echo("\n".join(f"  {edit}" for edit in done.overtaken[:_MOST_LISTED]))
