"""`pool-assets clean`: free superseded intermediate files."""

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import Project


@click.command()
@click.option("--downloads", is_flag=True, help="Also free remote imagery. Runs fetch it again.")
@click.option("--dry-run", is_flag=True, help="Only say how much would be freed.")
@project_option
def command(downloads: bool, dry_run: bool, project: Project) -> None:
    """Free superseded intermediate files.

    Deliveries, labels, verdicts, checkpoints, lineage and extracts stay, and so does every
    result that the next run would reuse.
    """
    from pool_assets.pipeline.cleaning import clean

    cleaned = clean(project, downloads=downloads, dry_run=dry_run)
    click.echo(f"{'Would free' if dry_run else 'Freed'} {cleaned.freed_bytes / 1e6:,.1f} MB.")
    if cleaned.busy_areas:
        click.echo(f"Left alone because they are running: {', '.join(cleaned.busy_areas)}")
