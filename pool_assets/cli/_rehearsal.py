"""The demo's training cycles, told as they happen."""

import os
from pathlib import Path

import click

from pool_assets.project.folder import HOME_VARIABLE, Project

_FIRST_LABELS = 60


def show_cycles(project: Project, area: str, truth_file: Path) -> None:
    """Run six small cycles on a generated town, with a reviewer who answers from its truth."""
    os.environ[HOME_VARIABLE] = str(project.root)  # whose number of cycles the definitions take
    from pool_assets.defs.training_runs import rehearse
    from pool_assets.pipeline.rehearsal import make_cycles_small
    from pool_assets.vectors.read import read_layer

    make_cycles_small(project)
    truth = read_layer(truth_file, role="pools").frame
    click.echo(
        "This town has murky pools and turquoise awnings, which are new to the starter model.\n"
        f"A simulated reviewer labels {_FIRST_LABELS} pools, then corrects each cycle's marks.\n"
    )
    for checkpoint, review in rehearse(project, area, truth, _FIRST_LABELS):
        click.secho(checkpoint.name, bold=True)
        click.echo(f"  Labels: {checkpoint.labels['summary']}\n  {checkpoint.outcome}")
        click.echo(
            f"  Review: {review.cells} new cells with {review.pools} pools. "
            f"False marks: {review.false_marks}. Missed pools: {review.missed_pools}."
        )
