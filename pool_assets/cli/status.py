"""`pool-assets status`: each area's state."""

import json
from dataclasses import asdict

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import NO_AREAS, Project


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@project_option
def command(as_json: bool, project: Project) -> None:
    """Show which areas are up to date, changed, running or failing, and why."""
    areas = project.settings().areas
    if not areas:
        advice = f"{project.root} {NO_AREAS}"
        click.echo("[]" if as_json else advice)
        return

    from pool_assets import lineage
    from pool_assets.pipeline.status import area_status

    rows = [area_status(project, area) for area in areas]
    lineage.flush(project)
    if as_json:
        click.echo(json.dumps([asdict(row) for row in rows], indent=1))
        return
    table = [("AREA", "STATE", "HOMES", "LATEST DELIVERY", "")]
    for row in rows:
        homes = "-" if row.homes is None else f"{row.homes:,}"
        table.append((row.area, row.state, homes, row.delivery or "-", row.detail))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        click.echo("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())
