"""`pool-assets grid`."""

from collections.abc import Iterator
from pathlib import Path

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import Project
from pool_assets.project.settings.area import SOURCE_FIELDS, anchor_source

_COLUMNS = ["rank", "cell", "reviewer", "status", "pools", "population", "doubt"]


def _inputs(project: Project) -> Iterator[str]:
    settings = project.settings()
    yield from (anchor_source(source, project.root) for source in settings.delivery.suppress)
    for area in settings.areas.values():
        for field in (*SOURCE_FIELDS, "suppress"):
            given = getattr(area.anchored(project.root), field)
            yield from [given] if isinstance(given, str) else given or ()


@click.command("grid")
@click.argument("name")
@project_option
@click.option("--share", metavar="NAME,NAME", help="Share the open cells among these reviewers.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write every cell: .gpkg, .geojson, .parquet, .shp or .csv.",
)
def command(name: str, project: Project, share: str | None, output: Path | None) -> None:
    """Show an area's validation grid and its progress, or share it out.

    Cells are ranked by how many people live in them and by the model's doubt.
    """
    from pool_assets.review.area import open_review
    from pool_assets.review.grid import team_progress
    from pool_assets.review.team import login_name
    from pool_assets.vectors.outputs import check_no_overwrite
    from pool_assets.vectors.write import write_layer

    area = open_review(project, name)
    check_no_overwrite([output], _inputs(project))
    if share is not None:
        area.share(share, login_name(), source="command")
    grid = area.grid()
    if output:
        write_layer(grid, output)
    waiting = grid[grid["status"] != "checked"]
    click.echo(f"{name}: {len(grid) - len(waiting):,} of {len(grid):,} cells checked\n")
    nobody = {"reviewer": {"": "(nobody)"}}
    team = team_progress(grid)[["reviewer", "cells", "checked", "started", "verdicts"]]
    click.echo(team.replace(nobody).to_string(index=False))
    if len(waiting):
        best = waiting[_COLUMNS].head(10).replace(nobody)
        click.echo(f"\nNext to check:\n{best.to_string(index=False, float_format='%.1f')}")
    if (waiting["reviewer"] == "").any():
        click.echo(f"\nTo share the cells out: pool-assets grid {name} --share NAME,NAME")
