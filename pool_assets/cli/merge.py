"""`pool-assets merge`: several areas as one delivery."""

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import Project


@click.command()
@click.argument("areas", nargs=-1)
@click.option("--name", default="merged", show_default=True, help="Name of the merged delivery.")
@project_option
def command(areas: tuple[str, ...], name: str, project: Project) -> None:
    """Merge the latest deliveries of AREAS (default: all) with no household twice.

    The suppression lists of every merged area apply to the whole.
    """
    from pool_assets.delivery.merging import merge_areas

    delivery = merge_areas(project, name, areas or list(project.settings().areas))
    counts = delivery.counts
    click.echo(
        f"{counts['homes']:,} homes from {', '.join(delivery.manifest['merged_from'])}; "
        f"{counts['needs_review']:,} pools need review, and {counts['shared']:,} are shared or "
        f"non-residential.{' Nothing has changed.' if delivery.reused else ''}"
    )
    for gate in delivery.gates:
        if not gate.passed:
            click.echo(f"Warning: {gate.message}", err=True)
    click.echo(delivery.folder.with_name("latest"))
