"""`pool-assets audit`."""

import json

import click

from pool_assets.cli._options import project_option
from pool_assets.project.folder import Project

_QUESTIONS = {
    "pool": "A pool?",
    "house": "The right house?",
    "both": "Both",
    "home": "A single home?",
}


@click.command("audit")
@click.argument("name")
@project_option
@click.option(
    "--draw",
    metavar="ROWS",
    type=click.IntRange(1, 5000),
    help="Draw a sample of this size from the latest delivery.",
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="Seed of the sample.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(name: str, project: Project, draw: int | None, seed: int, as_json: bool) -> None:
    """Report how many of a delivery's rows an audit found right.

    The sample is answered under Audit in `pool-assets review`. Intervals are Wilson's, at 95%.
    """
    from pool_assets.delivery.accuracy import LEAST_JUDGED
    from pool_assets.review.audit import draw_audit, result_so_far
    from pool_assets.review.team import login_name
    from pool_assets.review.verdicts import VerdictStore

    project.area(name)
    if draw:
        draw_audit(project, name, login_name(), size=draw, seed=seed)
    result = result_so_far(VerdictStore(project.verdicts_file), name)
    if as_json:
        click.echo(json.dumps(result, indent=1))
        return
    if result is None:
        click.echo(f"'{name}' has not been audited. Open Audit in `pool-assets review`.")
        return
    click.echo(
        "Delivery {delivery}, {delivery_rows:,} rows: {answered} of {sample_size} sampled rows "
        "answered (seed {seed})".format(**result)
    )
    for key, question in _QUESTIONS.items():
        if result[key]["judged"]:
            click.echo(
                "{:<17}{rate:7.1%}  95% interval {low:.1%} to {high:.1%}  "
                "({right} of {judged}; {unsure} could not be told)".format(question, **result[key])
            )
    if result["pooled"] > result["answered"]:
        click.echo(f"With earlier audits of the same list, these rest on {result['pooled']} rows.")
    if result["both"]["judged"] < LEAST_JUDGED:
        click.echo(f"The client's report quotes no rate from fewer than {LEAST_JUDGED} rows.")
    if result["answered"] < result["sample_size"]:
        click.echo("Answer the rest under Audit in `pool-assets review`.")
